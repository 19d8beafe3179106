package config

import (
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"reeflexd/internal/tomlfile"
	"reeflexd/mapping"
)

// Catalogue is the part of a configuration that the pack commands need: of
// Config it has only Path, PacksDir, RequiredReviews and People.
type Catalogue struct {
	*Config
	// Users has the devices that name each pack, and TheSite for one in site_packs.
	Users map[string][]string
}

// LoadCatalogue reads no pack, secret or user of this machine, so that it
// works before the first pack is installed, and on a build server.
func LoadCatalogue(path string) (*Catalogue, error) {
	l, data, err := open(path)
	if err != nil {
		return nil, err
	}
	root, _ := tomlfile.Parse(path, data, &l.report)
	l.readPackKeys(root)
	l.People, l.byKey = map[string]*Person{}, map[string]*Person{}
	for name, t := range tablesOf(root.Get("people")) {
		l.People[name] = &Person{Name: name, Roles: readRoles(t.Get("roles"))}
		l.readPublicKey(l.People[name], t.Get("public_key"))
	}
	c := &Catalogue{l.Config, map[string][]string{}}
	for device, t := range tablesOf(root.Get("devices")) {
		if pack, ok := t.Get("pack").Name(); ok {
			c.Users[pack] = append(c.Users[pack], device)
		}
	}
	listed, _ := root.Get(sitePacksKey).List(maxSitePacks)
	for _, item := range listed {
		if pack, ok := item.Name(); ok {
			c.Users[pack] = append(c.Users[pack], TheSite)
		}
	}
	return c, l.report.Err()
}

// TheSite stands among the devices that use a pack. No device can have this name.
const TheSite = "the site"

// UserOf returns who uses the pack that a problem of the configuration is about.
func UserOf(problem tomlfile.Problem) string {
	if strings.HasPrefix(problem.Key, sitePacksKey) {
		return TheSite
	}
	return strings.TrimSuffix(strings.TrimPrefix(problem.Key, "devices."), ".pack")
}

// DevicePacks loads the installed packs of the devices that a site pack names, signed or not.
func (c *Catalogue) DevicePacks(sitePack *mapping.Pack) (mapping.Site, error) {
	site, named := mapping.Site{}, sitePack.DevicesToBind()
	for name, users := range c.Users {
		if !slices.ContainsFunc(users, func(device string) bool { return slices.Contains(named, device) }) {
			continue
		}
		pack, err := mapping.Load(filepath.Join(c.PacksDir, name))
		if err != nil {
			return nil, fmt.Errorf("%s needs the pack of %s, which must be installed first: %w", sitePack.Name, strings.Join(users, ", "), err)
		}
		for _, device := range users {
			site[device] = pack
		}
	}
	return site, nil
}

func tablesOf(section tomlfile.Field) iter.Seq2[string, tomlfile.Table] {
	return func(yield func(string, tomlfile.Table) bool) {
		entries, _ := section.Table()
		for _, entry := range entries.Fields() {
			if t, ok := entry.Table(); ok && !yield(entry.Key(), t) {
				return
			}
		}
	}
}
