package cluster

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"reeflexd/ot"
)

// leaseTime is how long a member that has answered the leader will vote for no other, less a margin for clocks that run apart.
const leaseTime = silence * 9 / 10

var errLapsed = errors.New("this member has not heard from a majority, and another may have taken over")

// A transport notes when each member last followed this one. It decides nothing for raft.
type transport struct {
	*raft.NetworkTransport
	ctx     context.Context
	leadsIn func(term uint64) bool

	mu       sync.Mutex
	followed map[raft.ServerID]following
}

// A following began no earlier than asked.
type following struct {
	term  uint64
	asked time.Time
}

// AppendEntries tries entries again by itself. Raft would wait ever longer, and leave a member that has come back behind for up to ten seconds.
func (t *transport) AppendEntries(id raft.ServerID, to raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	heartbeat := request.PrevLogEntry == 0 && len(request.Entries) == 0
	for {
		asked := time.Now()
		err := t.NetworkTransport.AppendEntries(id, to, request, response)
		if err == nil && response.Success && response.Term == request.Term {
			t.note(id, following{request.Term, asked})
		}
		if err == nil || heartbeat || !ot.Pause(t.ctx, 2*tick) || !t.leadsIn(request.Term) {
			return err
		}
	}
}

func (t *transport) note(id raft.ServerID, now following) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if before := t.followed[id]; now.term > before.term || now.term == before.term && now.asked.After(before.asked) {
		t.followed[id] = now
	}
}

// holdsLease reports whether no other member can have been elected yet.
func (t *transport) holdsLease(self raft.ServerID, term uint64, servers []raft.Server) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	voters, following := 0, 0
	for _, s := range servers {
		if s.Suffrage != raft.Voter {
			continue
		}
		voters++
		if f := t.followed[s.ID]; s.ID == self || f.term == term && ageOf(f.asked) < leaseTime {
			following++
		}
	}
	return following > voters/2
}

// ageOf asks the time of day too, since the steady clock stands still while a box is suspended.
func ageOf(t time.Time) time.Duration { return max(time.Since(t), time.Since(t.Round(0))) }
