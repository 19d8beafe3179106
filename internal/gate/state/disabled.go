package state

import (
	"slices"
	"time"

	"reeflexd/internal/config"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// A DisabledPoint is how a disabled point is stored: as the bits that it has in its
// device, so that no alias, new name or other pack leads round it.
type DisabledPoint struct {
	// Device and Point are the latest names. Upstream finds a device that was renamed.
	Device   string         `json:"device"`
	Upstream string         `json:"upstream"`
	Point    string         `json:"point"`
	Bits     []mapping.Bits `json:"bits"`

	By     string    `json:"by"`
	Since  time.Time `json:"since"`
	Reason string    `json:"reason,omitzero"`
}

// DeviceIn returns nil while the device is not configured.
func (b *DisabledPoint) DeviceIn(cfg *config.Config) *config.Device {
	named := cfg.Devices[b.Device]
	if named != nil && named.Address() == b.Upstream {
		return named
	}
	for _, d := range cfg.Devices {
		if d.Address() == b.Upstream {
			return d
		}
	}
	return named
}

// parameters lists those that have any of its bits.
func (b *DisabledPoint) parameters(d *config.Device) (found []*mapping.Parameter) {
	for _, bits := range b.Bits {
		for _, point := range d.Pack.Meeting(bits) {
			if !slices.Contains(found, point.Parameter) {
				found = append(found, point.Parameter)
			}
		}
	}
	return found
}

// Refs names the points that are disabled, or else the one that was.
func (b *DisabledPoint) Refs(d *config.Device) (refs []string) {
	if d != nil {
		for _, parameter := range b.parameters(d) {
			refs = append(refs, d.Name+"."+parameter.Primary.Name)
		}
	}
	if len(refs) == 0 {
		return []string{b.Device + "." + b.Point}
	}
	return refs
}

// Follow takes in the bits that the point has in the device's pack now: a pack
// may have given it a new alias, or moved it to another address.
func (b *DisabledPoint) Follow(d *config.Device) {
	b.Device, b.Upstream = d.Name, d.Address()
	parameters := b.parameters(d)
	if namesake := d.Pack.Point(b.Point); namesake != nil {
		parameters = append(parameters, namesake.Parameter)
	} else if len(parameters) > 0 {
		b.Point = parameters[0].Primary.Name
	}
	for _, parameter := range parameters {
		for _, bits := range d.Pack.BitsOf(parameter) {
			if !slices.Contains(b.Bits, bits) {
				b.Bits = append(slices.Clip(b.Bits), bits)
			}
		}
	}
}

// DisabledBits has the disabled bits of one device, by their whole cell or node.
type DisabledBits map[ot.Address][]mapping.Bits

// Meets reports whether any of some bits is disabled.
func (b DisabledBits) Meets(bits mapping.Bits) bool {
	return slices.ContainsFunc(b[bits.Whole()], bits.Meets)
}

// Add takes in the bits of a point.
func (b DisabledBits) Add(point *DisabledPoint) {
	for _, bits := range point.Bits {
		b[bits.Whole()] = append(b[bits.Whole()], bits)
	}
}

// DisabledRecipe says who disabled a recipe.
type DisabledRecipe struct {
	By     string    `json:"by"`
	Since  time.Time `json:"since"`
	Reason string    `json:"reason,omitzero"`
}

// DisabledBitsIn finds the disabled points in the devices of a configuration.
func (s *State) DisabledBitsIn(cfg *config.Config) map[string]DisabledBits {
	byDevice := map[string]DisabledBits{}
	for _, point := range s.disabledPoints {
		if d := point.DeviceIn(cfg); d != nil {
			if byDevice[d.Name] == nil {
				byDevice[d.Name] = DisabledBits{}
			}
			byDevice[d.Name].Add(point)
		}
	}
	return byDevice
}
