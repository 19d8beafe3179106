package holds

import (
	"slices"
	"time"
)

// Draft is some changes to the holds of a book, made at one instant. It leaves the book as it is.
type Draft[D any] struct {
	book *Book[D]
	now  Instant
	// Changed has the latest version of each hold that is new or changed.
	Changed []*Hold[D]
	// Moved has a version for each status that a hold has entered.
	Moved  []*Hold[D]
	places map[string]int
	raised uint64
}

// Draft begins changes to the book.
func (b *Book[D]) Draft(now Instant) Draft[D] { return Draft[D]{book: b, now: now} }

// Get returns the latest version of a hold, or nil.
func (d *Draft[D]) Get(id string) *Hold[D] {
	if i, changed := d.places[id]; changed {
		return d.Changed[i]
	}
	return d.book.byID[id]
}

// latest is Get for a hold of the book.
func (d *Draft[D]) latest(h *Hold[D]) *Hold[D] {
	if i, changed := d.places[h.ID]; changed {
		return d.Changed[i]
	}
	return h
}

// Put takes a hold as it is.
func (d *Draft[D]) Put(h Hold[D]) {
	old := d.Get(h.ID)
	if old == nil || old.Status != h.Status {
		d.Moved = append(d.Moved, &h)
	}
	if i, changed := d.places[h.ID]; changed {
		d.Changed[i] = &h
		return
	}
	if d.places == nil {
		d.places = map[string]int{}
	}
	d.places[h.ID], d.Changed = len(d.Changed), append(d.Changed, &h)
}

// change leaves alone a hold that has been forgotten.
func (d *Draft[D]) change(id string, change func(*Hold[D])) {
	if h := d.Get(id); h != nil {
		next := *h
		change(&next)
		d.Put(next)
	}
}

// Raise opens a hold for a question whose fate is Ask, and ends those that it replaces.
func (d *Draft[D]) Raise(id string, q Question, detail D, ttl time.Duration) {
	own := d.book.inForce[q.Client]
	replace := func(why Ending, matches func(*Hold[D]) bool) {
		for _, h := range d.open(own, matches) {
			d.End(h.ID, why)
			d.Link(h.ID, id)
		}
	}
	replace(Outgrown, func(h *Hold[D]) bool { return h.Subject == q.Subject })
	replace(Superseded, func(h *Hold[D]) bool { return h.Status == Pending && h.Rivals(&q) })
	if q.envelope() {
		// An adapter may ask its own user, and never answer a hold here.
		waiting := d.open(own, func(h *Hold[D]) bool { return h.Status == Pending && h.envelope() })
		for _, h := range waiting[:max(len(waiting)+1-MaxPending, 0)] {
			d.End(h.ID, Superseded)
		}
	}
	deadline := d.now.Add(ttl)
	d.Put(Hold[D]{ID: id, Number: d.nextNumber(), Question: q, Detail: detail, Status: Pending, Created: d.now, Deadline: deadline, AnswerBy: deadline.Wall})
}

func (d *Draft[D]) nextNumber() uint64 {
	d.raised++
	return d.book.number + d.raised
}

// Link names the hold that has asked in place of another.
func (d *Draft[D]) Link(id, next string) { d.change(id, func(h *Hold[D]) { h.Next = next }) }

// Amend adds to what a hold shows.
func (d *Draft[D]) Amend(id string, amend func(*D)) {
	d.change(id, func(h *Hold[D]) { amend(&h.Detail) })
}

// Approve counts an approval of a pending hold, by someone who has given none. The last that it needs makes it usable for ttl.
func (d *Draft[D]) Approve(id string, answer Answer, ttl time.Duration) {
	d.change(id, func(h *Hold[D]) {
		if len(h.Earlier)+1 < h.Needs() {
			h.Earlier = append(slices.Clip(h.Earlier), answer)
			return
		}
		h.Status, h.Answer, h.Deadline = Approved, answer, d.now.Add(ttl)
	})
}

// Reject refuses a pending hold, and ends the client's other holds and approvals for any of its points.
func (d *Draft[D]) Reject(id string, answer Answer) {
	d.change(id, func(h *Hold[D]) { h.Status, h.Answer = Rejected, answer })
	rejection := d.Get(id)
	d.SpendOffers(rejection.Client, func(h *Hold[D]) bool { return h.ID == id || h.Rivals(&rejection.Question) })
	d.overrule(rejection)
}

func (d *Draft[D]) overrule(rejection *Hold[D]) {
	d.EndOf(rejection.Client, Overruled, func(h *Hold[D]) bool { return h.Touches(rejection.Points) })
}

// Extend puts a copy of a rejection in force against another client, unless that has one already.
func (d *Draft[D]) Extend(rejection *Hold[D], id, client string) (extended bool) {
	if slices.ContainsFunc(slices.Concat(d.book.inForce[client], d.Changed), func(h *Hold[D]) bool {
		return h.Client == client && h.Status == Rejected && h.Subject == rejection.Subject && h.Deadline.Uptime == rejection.Deadline.Uptime
	}) {
		return false
	}
	h := *rejection
	h.ID, h.Client, h.Number = id, client, d.nextNumber()
	d.Put(h)
	d.overrule(&h)
	return true
}

// SpendOffers marks the offers of a client's holds that match as answered, so that one need cannot be
// granted once for each of its requests. It returns those holds.
func (d *Draft[D]) SpendOffers(client string, matches func(*Hold[D]) bool) (spent []*Hold[D]) {
	own := slices.DeleteFunc(slices.Concat(d.book.inForce[client], d.book.ended), func(h *Hold[D]) bool { return h.Client != client })
	slices.SortFunc(own, byNumber)
	for _, h := range own {
		if h = d.latest(h); h.Offers() && matches(h) {
			d.change(h.ID, func(h *Hold[D]) { h.Granted = true })
			spent = append(spent, h)
		}
	}
	return spent
}

// Consume uses up an approval for a decision.
func (d *Draft[D]) Consume(id, decisionID string) {
	d.change(id, func(h *Hold[D]) { h.Status, h.Consumed, h.UsedBy = Consumed, d.now.Wall, decisionID })
}

// End makes a hold expire.
func (d *Draft[D]) End(id string, why Ending) {
	d.change(id, func(h *Hold[D]) { h.Status, h.Ending, h.Consumed, h.UsedBy = Expired, why, time.Time{}, "" })
}

// EndAll ends every open hold that matches. It looks at them all, so it is not for the way of a write.
func (d *Draft[D]) EndAll(why Ending, matches func(*Hold[D]) bool) {
	d.endAmong(d.book.all, why, matches)
}

// EndOf ends a client's open holds that match.
func (d *Draft[D]) EndOf(client string, why Ending, matches func(*Hold[D]) bool) {
	d.endAmong(d.book.inForce[client], why, matches)
}

// EndOn ends the open holds that match and are about any of some points.
func (d *Draft[D]) EndOn(points []string, why Ending, matches func(*Hold[D]) bool) {
	var found list[D]
	for _, point := range points {
		found = append(found, d.book.openOn[point]...)
	}
	slices.SortFunc(found, byNumber)
	d.endAmong(slices.Compact(found), why, matches)
}

func (d *Draft[D]) endAmong(among list[D], why Ending, matches func(*Hold[D]) bool) {
	for _, h := range d.open(among, matches) {
		d.End(h.ID, why)
	}
}

// Age ends the open holds that have reached their deadline.
func (d *Draft[D]) Age() { d.AgeAmong(d.book.Due(d.now, len(d.book.all))) }

// AgeAmong is Age for some of the book's holds.
func (d *Draft[D]) AgeAmong(among []*Hold[D]) {
	for _, h := range d.open(among, func(h *Hold[D]) bool { return d.now.Reached(h.Deadline) }) {
		switch {
		case h.Status == Pending:
			d.End(h.ID, TimedOut)
		case h.Next != "":
			d.End(h.ID, Moved)
		default:
			d.End(h.ID, Unused)
		}
	}
}

// open returns those of some of the book's holds that are open and match, as the draft has them.
func (d *Draft[D]) open(among list[D], matches func(*Hold[D]) bool) (found []*Hold[D]) {
	for _, h := range among {
		if h = d.latest(h); h.Open() && matches(h) {
			found = append(found, h)
		}
	}
	return found
}

// Surplus returns the oldest of the ended holds, as far as they are too many once the draft is in force.
// Ask when the Size of each changed hold is set.
func (d *Draft[D]) Surplus() (ids []string) {
	var ending []*Hold[D]
	size := d.book.endedSize
	for _, h := range d.Changed {
		if old := d.book.byID[h.ID]; !h.inForce() && (old == nil || old.inForce()) {
			ending, size = append(ending, h), size+h.Size
		}
	}
	left := len(d.book.ended) + len(ending)
	for _, ended := range [...][]*Hold[D]{d.book.ended, ending} {
		for ; len(ended) > 0 && (left > keptEnded || size > keptBytes && left > maxStopped); ended = ended[1:] {
			ids, size, left = append(ids, ended[0].ID), size-ended[0].Size, left-1
		}
	}
	return ids
}
