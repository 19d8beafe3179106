package config

import (
	"crypto/ed25519"
	"crypto/x509"
	"iter"
	"slices"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/mapping"
	"reeflexd/ot/password"
)

// Client is a program that writes.
type Client struct {
	Name            string
	Write, Standing PointSet
	Budgets         budgets.Limits
	// WritesPerSecond is also the size of a burst. It may be budgets.Unlimited.
	WritesPerSecond float64
	// Valid is when it may write.
	Valid Validity
	// Password is nil for a client that is no user with a login.
	Password *password.Hash
	// Certificate is nil for a client that none names.
	Certificate *x509.Certificate
	// ports has the serial ports whose master it is, as listen spells them.
	ports []string
	// sessions has the names ready, so that deciding on a write allocates nothing.
	sessions map[decide.Environment]string
}

// Session names the session of the client's writes to the devices of one environment.
func (c *Client) Session(environment decide.Environment) string {
	if id := c.sessions[environment]; id != "" {
		return id
	}
	return c.Name + "/" + string(environment)
}

// PointSet is a write or standing list, resolved against the packs. Naming a
// point names its aliases too.
type PointSet struct {
	// whole has the devices that are named as DEVICE.*.
	whole  map[string]bool
	points map[devicePoint]bool
}

type devicePoint struct {
	device    string
	parameter *mapping.Parameter
}

// Has reports whether the list names a parameter. A nil parameter stands for
// an unmapped address, which only DEVICE.* names.
func (s PointSet) Has(device string, parameter *mapping.Parameter) bool {
	return s.whole[device] || s.points[devicePoint{device, parameter}]
}

// Devices yields each device on which the list names anything, once for each entry.
func (s PointSet) Devices() iter.Seq[string] {
	return func(yield func(string) bool) {
		for device := range s.whole {
			if !yield(device) {
				return
			}
		}
		for point := range s.points {
			if !yield(point.device) {
				return
			}
		}
	}
}

// Role is what a person may do.
type Role string

const (
	Viewer   Role = "viewer"
	Operator Role = "operator"
	Reviewer Role = "reviewer"
)

// Person is someone who looks at the gateway, or answers for it.
type Person struct {
	Name  string
	Roles []Role
	// MayResolve has the rules whose holds an agent may answer. A human has none, and answers all.
	MayResolve []decide.Rule
	// UnixUser is a user name or a numeric uid on this machine.
	UnixUser string
	// PublicKey checks what the person signs. It may be nil.
	PublicKey ed25519.PublicKey
}

// Is reports whether the person has a role.
func (p *Person) Is(role Role) bool { return slices.Contains(p.Roles, role) }
