package config

import (
	"crypto/sha256"
	"maps"
	"path"
	"slices"
	"strings"

	"reeflexd/internal/tomlfile"
)

// reloadable has the keys that a reload swaps, with all that is under them.
// Any other key needs a restart, so one that is new is safe until it is listed here.
var reloadable = []string{
	"packs_dir", "required_reviews", sitePacksKey, "policy", "budgets", "holds", "audit", "clients", "people", "notify",
	"devices.*.pack", "devices.*.base", "devices.*.mode", "devices.*.mixed_upstream",
}

// A setting is one key of the file, as it was written.
type setting struct {
	line int
	// spelling is empty for a table, whose keys are settings of their own.
	spelling string
	live     bool
	// content is the hash of the file that a key which is not live names, if it names one.
	content [sha256.Size]byte
}

func (l *loader) noteSettings(table tomlfile.Table, live bool) {
	for _, field := range table.Fields() {
		key := field.Path()
		s := setting{line: field.Line(), live: live || matchesAny(reloadable, key)}
		if field.IsTable() {
			l.noteSettings(tomlfile.Table{Field: field}, s.live)
		} else if s.spelling = field.Spelling(); !s.live && field.IsText() {
			s.content = l.hashFile(field)
		}
		l.settings[key] = s
	}
}

func matchesAny(patterns []string, key string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, key)
		return matches
	})
}

func (l *loader) hashFile(field tomlfile.Field) (hash [sha256.Size]byte) {
	name, _ := field.Text()
	name = l.locate(name)
	if data, err := tomlfile.ReadFile(name); err == nil {
		hash = sha256.Sum256(data)
	}
	return hash
}

// A change is a key that differs between two configurations.
type change struct {
	key string
	// how is "added", "removed" or "changed".
	how string
}

// Changes lists the keys that the next configuration writes differently, without their values.
func (c *Config) Changes(next *Config) (list []string) {
	for _, change := range c.changes(next) {
		list = append(list, change.key+" "+change.how)
	}
	return list
}

// changes counts a table that comes or goes as one change.
func (c *Config) changes(next *Config) (changes []change) {
	all := maps.Clone(c.settings)
	maps.Copy(all, next.settings)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		before, was := c.settings[key]
		after, is := next.settings[key]
		_, hadTable := c.settings[parentKey(key)]
		_, hasTable := next.settings[parentKey(key)]
		switch {
		case hadTable != hasTable:
		case !was:
			changes = append(changes, change{key, "added"})
		case !is:
			changes = append(changes, change{key, "removed"})
		case before.spelling != after.spelling:
			changes = append(changes, change{key, "changed"})
		}
	}
	return changes
}

func parentKey(key string) string { return key[:max(strings.LastIndexByte(key, '.'), 0)] }

// CheckReload returns a tomlfile.Problems with each change that needs a restart, or nil.
func (c *Config) CheckReload(next *Config) error {
	var report tomlfile.Report
	for _, change := range c.changes(next) {
		if after := next.settings[change.key]; !after.live && !c.settings[change.key].live {
			report.Add(tomlfile.Problem{
				File: next.Path, Line: after.line, Key: change.key,
				Message: "was " + change.how + ", which needs a restart", Hint: "restart the daemon, or put it back as it was and reload the rest",
			})
		}
	}
	return report.Err()
}

// Rewritten lists the keys whose file is read only at a start, and has other content in the next configuration.
func (c *Config) Rewritten(next *Config) (keys []string) {
	for key, s := range c.settings {
		if s.content != next.settings[key].content {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
