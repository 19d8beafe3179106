package notify

import (
	"reeflexd/internal/config"
	"reeflexd/internal/door/view"
)

// clusterEvents does not quote the members' problems, whose causes name addresses and files.
func clusterEvents(c *view.Cluster) (events []event) {
	if c == nil || len(c.Problems) == 0 {
		return nil
	}
	add := func(key, text string) {
		events = append(events, event{kind: config.OnCluster, key: key, text: text})
	}
	for _, doubt := range c.StopsInDoubt {
		add(doubt, doubt+".")
	}
	if c.IsCutOff() {
		add("cut_off", "Member "+c.Member+" reaches no majority, so changes are refused. Reads and stops pass.")
	}
	for _, m := range c.Members {
		switch {
		case m.Role == view.Lost:
			add(m.Name+"/lost", "Member "+m.Name+" does not answer "+c.Member+". The gateway may not outlast another failure.")
		case len(m.Differs) > 0:
			add(m.Name+"/differs", "Member "+m.Name+" has other packs or rules, so it would take over frozen.")
			events[len(events)-1].lasting = differsFor
		}
	}
	if events == nil {
		add("problem", "The cluster needs attention: see `reeflexd cluster status`.")
		// At each start a member catches up for a moment.
		events[0].lasting = differsFor
	}
	return events
}
