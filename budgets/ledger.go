package budgets

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"
)

// Account is one dimension of one session, or of one point.
type Account struct {
	// Client is empty for a point, whose limits count all clients together.
	Client string
	// Scope is the session's id, or the point's physical address.
	Scope     string
	Dimension Dimension
}

// Total is the account of all of a client's sessions together. No charge names it: the ledger derives it.
func (a Account) Total() Account { return Account{Client: a.Client, Dimension: a.Dimension} }

// IsTotal reports whether the account is a Total.
func (a Account) IsTotal() bool { return a.Scope == "" }

// Charge is an amount that counts against an account for a while. Its end is
// fixed when it is made, so that shortening a window later frees nothing.
type Charge struct {
	Account
	Amount float64
	// Until is an uptime: how long the daemon has run, over all its starts.
	Until time.Duration
}

// MaxAmount keeps totals finite, and precise enough to survive the subtraction of any one charge.
const MaxAmount = 1e18

// Ledger has the charges that still count. Each operation takes the same time
// however many there are. The zero Ledger is empty and ready.
type Ledger struct {
	accounts map[Account]*window
}

// A window has an account's charges in the order that they end.
type window struct {
	charges []entry
	// The total is sum + lost, where lost is what rounding took from sum.
	sum, lost float64
	// unsorted is set only during an Add.
	unsorted bool
}

type entry struct {
	amount float64
	until  time.Duration
}

func entryOf(c Charge) entry { return entry{max(min(c.Amount, MaxAmount), -MaxAmount), c.Until} }

// Used returns the total of an account.
func (l *Ledger) Used(account Account, now time.Duration) float64 {
	w := l.accounts[account]
	if w == nil {
		return 0
	}
	w.age(now)
	return max(w.sum+w.lost, 0)
}

// Relief returns when an account's oldest charge ends, or 0 if it has none.
func (l *Ledger) Relief(account Account) time.Duration {
	if w := l.accounts[account]; w != nil && len(w.charges) > 0 {
		return w.charges[0].until
	}
	return 0
}

// Add counts charges from now on. A negative one is a refund, and takes away the charge that it mirrors.
func (l *Ledger) Add(charges []Charge) {
	if l.accounts == nil {
		l.accounts = map[Account]*window{}
	}
	// Of many charges out of order, as a store may give them, each would move all the later ones.
	const many = 100
	var unsorted []*window
	count := func(account Account, e entry) {
		w := l.accounts[account]
		if w == nil {
			w = new(window)
			l.accounts[account] = w
		}
		at := len(w.charges)
		if len(charges) < many {
			at = w.after(e.until)
		} else if at > 0 && w.charges[at-1].until > e.until && !w.unsorted {
			w.unsorted, unsorted = true, append(unsorted, w)
		}
		w.charges = slices.Insert(w.charges, at, e)
		w.add(e.amount)
	}
	// Refunds come last, since a store may give one before its charge. Where it has merged charges, a refund counts by itself.
	for _, refunds := range [...]bool{false, true} {
		for _, c := range charges {
			for _, account := range [...]Account{c.Account, c.Total()} {
				if c.Amount < 0 == refunds && (!refunds || !l.accounts[account].remove(entry{min(-c.Amount, MaxAmount), c.Until})) {
					count(account, entryOf(c))
				}
				if c.Client == "" {
					break
				}
			}
		}
		for _, w := range unsorted {
			slices.SortFunc(w.charges, func(a, b entry) int { return cmp.Compare(a.until, b.until) })
			w.unsorted = false
		}
		unsorted = nil
	}
}

// Refunds returns the charges that take some back.
func Refunds(charges []Charge) []Charge {
	refunds := slices.Clone(charges)
	for i := range refunds {
		refunds[i].Amount = -refunds[i].Amount
	}
	return refunds
}

// Charges returns those of an account that have not ended, in the order that they end.
func (l *Ledger) Charges(account Account, now time.Duration) (charges []Charge) {
	if w := l.accounts[account]; w != nil {
		for _, e := range w.charges[w.after(now):] {
			charges = append(charges, Charge{account, e.amount, e.until})
		}
	}
	return charges
}

// Sweep forgets the accounts whose charges have all ended.
func (l *Ledger) Sweep(now time.Duration) {
	maps.DeleteFunc(l.accounts, func(_ Account, w *window) bool {
		w.age(now)
		return len(w.charges) == 0
	})
}

// Accounts yields the accounts that had charges at the last Sweep, or have got some since, and their totals.
func (l *Ledger) Accounts() iter.Seq[Account] { return maps.Keys(l.accounts) }

// Empty reports whether Accounts would yield nothing.
func (l *Ledger) Empty() bool { return len(l.accounts) == 0 }

// after returns the place of the first charge that ends after a time.
func (w *window) after(until time.Duration) int {
	// Nearly every new charge ends last.
	if n := len(w.charges); n == 0 || w.charges[n-1].until <= until {
		return n
	}
	i, _ := slices.BinarySearchFunc(w.charges, until, func(e entry, until time.Duration) int {
		if e.until <= until {
			return -1
		}
		return 1
	})
	return i
}

func (w *window) remove(e entry) (found bool) {
	if w == nil {
		return false
	}
	for i := w.after(e.until) - 1; i >= 0 && w.charges[i].until == e.until; i-- {
		if w.charges[i] == e {
			w.charges = slices.Delete(w.charges, i, i+1)
			w.add(-e.amount)
			return true
		}
	}
	return false
}

func (w *window) age(now time.Duration) {
	for len(w.charges) > 0 && w.charges[0].until <= now {
		w.add(-w.charges[0].amount)
		w.charges = w.charges[1:]
	}
	if len(w.charges) == 0 {
		*w = window{}
	}
}

// add is Knuth's two-sum, so that years of adding and subtracting leave no drift.
func (w *window) add(amount float64) {
	sum := w.sum + amount
	part := sum - w.sum
	w.lost += (w.sum - (sum - part)) + (amount - part)
	w.sum = sum
}
