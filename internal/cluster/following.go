package cluster

import (
	"time"

	"github.com/hashicorp/raft"

	"reeflexd/ot"
)

// headStart has the witness give up a leader before a gateway does. The first to ask for votes is refused, and the second wins.
const headStart = 60 * time.Millisecond

// watchLeader has raft look at its leader's silence as soon as that is long enough. By itself it looks at random
// times, and finds a dead leader only after up to three times that. What follows from the look is raft's own decision.
func (m *Member) watchLeader(n *node) {
	patience := silence + headStart
	if m.Member == m.Witness {
		patience = silence
	}
	for wait := patience; ot.Pause(m.ctx, wait); {
		if wait = patience - time.Since(n.LastContact()); wait > 0 {
			continue
		}
		if wait = tick; n.State() != raft.Follower {
			continue
		}
		if leader, _ := n.LeaderWithID(); leader != "" {
			n.lookAtLeader()
		}
	}
}

// lookAtLeader relies on this: a follower looks at once when its timeout is shortened.
func (n *node) lookAtLeader() {
	usual := n.ReloadableConfig()
	longer := usual
	longer.HeartbeatTimeout, longer.ElectionTimeout = usual.HeartbeatTimeout+1, usual.ElectionTimeout+1
	_, _ = n.ReloadConfig(longer), n.ReloadConfig(usual) // If they fail, raft looks in its own time.
}
