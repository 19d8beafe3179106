package config

import (
	"fmt"
	"slices"

	"reeflexd/mapping"
)

// AllOf is the list that names DEVICE.* of some devices.
func AllOf(devices ...string) PointSet {
	set := PointSet{whole: map[string]bool{}}
	for _, device := range devices {
		set.whole[device] = true
	}
	return set
}

// LoadForTrial is Load for trying packs out before they are signed.
func LoadForTrial(path string) (*Config, error) {
	return loadFile(path, func(l *loader) { l.trial = true })
}

// WithPacks returns a copy in which some devices have other packs, to try those out.
// It also names each entry of a client's lists whose point is gone.
func (c *Config) WithPacks(packs map[string]*mapping.Pack) (trial *Config, dangling []string) {
	trial = c.withoutSitePacks()
	trial.Clients = map[string]*Client{}
	for name, pack := range packs {
		trial.Devices[name].Pack = pack
	}
	for _, s := range c.SitePacks {
		if err := trial.trySitePack(s.Folder, s.Pack); err != nil {
			dangling = append(dangling, fmt.Sprintf("the site pack %s is left out, since it names a point or a value", s.Folder))
		}
	}
	for name, client := range c.Clients {
		relink := func(key string, set PointSet) PointSet {
			points := map[devicePoint]bool{}
			for entry := range set.points {
				old := entry.parameter.Primary.Name
				if point := trial.Devices[entry.device].Pack.Point(old); point != nil {
					points[devicePoint{entry.device, point.Parameter}] = true
				} else {
					dangling = append(dangling, fmt.Sprintf("clients.%s.%s names %s.%s", name, key, entry.device, old))
				}
			}
			return PointSet{set.whole, points}
		}
		copied := new(*client)
		copied.Write, copied.Standing = relink("write", client.Write), relink("standing", client.Standing)
		trial.Clients[name] = copied
	}
	slices.Sort(dangling)
	return trial, dangling
}

// WithSitePack returns a copy that has a site pack as well, or in place of the one of its name.
func (c *Config) WithSitePack(pack *mapping.Pack) (*Config, error) {
	trial := c.withoutSitePacks()
	for _, s := range c.SitePacks {
		if s.Pack.Name != pack.Name {
			trial.AddSitePack(s)
		}
	}
	return trial, trial.trySitePack(pack.Name, pack)
}

func (c *Config) withoutSitePacks() *Config {
	trial := new(*c)
	trial.Devices, trial.SitePacks, trial.SitePacksDigest = map[string]*Device{}, nil, ""
	for name, d := range c.Devices {
		trial.Devices[name] = new(*d)
		trial.Devices[name].rulesOn = nil
	}
	return trial
}

func (c *Config) trySitePack(folder string, pack *mapping.Pack) error {
	bound, err := pack.Bind(c.DevicePacks())
	if err == nil {
		c.AddSitePack(&SitePack{Folder: folder, Pack: bound})
	}
	return err
}
