package mqtt

import (
	"crypto/rand"
	"maps"
	"strings"
	"time"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/door/mqtt/broker"
	"reeflexd/internal/door/view"
	"reeflexd/internal/gate/state"
)

func (s *session) ask(id string, request []byte) {
	s.retained.set(s.gateway.HoldTopic(RequestTopic, id), request)
	s.open[id] = holds.Pending
	s.remember(id, request)
}

// conclude says what became of a hold, and then takes its request away.
func (s *session) conclude(r *audit.Record) {
	s.publishResult(resultOf(r, Outcome(r.Status)))
	s.retained.drop(s.gateway.HoldTopic(RequestTopic, r.HoldID))
	if s.open[r.HoldID] = r.Status; r.Status != holds.Approved {
		delete(s.open, r.HoldID)
	}
}

func (s *session) concludeHold(h *state.Hold) {
	r := state.HoldRecord(h)
	r.Time = time.Now()
	s.conclude(r)
}

func resultOf(r *audit.Record, status Outcome) Result {
	message := r.Sentence()
	if r.Grant != nil {
		message = strings.Replace(message, audit.Printable(r.Grant.String()), r.Grant.Plain(), 1)
	}
	return Result{ID: r.HoldID, Status: status, Message: message, Time: view.Second(r.Time), Ending: r.Ending, Stage: r.Stage, By: r.By, Reason: r.Reason}
}

func (s *session) publishResult(r Result) {
	if r.ID == "" {
		s.publishOn(FreezeResultTopic, r)
	} else {
		s.publishOn(ResultTopic, r)
	}
}

func (s *session) publishOn(kind Kind, r Result) {
	s.conn.Publish(broker.Message{Topic: s.gateway.HoldTopic(kind, r.ID), Payload: audit.Encode(r)})
}

// resynchronise tells operators what the feed has not: at a new connection, or after records were missed.
func (s *session) resynchronise() {
	// An unfreeze may be among what went unseen.
	s.challenge = rand.Text()
	forgotten := maps.Clone(s.open)
	for _, h := range s.gate.Holds() {
		delete(forgotten, h.ID)
		if told, open := s.open[h.ID]; open && told != h.Status {
			s.concludeHold(h)
			// Not every broker shows the gateway what an earlier connection has left there.
			s.retained.clear(s.gateway.HoldTopic(RequestTopic, h.ID))
		}
		if h.Status == holds.Pending {
			s.ask(h.ID, requestOf(s.gateway, h))
		}
	}
	for id := range forgotten {
		delete(s.open, id)
		s.retained.drop(s.gateway.HoldTopic(RequestTopic, id))
	}
}

// clearStale takes away a request that an earlier connection, or an earlier daemon, left at the broker.
func (s *session) clearStale(topic, id string) {
	if h, err := s.gate.Hold(id); err == nil && h.Status != holds.Pending {
		s.concludeHold(&h)
	}
	s.retained.clear(topic)
}
