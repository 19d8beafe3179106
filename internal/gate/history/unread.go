package history

import (
	"slices"

	"reeflexd/decide/holds"
	"reeflexd/ot"
)

// maxUnread bounds the values that are kept one by one while no read comes between them.
const maxUnread = 4

// AddUnread takes in a value that was sent with no read before it. No reading retires the older ones then, so it is done here.
func (k *Knowledge) AddUnread(v Sent, settle holds.Span) {
	settled := 0
	for settled < len(k.Unseen) && k.Unseen[settled].At+settle <= v.At {
		settled++
	}
	if k.retire(settled); settled > 0 {
		k.Shown = k.Last.Value
	}
	if len(k.Unseen) >= maxUnread {
		k.Unseen, k.Shown = []Sent{{At: k.Latest().At, Unread: true, Several: true}}, Value{}
	}
	v.Unread = true
	k.Add(v, true)
}

// ShowsUnread reports whether the device has acknowledged a value that was sent unread, and a reading has it.
// The values before it were never looked for, so they would otherwise keep a repeat from being unchanged until they have settled.
func (k *Knowledge) ShowsUnread(read ot.Value) bool {
	latest := k.Latest()
	return latest.Unread && latest.Acknowledged && !k.Displaced && k.Same(read, latest.Value.Value)
}

// HasUnread reports whether a value in force was sent unread. A change elsewhere may then look like a device that is late.
func (k *Knowledge) HasUnread() bool {
	return slices.ContainsFunc(k.Unseen, func(v Sent) bool { return v.Unread })
}
