package history

import (
	"math"
	"slices"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// A Knowledge is what the gate knows of one parameter's value. It is pure: time is an argument.
//
//	sent ──▶ Unseen ──seen, or settle has passed──▶ Last ──changed elsewhere──▶ forgotten
type Knowledge struct {
	// Shown is the latest reading, and Own that of the written register where Shown is from current_from.
	Shown Value `json:"shown,omitzero"`
	Own   Value `json:"own,omitzero"`
	// Unseen has the values that were sent and may be in force, from the oldest. Last is the one before them.
	Unseen []Sent `json:"unseen,omitempty"`
	Last   Sent   `json:"last,omitzero"`
	// Exact is set once the device has shown Last without rounding.
	Exact bool `json:"exact,omitzero"`
	// Since is when the latest move began, or when the reading last came nearer to it. Mark is the reading then.
	Since holds.Span `json:"since,omitzero"`
	Mark  Value      `json:"mark,omitzero"`
	// Displaced is set when the latest unseen value was changed elsewhere, or is overdue.
	Displaced bool `json:"displaced,omitzero"`
	// Left is set when a reading has left the latest value, and only an unread one could explain that.
	Left bool `json:"left,omitzero"`
	// Resolution is the coarsest of the addresses at which the value was read or written.
	Resolution float64 `json:"resolution,omitzero"`

	// Renewed is when a keepalive's period last began, and is zero if nothing is kept alive.
	Renewed holds.Instant `json:"renewed,omitzero"`
	// FellBack is when that period ran out, if the latest read shows a safe value after it.
	FellBack holds.Span `json:"fell_back,omitzero"`

	// Stopped is set from a stop that concerns the parameter until its next change.
	Stopped bool `json:"stopped,omitzero"`
	// StopSettles is until when such a stop may have done what a reading does not show yet.
	// StopNamed says that the pack names the parameter in that stop's list.
	StopSettles holds.Span `json:"stop_settles,omitzero"`
	StopNamed   bool       `json:"stop_named,omitzero"`

	// Unjudged is set while a carried value that would not have passed alone may be in force. Before is the last one that did.
	Unjudged bool  `json:"unjudged,omitzero"`
	Before   Value `json:"before,omitzero"`
}

// Sent is a value that the gate has sent.
type Sent struct {
	Value Value `json:"value"`
	// At is when it was last sent.
	At           holds.Span `json:"at"`
	Acknowledged bool       `json:"acknowledged,omitzero"`
	// Clients may repeat it for free.
	Clients []string `json:"clients,omitempty"`
	// Ended marks a start that its own stop has followed. Its register may go on showing it.
	Ended bool `json:"ended,omitzero"`
	// StopShows is until when a reading may yet show a stop from before it. The reading that proved it may be older than both.
	StopShows holds.Span `json:"stop_shows,omitzero"`
	// Unread was sent with no read before it. Several stands for a run of such values, and has none of its own.
	Unread  bool `json:"unread,omitzero"`
	Several bool `json:"several,omitzero"`
	// Passed is before a value that a reading has shown, and stays in force since that reading may have been an older one.
	Passed bool `json:"passed,omitzero"`
	// restored was last sent before a restart, and so longer ago than At says.
	restored bool
}

// A Sighting is one read of a parameter. An unknown value is no evidence.
type Sighting struct {
	Value ot.Value
	// Own is the written register, where value is from current_from and the register can be read too.
	Own        ot.Value
	Resolution float64
	// At is no later than the read.
	At holds.Span
}

// Latest returns the last value sent, which is unknown if there is none or it was changed elsewhere since.
func (k *Knowledge) Latest() *Sent {
	if n := len(k.Unseen); n > 0 {
		return &k.Unseen[n-1]
	}
	return &k.Last
}

// Current is the best guess without a read.
func (k *Knowledge) Current() ot.Value {
	if latest := k.Latest(); !k.Displaced && (latest.Value.Known() || len(k.Unseen) > 0) {
		return latest.Value.Value
	}
	return k.Shown.Value
}

// See takes in a read. It reports a change elsewhere, with the acknowledged value that is missing, if there is one.
// It writes to no list, so that a copy can be asked.
func (k *Knowledge) See(p *mapping.Parameter, s Sighting, settle holds.Span) (missing ot.Value, elsewhere bool) {
	// The step of a float, or under a scale factor, belongs to one reading. Else one huge reading would make all later ones the same.
	k.Resolution = max(min(k.Resolution, p.CoarsestStep(SlackOf(p))), s.Resolution)
	k.FellBack = k.fellBack(p, s)
	read, reported := s.Value.Known(), k.Displaced
	moved := read && k.Shown.Known() && !k.Same(s.Value, k.Shown.Value)
	astray := moved && !k.onTheWay(p, s)
	if astray && len(k.Unseen) == 0 && s.At < k.Last.StopShows {
		k.Unseen, k.Last = []Sent{k.Last}, Sent{}
	}
	k.Left = k.Left || moved && k.leaves(p, s)
	retargeted := s.Own.Known() && k.Own.Known() && !k.Same(s.Own, k.Own.Value) &&
		!slices.ContainsFunc(k.Unseen, func(v Sent) bool { return !v.Value.Known() || k.holds(p, s, v.Value.Value) })
	seen := k.countSeen(p, s, moved, settle)
	k.retire(seen)
	// A device that has taken the target may ramp for longer than settle.
	ramping := false
	if target := k.Latest(); len(k.Unseen) > 0 {
		taken := k.holds(p, s, target.Value.Value)
		if !k.Mark.Known() {
			k.Mark.Value = s.Value
		}
		// Noise is no progress.
		if Nearer(target.Value.Value, s.Value, k.Mark.Value) && !Near(p, s.Value, k.Mark.Value) && (taken || target.At+settle > s.At) {
			k.Since, k.Mark.Value = max(k.Since, s.At), s.Value
		}
		ramping = taken && k.Since+settle > s.At
	}
	// A reading that stands still, and is none of the values sent, says that those which have settled are not there.
	stuck := read && !moved && !reported && seen == 0 && !s.Own.Known() &&
		!slices.ContainsFunc(k.Unseen, func(v Sent) bool { return !v.Value.Known() || k.Shows(p, s, v.Value.Value, true) })
	for len(k.Unseen) > 0 && k.Unseen[0].At+settle <= s.At && (len(k.Unseen) > 1 || !ramping) {
		if k.retire(1); stuck && k.Shown.Known() && k.Last.Acknowledged && len(k.Unseen) > 0 {
			missing = k.Last.Value.Value
		}
		// That value no longer keeps the reading from proving a later one.
		k.retire(k.countSeen(p, s, false, settle))
	}
	if !read {
		return ot.Value{}, false
	}

	latest := *k.Latest()
	// The device has the value, and may take it up only at a commit.
	waits := k.holds(p, s, latest.Value.Value) && !astray
	switch {
	case len(k.Unseen) > 0:
		elsewhere = astray && seen == 0 || retargeted || k.Since+settle <= s.At
		k.Displaced = k.Displaced || elsewhere
		k.notePassed(p, s)
	case !latest.Value.Known():
		elsewhere = moved
	case k.Shows(p, s, latest.Value.Value, !k.Exact || p.CurrentFrom != nil):
		k.Exact = k.Exact || k.Same(s.Value, latest.Value.Value)
	default:
		elsewhere, k.Last, k.Renewed = true, Sent{}, holds.Instant{}
	}
	if k.Shown.Value, k.Own.Value = s.Value, s.Own; len(p.Safe) > 0 && len(k.Unseen) == 0 {
		k.Stopped = IsSafe(p, s.Value)
	} else if elsewhere {
		k.Stopped = false
	}
	if k.Unjudged && len(k.Unseen) == 0 && (k.Last.Value.Equal(k.Before.Value) || k.Shows(p, s, k.Before.Value, false)) {
		k.NoteJudged()
	}
	if elsewhere && !reported && latest.Acknowledged && !waits {
		missing = latest.Value.Value
	}
	return missing, elsewhere && !reported
}

// countSeen returns how many of the unseen values a read accounts for. A reading that has not
// changed may be from before them all, so it cannot prove a later value that merely equals it.
func (k *Knowledge) countSeen(p *mapping.Parameter, s Sighting, moved bool, settle holds.Span) (n int) {
	unseen := k.provable(p, s, moved)
	// With current_from it is the written register that tells one sent value from another.
	news := moved && (!s.Own.Known() || k.Own.Known() && !k.Same(s.Own, k.Own.Value))
	if news {
		if i := slices.IndexFunc(unseen, func(v Sent) bool { return k.Shows(p, s, v.Value.Value, false) }); i >= 0 {
			return i + 1
		}
	}
	if news && !Near(p, s.Value, k.Shown.Value) {
		for i, v := range unseen {
			if k.Shows(p, s, v.Value.Value, true) && (n == 0 || Nearer(s.Value, v.Value.Value, unseen[n-1].Value.Value)) {
				n = i + 1
			}
		}
		return n
	}
	rounded := moved || !k.Shown.Known() || k.Since+settle <= s.At
	for n < len(unseen) && k.Shows(p, s, unseen[n].Value.Value, rounded) {
		n++
	}
	return n
}

func (k *Knowledge) retire(n int) {
	if n > 0 {
		k.Last, k.Unseen, k.Exact = k.Unseen[n-1], k.Unseen[n:], false
		k.Displaced, k.Left = k.Displaced && len(k.Unseen) > 0, k.Left && len(k.Unseen) > 0
	}
}

// Shows reports whether a read has a value. A safe value is never a rounding of another: it is somebody's stop.
func (k *Knowledge) Shows(p *mapping.Parameter, s Sighting, value ot.Value, rounded bool) bool {
	is := func(read ot.Value) bool {
		return k.Same(read, value) || rounded && Near(p, read, value) && !IsSafe(p, read)
	}
	return is(s.Value) && (!s.Own.Known() || is(s.Own))
}

// holds reports whether the written register has a value, where the value in force is read elsewhere.
func (k *Knowledge) holds(p *mapping.Parameter, s Sighting, value ot.Value) bool {
	return k.Shows(p, Sighting{Value: s.Own}, value, true)
}

// Same allows for a value that was written at one address and read at another.
func (k *Knowledge) Same(a, b ot.Value) bool {
	return a.Equal(b) || a.IsNumber() && b.IsNumber() && math.Abs(a.Minus(b)) < k.Resolution*(1-1e-6)
}

// onTheWay reports whether a reading that is none of the values sent may be a ramp towards one, or noise.
func (k *Knowledge) onTheWay(p *mapping.Parameter, s Sighting) bool {
	return !IsSafe(p, s.Value) && (k.towards(p, s, s.Own) || k.towards(p, s, k.Own.Value) ||
		slices.ContainsFunc(k.Unseen, func(v Sent) bool { return !v.Value.Known() || !v.Passed && k.towards(p, s, v.Value.Value) }))
}

func (k *Knowledge) towards(p *mapping.Parameter, s Sighting, target ot.Value) bool {
	return Continuous(p) && Between(s.Value, k.Shown.Value, target, SlackOf(p))
}

// CatchingUp reports whether the latest value sent is best explained as not shown yet.
func (k *Knowledge) CatchingUp(p *mapping.Parameter, now holds.Span) bool {
	return len(k.Unseen) > 0 && !k.Displaced && (!k.MayBeStopped(p) || now-k.Latest().At <= restartGap && !k.Latest().restored)
}

// MayBeStopped reports whether a reading that lacks the latest value may be somebody's stop.
func (k *Knowledge) MayBeStopped(p *mapping.Parameter) bool {
	return IsSafe(p, k.Shown.Value) || p.Verb == decide.Mode && len(p.Safe) == 0
}

// RoundsLast reports whether the device shows Last only roughly, and may yet be on its way there.
func (k *Knowledge) RoundsLast(at, settle holds.Span) bool {
	return len(k.Unseen) == 0 && k.Last.Value.Known() && !k.Exact && k.Last.At+settle > at
}

// KeepsAlive reports whether writing a value renews one that has not lapsed.
func (k *Knowledge) KeepsAlive(p *mapping.Parameter, value ot.Value, now holds.Span) bool {
	return !k.Renewed.Wall.IsZero() && (p.Lapse == 0 || now < k.Renewed.Uptime+holds.Span(p.Lapse)) && k.Latest().Value.Equal(value)
}

// KeptAliveUnread returns the value of a keepalive that cannot be read, while the device is known to have it.
func (k *Knowledge) KeptAliveUnread(p *mapping.Parameter, now holds.Span) (_ ot.Value, alive bool) {
	latest := k.Latest()
	return latest.Value.Value, p.WriteOnly && p.CurrentFrom == nil && p.Keepalive && latest.Acknowledged && k.KeepsAlive(p, latest.Value.Value, now)
}

// Lapsed reports whether a keepalive has run out, to a value that the device may not show.
func (k *Knowledge) Lapsed(p *mapping.Parameter, now holds.Span) bool {
	latest := k.Latest().Value
	return p.Keepalive && latest.Known() && !k.Displaced && !k.KeepsAlive(p, latest.Value, now) && !IsSafe(p, latest.Value) && !IsSafe(p, k.Shown.Value)
}

func (k *Knowledge) fellBack(p *mapping.Parameter, s Sighting) holds.Span {
	end := k.Renewed.Uptime + holds.Span(p.Lapse)
	if p.Lapse == 0 || k.Renewed.Wall.IsZero() || s.At < end || k.Displaced || !IsSafe(p, s.Value) || IsSafe(p, k.Latest().Value.Value) {
		return 0
	}
	return end
}

// Interrupted reports whether a stop may have ended what the point's register still shows.
func (k *Knowledge) Interrupted(at holds.Span) bool { return at < k.StopSettles || k.Latest().Ended }

// NoteJudged is for a carried value that no longer waits for the next start.
func (k *Knowledge) NoteJudged() { k.Unjudged, k.Before = false, Value{} }

// Add takes in a value that was sent. A repeat of the latest takes its place.
func (k *Knowledge) Add(v Sent, newMove bool) {
	if latest := k.Latest(); len(k.Unseen) > 0 && latest.Value.Equal(v.Value.Value) {
		latest.Merge(v)
	} else if newMove = true; len(k.Unseen) < maxUnseen {
		k.Unseen = append(k.Unseen, v)
	} else {
		k.Unseen = append(k.Unseen[1:], v)
		k.Unseen[0].Value = Value{}
	}
	if newMove {
		k.Since, k.Mark, k.Displaced, k.Left = v.At, k.Shown, false, false
	}
}

// Merge takes in that the same value was sent again.
func (v *Sent) Merge(again Sent) {
	v.At, v.Acknowledged = again.At, v.Acknowledged || again.Acknowledged
	v.Ended, v.StopShows, v.restored = v.Ended && again.Ended, max(v.StopShows, again.StopShows), false
	for _, client := range again.Clients {
		if !slices.Contains(v.Clients, client) {
			v.Clients = append(slices.Clip(v.Clients), client)
		}
	}
}
