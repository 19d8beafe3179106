package learn

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"reeflexd/mapping"
	"reeflexd/ot"
)

// A client is a sender, by its name or else by its address.
type client struct {
	name     string
	known    bool
	requests int
	// perSecond has requests by Unix time. Repeats are spread evenly over the time that their count covers.
	perSecond map[int64]float64
}

func (c *client) sent(from, to time.Time, times int) {
	seconds := min(max(to.Unix()-from.Unix(), 1), int64(time.Minute/time.Second))
	for ago := range seconds {
		c.perSecond[to.Unix()-ago] += float64(times) / float64(seconds)
	}
	c.requests += times
}

// Need is what one client took, at its busiest.
type Need struct {
	// Client is an address if the configuration does not know the sender.
	Client   string   `json:"client"`
	Known    bool     `json:"known"`
	Requests int      `json:"requests"`
	Points   []string `json:"points"`

	WritesPerSecond  float64 `json:"writes_per_second"`
	PhysicalWrites   float64 `json:"physical_writes"`
	PhysicalEnvelope float64 `json:"physical_envelope"`
	// AtLeast marks budgets that may be too low, since the audit does not keep the order of repeated values.
	AtLeast bool `json:"at_least"`
}

// A charge is an amount at a time.
type charge struct {
	at     time.Time
	amount float64
}

// peak is the largest sum of charges within any window, rounded up to three decimals.
func peak(charges []charge, window time.Duration) float64 {
	slices.SortStableFunc(charges, func(a, b charge) int { return a.at.Compare(b.at) })
	var sum, most float64
	oldest := 0
	for _, c := range charges {
		for sum += c.amount; c.at.Sub(charges[oldest].at) >= window; oldest++ {
			sum -= charges[oldest].amount
		}
		most = max(most, sum)
	}
	return roundUp(most, 1000)
}

// roundUp goes to the next whole number of parts, but not for the noise of float sums.
func roundUp(amount, parts float64) float64 { return max(math.Ceil(amount*parts-1e-6)/parts, 0) }

// needs lists the clients, given the tracks and their names in the draft.
func (l *Traffic) needs(tracks []*track, names []string) (needs []Need) {
	type bill struct {
		Need
		writes, fractions []charge
	}
	bills := map[*client]*bill{}
	for i, t := range tracks {
		for c := range t.byClient {
			if bills[c] == nil {
				bills[c] = &bill{Need: Need{Client: c.name, Known: c.known, Requests: c.requests}}
			}
			bills[c].Points = append(bills[c].Points, names[i])
			bills[c].AtLeast = bills[c].AtLeast || t.unordered
		}
		for _, c := range t.changes {
			b := bills[c.client]
			b.writes, b.fractions = append(b.writes, charge{c.at, float64(c.times)}), append(b.fractions, charge{c.at, t.fraction(c)})
		}
	}
	for c, b := range bills {
		b.WritesPerSecond = roundUp(slices.Max(slices.Collect(maps.Values(c.perSecond))), 1)
		b.PhysicalWrites, b.PhysicalEnvelope = peak(b.writes, l.Window), peak(b.fractions, l.Window)
		needs = append(needs, b.Need)
	}
	slices.SortFunc(needs, func(a, b Need) int { return cmp.Compare(a.Client, b.Client) })
	return needs
}

// fraction prices a change as the gate would. From an unknown value, that is the whole range at worst.
func (t *track) fraction(c change) float64 {
	switch span := t.span(); {
	case span == 0:
		return 0
	case !math.IsNaN(c.step):
		return min(c.step/span, 1)
	case t.point == nil || t.point.Range == nil:
		return 1
	case t.neverShown():
		return t.point.Move(ot.Value{}, mapping.Reading{Value: c.to}).Fraction * float64(c.times)
	default:
		return t.point.Move(ot.Value{}, mapping.Reading{Value: c.to}).Fraction
	}
}

// moves returns the largest known step, and the most travel within a window.
func (t *track) moves(window time.Duration) (largest, travel float64) {
	var steps []charge
	for _, c := range t.changes {
		if !math.IsNaN(c.step) && !math.IsInf(c.step, 0) {
			largest, steps = max(largest, c.step), append(steps, charge{c.at, c.step})
		}
	}
	return roundUp(largest, 1000), peak(steps, window)
}
