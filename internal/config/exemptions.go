package config

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"reeflexd/budgets"
	"reeflexd/ot"
)

// An Exemption is a protection that the configuration has switched off.
type Exemption struct {
	Kind ExemptionKind `json:"kind"`
	// Of is the client or the device that it is for, and empty for the whole site.
	Of    string `json:"of,omitzero"`
	Words string `json:"in_words"`
}

// ExemptionKind says which protection it is.
type ExemptionKind string

// The kinds, from the widest.
const (
	Observing        ExemptionKind = "observe"
	Twin             ExemptionKind = "twin"
	NoReviews        ExemptionKind = "no_reviews"
	UnlimitedBudgets ExemptionKind = "unlimited_budgets"
	StandingApproval ExemptionKind = "standing"
)

// OfClient reports whether the kind is about one client.
func (k ExemptionKind) OfClient() bool { return k == UnlimitedBudgets || k == StandingApproval }

func (c *Config) listExemptions() (all []Exemption) {
	devices := c.SortedDevices()
	for _, d := range devices {
		if d.Mode == Observe {
			all = append(all, Exemption{Observing, d.Name, d.Name + " only observes, so anyone who reaches it may write anything"})
		} else if !d.Environment.Live() {
			all = append(all, Exemption{Twin, d.Name, d.Name + " is a twin, so no range, limit or rule applies to it"})
		}
	}
	if c.RequiredReviews == 0 && slices.ContainsFunc(devices, (*Device).NeedsReviews) {
		all = append(all, Exemption{Kind: NoReviews, Words: "packs need no review, so whoever can change a file can change the limits"})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Clients)) {
		client := c.Clients[name]
		if keys := client.unlimited(); len(keys) > 0 {
			all = append(all, Exemption{UnlimitedBudgets, name, name + " has no limit on " + ot.Few(keys, mostNamed)})
		}
		if entries := slices.Sorted(slices.Values(client.Standing.Refs())); len(entries) > 0 {
			all = append(all, Exemption{StandingApproval, name, name + " has a standing approval for " + ot.Few(entries, mostNamed)})
		}
	}
	return all
}

func (c *Client) unlimited() (keys []string) {
	for _, dimension := range budgets.SessionDimensions {
		// Money is counted as a share of its currency's limit.
		if c.Budgets.Of(dimension) == budgets.Unlimited || dimension == budgets.Money && c.Budgets.Money == budgets.Unlimited {
			keys = append(keys, string(dimension))
		}
	}
	if c.Budgets.AllSessions == budgets.Unlimited {
		keys = append(keys, "all_sessions")
	}
	if c.WritesPerSecond == budgets.Unlimited {
		keys = append(keys, "writes_per_second")
	}
	return keys
}

// mostNamed keeps the status short enough for any broker.
const mostNamed = 8

// digest covers each key of the file and each pack in use. Comments, layout and the order of keys do not change it.
func (c *Config) digest() string {
	hash, packs := sha256.New(), c.PacksInUse()
	for _, key := range slices.Sorted(maps.Keys(c.settings)) {
		fmt.Fprintf(hash, "%q %q\n", key, c.settings[key].spelling)
	}
	for _, user := range slices.Sorted(maps.Keys(packs)) {
		fmt.Fprintf(hash, "%s %s\n", user, packs[user].Pack.Digest)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
