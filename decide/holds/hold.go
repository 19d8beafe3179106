// Package holds is the life of a hold: an action that waits for a person. It
// is pure: time and ids are arguments.
//
//	pending ─▶ approved ─▶ consumed
//	   ├─────▶ rejected
//	   └─────▶ expired ◀── approved
//
// A hold that needs two people stays pending after the first approval.
package holds

import (
	"slices"
	"time"

	"reeflexd/decide"
)

// Instant is a time on both of the daemon's clocks.
type Instant struct {
	Wall time.Time `json:"wall"`
	// Uptime is how long the daemon has run, over all its starts. Nobody can set it.
	Uptime Span `json:"uptime_ns"`
}

// Span is a time.Duration that JSON holds as a number of nanoseconds.
type Span int64

// Duration converts s.
func (s Span) Duration() time.Duration { return time.Duration(s) }

// Add returns the instant d later.
func (i Instant) Add(d time.Duration) Instant { return Instant{i.Wall.Add(d), i.Uptime + Span(d)} }

// Steady is the uptime as a time, for a rate limiter that nobody can set.
func (i Instant) Steady() time.Time { return time.Unix(0, int64(i.Uptime)) }

// Reached reports whether either clock has come to a deadline.
func (i Instant) Reached(deadline Instant) bool {
	return i.Uptime >= deadline.Uptime || !i.Wall.Before(deadline.Wall)
}

// orEarlier takes the earlier time of each clock.
func (i Instant) orEarlier(other Instant) Instant {
	if other.Wall.Before(i.Wall) {
		i.Wall = other.Wall
	}
	return Instant{i.Wall, min(i.Uptime, other.Uptime)}
}

// Status is where a hold is in its life.
type Status string

const (
	Pending  Status = "pending"
	Approved Status = "approved"
	Rejected Status = "rejected"
	Expired  Status = "expired"
	Consumed Status = "consumed"
)

// Statuses lists every Status.
var Statuses = []Status{Pending, Approved, Rejected, Expired, Consumed}

// Ending is why a hold expired.
type Ending string

const (
	TimedOut        Ending = "timed_out"        // its time ran out while it was pending
	Unused          Ending = "unused"           // it was approved, and its client did not use that in time
	Moved           Ending = "moved"            // likewise, since the value had moved when the client tried
	Withdrawn       Ending = "withdrawn"        // the grant with which it was approved was withdrawn
	Superseded      Ending = "superseded"       // its client asked for something else on the same points, or too many envelopes later
	Overruled       Ending = "overruled"        // an operator rejected another of its client's holds on one of its points
	Stopped         Ending = "stopped"          // a stop concerned one of its points
	Frozen          Ending = "frozen"           // the gateway was frozen before the approval was used
	Disabled        Ending = "disabled"         // one of its points was disabled before the approval was used
	Restarted       Ending = "restarted"        // the daemon restarted before the approval was used
	Remapped        Ending = "remapped"         // its mapping, device or client changed
	ApproverChanged Ending = "approver_changed" // a reload could have made its first approver pass for a second
	Outgrown        Ending = "outgrown"         // the retry exceeded a rule that the operator had not seen
	Needless        Ending = "needless"         // a grant, or time, made room for its client
	Unrecorded      Ending = "cannot_record"    // the disk failed as the approval was being used
)

// Excess is one reason for a hold.
type Excess struct {
	Rule decide.Rule `json:"rule"`
	// Of tells apart the excesses of one rule: it names a budget, a point, or a point's limit.
	Of string `json:"of,omitzero"`
	// Approvals is set where a point says how many people must approve each change.
	Approvals int `json:"approvals,omitzero"`
}

// Question is what a hold asks of a person.
type Question struct {
	Client string `json:"client"`
	// Subject is a digest of exactly what an approval releases: a request, an envelope or a recipe.
	Subject string `json:"subject"`
	// Points are sorted. An envelope has none, and so supersedes nothing.
	Points  []string `json:"points,omitempty"`
	Exceeds []Excess `json:"exceeds"`
}

func (q *Question) envelope() bool { return len(q.Points) == 0 }

// Needs is how many different people must approve.
func (q *Question) Needs() int {
	needs := 1
	for _, excess := range q.Exceeds {
		needs = max(needs, excess.Approvals)
	}
	return needs
}

// Touches reports whether the question is about any of some points.
func (q *Question) Touches(points []string) bool {
	return slices.ContainsFunc(points, func(point string) bool {
		_, found := slices.BinarySearch(q.Points, point)
		return found
	})
}

// Rivals reports whether two questions are of one client, about the same points.
func (q *Question) Rivals(other *Question) bool {
	return q.Client == other.Client && len(q.Points) > 0 && slices.Equal(q.Points, other.Points)
}

// Covers reports whether whoever saw q saw every one of some excesses.
func (q *Question) Covers(exceeds []Excess) bool {
	seen := make(map[Excess]bool, len(q.Exceeds))
	for _, excess := range q.Exceeds {
		seen[excess] = true
	}
	return !slices.ContainsFunc(exceeds, func(excess Excess) bool { return !seen[excess] })
}

// Hold is a Question and what became of it. D is what the person is shown.
type Hold[D any] struct {
	ID string `json:"id"`
	// Number orders holds from the oldest.
	Number   uint64 `json:"number"`
	Question `json:"question"`
	Detail   D `json:"detail"`

	Status  Status  `json:"status"`
	Ending  Ending  `json:"ending,omitzero"`
	Created Instant `json:"created"`
	// AnswerBy is the first Deadline. It never changes, so it can be part of what an operator signs.
	AnswerBy time.Time `json:"answer_by"`
	// Deadline ends the wait for an answer, an approval, or a rejection's force.
	Deadline Instant `json:"deadline"`
	Answer   Answer  `json:"answer,omitzero"`
	// Earlier has the approvals that were not enough by themselves.
	Earlier  []Answer  `json:"earlier,omitempty"`
	Consumed time.Time `json:"consumed,omitzero"`
	// UsedBy is the decision that consumed it.
	UsedBy string `json:"used_by,omitzero"`
	// Next is the hold that replaced it. Of an approval, it is the one that asked again because the value had moved.
	Next string `json:"next,omitzero"`
	// Granted is set once the hold's offer of a grant can no longer be taken.
	Granted bool `json:"granted,omitzero"`
	// Size is its bytes as it is stored. Whoever stores it sets it.
	Size int `json:"-"`
}

// Answer is who resolved a hold, when, and why.
type Answer struct {
	// By is a principal, such as "human:shift-lead".
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	Reason string    `json:"reason,omitzero"`
	// Grant is set where the answer was to give that grant.
	Grant string `json:"grant,omitzero"`
}

// Open reports whether the hold can still release something.
func (h *Hold[D]) Open() bool { return h.Status == Pending || h.Status == Approved }

// HasApproval reports whether somebody has approved the hold, and it is not yet used. It may still need another.
func (h *Hold[D]) HasApproval() bool {
	return h.Status == Approved || h.Status == Pending && len(h.Earlier) > 0
}

// Approvers lists who has approved, in order.
func (h *Hold[D]) Approvers() (principals []string) {
	for _, answer := range h.Earlier {
		principals = append(principals, answer.By)
	}
	if h.Answer.By != "" && h.Status != Rejected {
		principals = append(principals, h.Answer.By)
	}
	return principals
}

// Offers reports whether a grant that the hold offers could still be taken.
func (h *Hold[D]) Offers() bool { return !h.Granted && (h.Status == Pending || h.Ending == Superseded) }

func (h *Hold[D]) inForce() bool { return h.Open() || h.Status == Rejected }
