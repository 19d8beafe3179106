package record

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/state"
	"reeflexd/mapping"
)

// Governance is how a device is governed, or what a site pack is, as the state keeps it.
type Governance struct {
	Mapping     string `json:"mapping"`
	Base        int    `json:"base,omitzero"`
	Signers     string `json:"signers,omitzero"`
	Mode        string `json:"mode"`
	Environment string `json:"environment"`
}

// GovernanceOf has that of each device by its name, and that of each site pack by its key.
func GovernanceOf(cfg *config.Config) map[string]Governance {
	all := map[string]Governance{}
	for name, d := range cfg.Devices {
		all[name] = Governance{d.Pack.Digest, d.Pack.Base, strings.Join(d.Signers, ", "), string(d.Mode), string(d.Environment)}
	}
	for _, s := range cfg.SitePacks {
		all[s.Key()] = Governance{Mapping: s.Pack.Digest, Signers: strings.Join(s.Signers, ", ")}
	}
	return all
}

// OldPacks returns a pack that was once in force, at a base, or nil if it is lost.
type OldPacks func(digest string, base int) *mapping.Pack

// InForce is the OldPacks of a configuration that is about to be replaced.
func InForce(cfg *config.Config) OldPacks {
	packs := slices.Collect(maps.Values(cfg.PacksInUse()))
	return func(digest string, base int) *mapping.Pack {
		return packs[slices.IndexFunc(packs, func(p config.PackInUse) bool { return p.Pack.Digest == digest && p.Pack.Base == base })].Pack
	}
}

// A mappingChange is one row of the governance. After is nil for a site pack that is no longer listed.
type mappingChange struct {
	key    string
	after  *Governance
	record *audit.Record
}

// MappingChanges stand in the order of the devices, and then of the site packs.
type MappingChanges []mappingChange

// ChangesFrom finds what a configuration governs differently. That can take long, and needs no mutex.
func ChangesFrom(before map[string]Governance, cfg *config.Config, oldPacks OldPacks) (changes MappingChanges) {
	now := GovernanceOf(cfg)
	swaps := map[swap][]mappingChange{}
	note := func(key string, pack *mapping.Pack, r *audit.Record) {
		was, known := before[key]
		is, listed := now[key]
		if known && listed && was == is {
			return
		}
		if r.Kind, r.Mapping = audit.Mapping, pack.Digest; known && (was.Mapping != is.Mapping || was.Base != is.Base) {
			s := swap{was.Mapping, was.Base, pack}
			swaps[s] = append(swaps[s], mappingChange{key: key, record: r})
		}
		if changes = append(changes, mappingChange{key: key, record: r}); listed {
			changes[len(changes)-1].after = &is
		}
	}
	for _, d := range cfg.SortedDevices() {
		reason := fmt.Sprintf("%s has %s, in %s, in %s mode", d.Name, packWords(d.Pack, d.Signers), d.Environment, d.Mode)
		note(d.Name, d.Pack, &audit.Record{Device: d.Name, Signers: d.Signers, Reason: reason})
	}
	for _, s := range cfg.SitePacks {
		// The row of a last good copy stays for the next start, even if this one cannot use it.
		if s.Pack.Digest != "" {
			note(s.Key(), s.Pack, &audit.Record{Signers: s.Signers, Reason: "the site has " + packWords(s.Pack, s.Signers)})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(before)) {
		_, listed := now[key]
		if folder, is := config.SitePackOf(key); is && !listed {
			note(key, mapping.Empty(), &audit.Record{Reason: "the site no longer has the pack " + folder})
		}
	}
	addDiffs(swaps, cfg, oldPacks)
	return changes
}

func packWords(pack *mapping.Pack, signers []string) string {
	if pack.Name == "" {
		return "no pack"
	}
	return fmt.Sprintf("pack %s %s, signed by %s", pack.Name, pack.Version, cmp.Or(strings.Join(signers, ", "), "no reviewer"))
}

// Save returns the records that it adds.
func (changes MappingChanges) Save(e *state.Entry, by string) (records []*audit.Record) {
	for _, c := range changes {
		if c.record.By = by; c.after == nil {
			e.Delete(state.Mappings, c.key)
		} else {
			state.Put(e, state.Mappings, c.key, *c.after)
		}
		e.Record(c.record)
		records = append(records, c.record)
	}
	return records
}

// maxChanges bounds the lines of a diff in one record.
const maxChanges = 1000

// A swap is a pack that takes the place of another, often at many devices.
type swap struct {
	from string
	base int
	to   *mapping.Pack
}

// addDiffs compares each two packs once.
func addDiffs(swaps map[swap][]mappingChange, cfg *config.Config, oldPacks OldPacks) {
	if len(swaps) == 0 {
		return
	}
	var sitePacks []*mapping.Pack
	for _, s := range cfg.SitePacks {
		sitePacks = append(sitePacks, s.Pack)
	}
	siteRules := mapping.RulesByDevice(sitePacks)
	for s, users := range swaps {
		old := oldPacks(s.from, s.base)
		for _, user := range users {
			user.record.Diff = &audit.Diff{From: s.from, Lost: old == nil}
		}
		if old == nil {
			continue
		}
		diffAt := mapping.DiffUpTo(old, s.to, maxChanges)
		for _, user := range users {
			diff := user.record.Diff
			changes, counts := diffAt(siteRules[user.key])
			diff.Looser, diff.Total = counts[mapping.Looser], counts[mapping.Looser]+counts[mapping.Tighter]+counts[mapping.Neutral]
			for _, change := range changes {
				diff.Changes = append(diff.Changes, change.String())
			}
		}
	}
}
