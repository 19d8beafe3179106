package store

import (
	"hash/maphash"
	"slices"
	"time"

	"reeflexd/budgets"
)

const (
	// maxBacklog bounds the records that wait for a failing disk. Past it they are counted, and the count is recorded.
	maxBacklog = 8 << 20
	// foldStep is how much a backlog grows before its charges and changes are folded.
	foldStep = 512 << 10
	// foldedGrain is how much later than it would a folded charge may end.
	foldedGrain = time.Minute
)

// A keySet has the hashes of places.
type keySet map[uint64]struct{}

var keySeed = maphash.MakeSeed()

func (k keySet) add(at place)    { k[maphash.Comparable(keySeed, at)] = struct{}{} }
func (k keySet) remove(at place) { delete(k, maphash.Comparable(keySeed, at)) }

func (k keySet) has(at place) bool {
	_, has := k[maphash.Comparable(keySeed, at)]
	return has
}

func (k keySet) follow(changes []Change) {
	for _, c := range changes {
		if c.Value == nil {
			k.remove(c.place())
		} else {
			k.add(c.place())
		}
	}
}

// keep puts an entry in the next batch. It never drops an amount or a change, nor the record of a halt.
func (q *queue) keep(e queued) {
	if q.backlog > maxBacklog && !e.required && !e.Halts() {
		q.next.lost, e.Records = q.next.lost+uint64(len(e.Records)), nil
		// Charges of nothing, such as those that stand for nonces, may each have an account of their own.
		e.Charges = slices.DeleteFunc(slices.Clone(e.Charges), func(c budgets.Charge) bool { return !costs(c) })
	}
	if q.backlog > foldStep {
		// The caller's slices may be parts of something much larger.
		e.Records, e.Changes = slices.Clone(e.Records), slices.Clone(e.Changes)
	}
	q.next.entries = append(q.next.entries, e)
	if q.backlog += e.size(); q.backlog > q.folded+foldStep {
		q.fold()
	}
}

func costs(c budgets.Charge) bool { return c.Amount != 0 }

// Halts reports whether the entry freezes, disables, or ends either.
func (e *Entry) Halts() bool { return slices.ContainsFunc(e.Changes, Change.IsHalt) }

func (e *queued) foldable() bool { return len(e.Records) == 0 && !e.required }

// fold shrinks the entries that have no records to what the store must have once they are all written: the last
// change of each key, and a sum of each account's charges for each minute. That does not grow with time.
func (q *queue) fold() {
	var sum Entry
	later, earlier := keySet{}, q.otherKeys()
	needless := func(c Change) bool {
		at := c.place()
		return later.has(at) || c.Value == nil && !q.stored.has(at) && !earlier.has(at)
	}
	for i := range slices.Backward(q.next.entries) {
		e := &q.next.entries[i]
		if !e.foldable() {
			continue
		}
		q.backlog -= e.size()
		var changes []Change
		for _, c := range slices.Backward(e.Changes) {
			if !needless(c) {
				changes = append(changes, c)
			}
			later.add(c.place())
		}
		sum.Uptime, sum.Charges = max(sum.Uptime, e.Uptime), append(sum.Charges, e.Charges...)
		if e.Entry = (Entry{Changes: changes}); changes != nil {
			q.backlog += e.size()
		}
	}
	sum.Charges = foldCharges(sum.Charges, sum.Uptime)
	q.next.entries = slices.DeleteFunc(q.next.entries, func(e queued) bool { return e.foldable() && e.Changes == nil })
	q.next.entries, q.backlog = append(q.next.entries, queued{Entry: sum}), q.backlog+sum.size()
	// What cannot be folded is looked at ever less often.
	q.folded = q.backlog + max(q.backlog-maxBacklog, 0)/2
}

// otherKeys has those that the commit under way, or an entry that is not folded, may put in the store.
func (q *queue) otherKeys() keySet {
	keys := keySet{}
	add := func(e *queued) {
		for _, c := range e.Changes {
			keys.add(c.place())
		}
	}
	for i := range q.taken {
		add(&q.taken[i])
	}
	for i := range q.next.entries {
		if e := &q.next.entries[i]; !e.foldable() {
			add(e)
		}
	}
	return keys
}

// foldCharges gives no budget back: no charge gets smaller, or ends sooner.
func foldCharges(charges []budgets.Charge, now time.Duration) (folded []budgets.Charge) {
	type minute struct {
		budgets.Account
		number time.Duration
	}
	index := map[minute]int{}
	for _, c := range charges {
		at := minute{c.Account, c.Until / foldedGrain}
		switch i, known := index[at]; {
		case c.Until <= now:
		case known:
			folded[i].Amount, folded[i].Until = folded[i].Amount+c.Amount, max(folded[i].Until, c.Until)
		default:
			index[at], folded = len(folded), append(folded, c)
		}
	}
	return folded
}
