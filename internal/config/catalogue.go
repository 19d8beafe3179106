package config

import (
	"iter"

	"reeflexd/internal/tomlfile"
)

// Catalogue is the part of a configuration that the pack commands need: of
// Config it has only Path, PacksDir, RequiredReviews and People.
type Catalogue struct {
	*Config
	// Users has the devices that name each pack.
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
	return c, l.report.Err()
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
