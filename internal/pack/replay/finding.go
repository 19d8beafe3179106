package replay

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"reeflexd/decide"
	"reeflexd/internal/gate"
	"reeflexd/internal/pack/dryrun"
)

// Finding is a recorded request whose verdict would change, or cannot be told.
type Finding struct {
	Seq        uint64    `json:"seq"`
	Time       time.Time `json:"time"`
	DecisionID string    `json:"decision_id"`
	Client     string    `json:"client"`
	Device     string    `json:"device"`
	// Count is above 1 for the repeats of a request.
	Count int `json:"count"`

	// Was counts a request that an operator approved or rejected as held.
	Was decide.Verdict `json:"was"`
	// Now is nil if the verdict rests on the points in NeverRead.
	Now       *decide.Verdict `json:"now"`
	NeverRead []string        `json:"never_read,omitempty"`
	// Repeats says that those were read, but that the audit has their values only for the first of some repeats.
	Repeats bool `json:"repeats,omitzero"`
	// Reason is the new verdict's, or else the recorded one's.
	Reason string `json:"reason"`
}

// findingOf relies on the gate taking the worst case for what it cannot read: an allow then stands, whatever the value was.
func findingOf(q *request, again gate.Redecision, missed []string) *Finding {
	undecided := len(missed) > 0 && again.Decision != decide.Allow && !again.ByValue
	if !undecided && again.Record == nil {
		return nil
	}
	f := q.newFinding()
	if undecided {
		f.NeverRead, f.Reason = missed, q.record.Reason
	} else {
		f.Now, f.Reason = &again.Verdict, again.Record.Reason
	}
	return f
}

func (q *request) newFinding() *Finding {
	return &Finding{
		DecisionID: q.record.DecisionID, Client: cmp.Or(q.Client.Name, q.record.Address), Device: q.Device,
		Was: decide.Verdict{Decision: q.was, Rule: q.record.Rule},
	}
}

func (f *Finding) String() string {
	who := f.Client
	if f.Count > 1 {
		who += fmt.Sprintf(", %d times", f.Count)
	}
	if f.Now == nil {
		lack := "was never read"
		if f.Repeats {
			lack = "the audit has only for the first of these repeats"
		}
		return fmt.Sprintf("%s → unknown  %s: the new pack needs the value of %s, which %s (recorded: %s)",
			dryrun.Word(f.Was.Decision), who, strings.Join(f.NeverRead, ", "), lack, f.Reason)
	}
	return fmt.Sprintf("%s → %s  %s: %s (%s)", dryrun.Word(f.Was.Decision), dryrun.Word(f.Now.Decision), who, f.Reason, f.Now.Rule)
}

// Summary counts requests, each repeat as one.
type Summary struct {
	// Requests were decided again. Of those, Looser get a better verdict and Tighter a worse one.
	Requests int `json:"requests"`
	Looser   int `json:"looser"`
	Tighter  int `json:"tighter"`
	Unknown  int `json:"unknown"`
	// Assumed were judged as if the device had kept the value that it was last written, since the gate had not read it.
	Assumed int `json:"assumed,omitzero"`
	// Skipped are those that no pack decided, and those of which the audit has only a count.
	Skipped int `json:"skipped"`
}

func (s *Summary) add(f *Finding) {
	switch {
	case f.Now == nil:
		s.Unknown += f.Count
	case f.Now.Decision > f.Was.Decision:
		s.Looser += f.Count
	case f.Now.Decision < f.Was.Decision:
		s.Tighter += f.Count
	}
}
