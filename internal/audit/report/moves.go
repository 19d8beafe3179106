package report

import (
	"math"
	"slices"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/internal/audit/index"
	"reeflexd/internal/gate/price"
	"reeflexd/ot"
)

// Move sums up what one client wrote to one point, in one unit. Writes that changed nothing, or that the device did not take, are left out.
type Move struct {
	Client string `json:"client"`
	Point  string `json:"point"`
	Unit   string `json:"unit,omitzero"`
	Writes int    `json:"writes"`
	// Last is the last value, by its name if it has one.
	Last string `json:"last"`
	// The others are for numbers.
	Lowest  ot.Value `json:"lowest"`
	Highest ot.Value `json:"highest"`
	Travel  float64  `json:"travel"`
	// Range is the latest safe range. Margin is the least distance from an end of the range, as a share of it, of any value but a safe one.
	Range  [2]float64 `json:"range,omitzero"`
	Margin *float64   `json:"margin,omitzero"`
	// Step has the largest step, and PeakTravel the most travel of all clients together in one window of max_travel.
	Step       Peak  `json:"max_step"`
	PeakTravel *Peak `json:"max_travel,omitzero"`
	// OverTime has the most that all clients together used of max_rate, max_reversals and max_changes.
	OverTime map[budgets.Dimension]*Peak `json:"over_time,omitempty"`
	Plot     []Sample                    `json:"plot,omitempty"`

	course *course
}

// Sample has the values that were written in one of 168 equal parts of the time from PlotsFrom to Until.
type Sample struct {
	Part    int     `json:"part"`
	Lowest  float64 `json:"lowest"`
	Highest float64 `json:"highest"`
	Last    float64 `json:"last"`
}

// Peak is the most that was used of a limit. The limit is today's, and 0 where there is none.
type Peak struct {
	Used  float64 `json:"used"`
	Limit float64 `json:"limit,omitzero"`

	window  time.Duration
	charges []charge
	sum     float64
}

type charge struct {
	at     time.Time
	amount float64
}

const (
	plotParts = 168
	// Only the first mostSampled moves keep samples, and the busiest mostPlots of all show them.
	mostSampled, mostPlots = 500, 24
	// windowParts bounds the charges that a peak keeps.
	windowParts = 1000
)

func newPeak(limit float64, window time.Duration) *Peak {
	if limit == budgets.Unlimited || limit == 0 {
		return nil
	}
	return &Peak{Limit: limit, window: window}
}

func (p *Peak) charge(at time.Time, amount float64) {
	if p == nil {
		return
	}
	for len(p.charges) > 0 && at.Sub(p.charges[0].at).Abs() >= p.window {
		p.sum, p.charges = p.sum-p.charges[0].amount, p.charges[1:]
	}
	if n := len(p.charges); n == 0 || at.Sub(p.charges[n-1].at) > p.window/windowParts {
		p.charges = append(p.charges, charge{at: at})
	}
	p.charges[len(p.charges)-1].amount += amount
	p.sum = finite(p.sum + amount)
	p.Used = max(p.Used, p.sum)
}

// finite keeps a sum of huge values within what JSON can hold.
func finite(n float64) float64 { return max(min(n, math.MaxFloat64), -math.MaxFloat64) }

func (t *tally) newClient(name string) *Client {
	c := &Client{Name: name}
	if t.config != nil && t.config.Clients[name] != nil {
		limits := &t.config.Clients[name].Budgets
		c.Writes, c.Envelope = newPeak(limits.PhysicalWrites, limits.Window), newPeak(limits.PhysicalEnvelope, limits.Window)
	}
	return c
}

func (t *tally) newMove(client string, w *index.Write) *Move {
	m := &Move{Client: client, Point: w.Point, Unit: w.Unit}
	if len(t.moves) < mostSampled {
		m.Plot = []Sample{}
	}
	if t.config == nil {
		return m
	}
	if _, point, err := t.config.FindPoint(w.Point); err == nil && point.Unit == w.Unit {
		m.Step.Limit, m.PeakTravel = point.MaxStep, t.travel(w)
		if point.HasTrack() {
			m.course = row(t, t.courses, w.Point, func() *course { return newCourse(point.Parameter) })
			m.OverTime = m.course.peaks
		}
	}
	return m
}

var changeNothing = []decide.Rule{price.RuleHeartbeat, price.RuleUnchanged, price.RuleRepeated}

func (t *tally) addWrites(e *index.Entry) {
	t.addCharges(e)
	if e.Outcome == ot.NotSent || e.Outcome == ot.DeviceRefused || slices.Contains(changeNothing, e.Rule) {
		return
	}
	free := e.Rule == price.RuleSafeValue
	for i := range e.Writes {
		w := &e.Writes[i]
		if w.Carried || w.From.Equal(w.To) {
			continue
		}
		m := row(t, t.moves, [2]string{e.Client, w.Point + " " + w.Unit}, func() *Move { return t.newMove(e.Client, w) })
		m.course.add(w, e.Time)
		if m.Writes, m.Last = m.Writes+1, w.ToName; w.ToName == "" {
			if m.Last = w.To.String(); w.To.IsNumber() {
				m.add(w, free)
				m.sample(w.To.Float(), t.partOf(e.Time))
			}
		}
	}
}

func (r *Report) partOf(at time.Time) int {
	from := r.PlotsFrom.UnixMilli()
	return int(plotParts * float64(max(at.UnixMilli()-from, 0)) / float64(r.Until.UnixMilli()-from+1))
}

func (m *Move) add(w *index.Write, free bool) {
	if !m.Lowest.Known() || w.To.Compare(m.Lowest) < 0 {
		m.Lowest = w.To
	}
	if !m.Highest.Known() || w.To.Compare(m.Highest) > 0 {
		m.Highest = w.To
	}
	step := 0.0
	if w.From.IsNumber() {
		step = finite(math.Abs(w.To.Minus(w.From)))
	}
	if m.Range, m.Travel = w.Range, finite(m.Travel+step); free {
		return
	}
	m.Step.Used = max(m.Step.Used, step)
	if low, high := w.Range[0], w.Range[1]; low < high {
		if margin := finite(finite(min(w.To.Float()-low, high-w.To.Float())) / finite(high-low)); m.Margin == nil || margin < *m.Margin {
			m.Margin = &margin
		}
	}
}

func (m *Move) sample(value float64, part int) {
	if m.Plot == nil {
		return
	}
	i, found := slices.BinarySearchFunc(m.Plot, part, func(s Sample, part int) int { return s.Part - part })
	if !found {
		m.Plot = slices.Insert(m.Plot, i, Sample{part, value, value, value})
	}
	s := &m.Plot[i]
	s.Lowest, s.Highest, s.Last = min(s.Lowest, value), max(s.Highest, value), value
}
