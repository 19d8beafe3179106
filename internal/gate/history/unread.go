package history

import (
	"slices"

	"reeflexd/decide/holds"
	"reeflexd/mapping"
)

// Values that were sent unread pile up, also on a device that shows each at once. A reading that could be of an earlier
// one proves only that one, so the rest stay in force. This file keeps them from costing a repeat, or hiding a change by others.

// maxSavedUnread bounds the values that each write puts on disk one by one.
const maxSavedUnread = 4

// AddUnread takes in a value that was sent with no read before it. No reading retires the older ones then, so it is done here.
func (k *Knowledge) AddUnread(v Sent, settle holds.Span) {
	settled := 0
	for settled < len(k.Unseen) && k.Unseen[settled].At+settle <= v.At {
		settled++
	}
	if k.retire(settled); settled > 0 {
		k.Shown = k.Last.Value
	}
	v.Unread = true
	k.Add(v, true)
	// Only the next read says where the move has begun.
	k.Mark = Value{}
}

// Detach gives a copy for the disk a list of its own, in which one unknown value stands for a long run of unread ones.
func (k *Knowledge) Detach() {
	if len(k.Unseen) >= maxSavedUnread && k.HasUnread() {
		latest := *k.Latest()
		k.Unseen, k.Shown = []Sent{{At: latest.At, Unread: true, Several: true}, latest}, Value{}
	} else {
		k.Unseen = slices.Clone(k.Unseen)
	}
}

// HasUnread reports whether a value in force was sent unread. A change elsewhere may then look like a device that is late.
func (k *Knowledge) HasUnread() bool {
	return slices.ContainsFunc(k.Unseen, func(v Sent) bool { return v.Unread })
}

// provable returns the unseen values of which a reading may be proof. With unread ones, they end with the first that the device
// could round to that reading. Shown may be the first, since AddUnread puts a value there as it was sent.
func (k *Knowledge) provable(p *mapping.Parameter, s Sighting, moved bool) []Sent {
	if !k.HasUnread() {
		return k.Unseen
	}
	found := moved && Near(p, s.Value, k.Shown.Value)
	for i, v := range k.Unseen {
		shows := k.Shows(p, s, v.Value.Value, true)
		if v.Several || found && !shows {
			return k.Unseen[:i]
		}
		found = found || shows
	}
	return k.Unseen
}

// CaughtUp reports whether the device has acknowledged the latest value and shows it, while unread values keep that from counting as seen.
func (k *Knowledge) CaughtUp(p *mapping.Parameter, s Sighting) bool {
	latest := k.Latest()
	return latest.Acknowledged && k.HasUnread() && k.Shows(p, s, latest.Value.Value, len(k.Unseen) > 1 && !k.Left && !k.Displaced)
}

// notePassed marks the values before one that the device has caught up with.
func (k *Knowledge) notePassed(p *mapping.Parameter, s Sighting) {
	if last := len(k.Unseen) - 1; last > 0 && !k.Unseen[last-1].Passed && k.CaughtUp(p, s) {
		k.Unseen = slices.Clone(k.Unseen)
		for i := range last {
			k.Unseen[i].Passed = true
		}
	}
}

// leaves reports whether a reading that has moved would be a change elsewhere, had each value been read for.
func (k *Knowledge) leaves(p *mapping.Parameter, s Sighting) bool {
	latest := k.Latest()
	switch {
	case !k.HasUnread() || k.Same(s.Value, latest.Value.Value):
		return false
	case k.Unseen[0].Passed && k.Same(k.Shown.Value, latest.Value.Value):
		return true
	}
	return !k.towards(p, s, latest.Value.Value) &&
		!slices.ContainsFunc(k.Unseen, func(v Sent) bool { return !v.Passed && k.Shows(p, s, v.Value.Value, true) })
}
