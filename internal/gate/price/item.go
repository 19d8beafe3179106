package price

import (
	"reeflexd/decide"
	"reeflexd/internal/gate/history"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// An Item is what a request does to one point, or to bits that have none. Each step of pricing fills in one group of its fields.
type Item struct {
	// Split finds these.

	// Point is nil for a cell, or the spare bits of a packed word, that is not mapped.
	Point   *mapping.Point
	History *history.Point
	// First is the place of Writes in the request.
	First  int
	Writes []ot.Write
	// Mask has the item's bits in each register.
	Mask uint16
	// permitted is in its client's write list. Partial lacks some of the point's cells, and Twice is written again.
	permitted, Partial, Twice bool
	// Kept is a field that a mask write passes over.
	Kept bool
	// spareMember is a member of a structure that has no point, and neighbour one that may be left as it is without counting.
	spareMember, neighbour bool
	// ranges has the writes of some elements of an array that is mapped whole.
	ranges []ot.Write
	// wears is an action of its own, even with the value that the point has.
	wears bool
	// Resolved says that To is known. Until the read, a mask write's or a live scale's is not.
	Resolved bool
	To       mapping.Reading
	// ToStep is the resolution of the point that gave To.
	ToStep float64

	// The reading and the point's history give these.

	// Read is what the device shows, inForce is all that it may have, and From is where the move counts from.
	Read, From ot.Value
	inForce    []ot.Value
	// Known is the point's knowledge with the read taken in. Missing and Elsewhere are what that found.
	Known     history.Knowledge
	Missing   ot.Value
	Elsewhere bool
	// sighted is set once Read and Known are.
	sighted bool
	// FromUnread counts from the last value that was sent or read, since the request waits for no read.
	FromUnread bool
	// mayYetShow counts from its reading, although the same value is still on its way.
	mayYetShow bool
	// assumed is measured from an earlier step of its recipe.
	assumed bool
	// Unreadable names what had to be read, and could not be.
	Unreadable string
	Unchanged  bool
	// whole is the raw value of a point of which the request has only some elements, or which it keeps.
	whole ot.Value
	// Problem is why a structure, a member or some elements cannot be judged.
	Problem error
	// unnamed is a spare member that changes, after enough others that do.
	unnamed bool
	// Repeats is its client's last write again. Rewrites is a change only because a stop came before it.
	Repeats, Rewrites bool
	// inDoubt has bits that must be kept, and may not be as they were read.
	// Undoes is such a field in a stop, which gives it an older value than the last one sent.
	// Resent is a field that a write in units fills with a sent value which is not shown yet.
	inDoubt, Undoes, Resent bool

	// The other items of the request give these.

	// Counts is false for a neighbour that the request leaves as it is.
	Counts bool
	// countsFor has the rules that make an unchanged neighbour count, until it is judged.
	countsFor []BrokenRule
	// Carried passes together with a safe value.
	Carried bool
	// The start of a machine puts carried points in force, also those that are only Implied and not in the request.
	// Each is JudgedAtStart, or else bound by the start's approval.
	Implied, JudgedAtStart, bound bool

	// The table asks these.

	move     mapping.Move
	envelope decide.Envelope
	facts    decide.Facts
	// policy is the verdict of the envelope's rules.
	policy decide.Verdict
	// Interlock is the one that is not met.
	Interlock *mapping.Interlock
	Broken    []BrokenRule
	// waived would be held but for a standing approval.
	irreversible, waived bool
	// breached is the verdict of the worst limit or rule that the item exceeds, and overTime says that a limit over time is one.
	breached decide.Verdict
	overTime bool
	// towardSafe may pass as a move toward safe, and exempt has the exemptions without which it would not pass.
	towardSafe bool
	exempt     history.Exemptions
	// barred is what a tripped client may not write.
	barred bool
	// uncounted is a repeat that max_writes passes over.
	uncounted bool

	// The table gives these.

	Row     Row
	Verdict decide.Verdict
	// Unjudged is carried and would not have passed alone.
	Unjudged bool
}

func (it *Item) parameter() *mapping.Parameter {
	if it.Point == nil {
		return nil
	}
	return it.Point.Parameter
}

// Spare is the bits of a packed word, or a member of a structure, that no point has.
func (it *Item) Spare() bool { return it.Point == nil && it.Mask != wholeCell || it.spareMember }

// Writable is a point that is mapped, and not read only.
func (it *Item) Writable() bool { return it.Point != nil && !it.Point.ReadOnly() }

func (it *Item) sound() bool { return it.Resolved && !it.Twice && it.To.Flaw == mapping.Sound }

// Stops reports whether the item is a safe value that its client may write.
func (it *Item) Stops() bool { return it.permitted && it.sound() && it.To.Safe }

// Beats reports whether the item is a heartbeat that its client may write.
func (it *Item) Beats() bool { return it.permitted && it.sound() && it.Point.Heartbeat }

// Moves reports whether the item could give its point another value than a safe one.
func (it *Item) Moves() bool { return it.Reaches() && !it.To.Safe }

func (it *Item) free() bool { return it.Row == RowSafe || it.Row == RowUnchanged }

// Changes reports whether the item is one that a freeze would stop.
func (it *Item) Changes() bool { return it.Counts && !it.free() && !it.Carried }

// Charged reports whether the item draws on budgets and limits, if it passes.
func (it *Item) Charged() bool { return it.Counts && it.Row >= RowHoldRule }

// asked reports whether an approval of the request is about the item.
func (it *Item) asked() bool { return it.Charged() || it.Counts && it.Stops() && !it.Unchanged }

// Tracked reports whether the gate keeps knowledge of the item's value. Only a read says that a write_back point is unchanged.
func (it *Item) Tracked() bool { return it.Writable() && !it.Point.Heartbeat && !it.Point.WriteBack }

// repeatable reports whether writing the item's value again is no action of its own.
func (it *Item) repeatable() bool {
	return it.Writable() && !it.wears && (it.Point.Verb == decide.Set || it.Point.Verb == decide.Mode)
}

// ByName reports whether the client named the item by itself, so that it is nobody's neighbour.
func (it *Item) ByName() bool { return !it.Writes[0].Area.Numbered() && !it.neighbour }

// idle reports whether the item is a set or mode to the value that the point has now.
func (it *Item) idle() bool { return it.Unchanged && it.repeatable() }

// Reaches reports whether the request gives the item's point a value.
func (it *Item) Reaches() bool { return it.Tracked() && !it.Kept && !it.Implied }

// Acts is also true of a command that is given again while its register still shows it.
func (it *Item) Acts() bool { return !it.Unchanged && !it.Repeats || it.wears }

// MayChange is also true of a stop's neighbour, which counts as unchanged at any of several values in force.
func (it *Item) MayChange() bool { return !it.Unchanged || len(it.Known.Unseen) > 0 }

// WritesStop reports whether the item is a stop that the request does not merely keep.
func (it *Item) WritesStop() bool { return it.Stops() && !it.Kept }

// MayWrite reports whether the item is a point that its client may write.
func (it *Item) MayWrite() bool { return it.permitted && it.Writable() }
