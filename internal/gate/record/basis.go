package record

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"reeflexd/budgets"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/history"
	"reeflexd/internal/gate/price"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// A Basis is what a verdict rested on besides the request, the read and the charges. A replay cannot
// work it out, since read-backs, and the reads and times of repeats, are in no record. So the decision's
// record has it. Where a device shows what it was sent, there is nothing to keep.
type Basis struct {
	Entered holds.Span `json:"entered"`
	Decided holds.Span `json:"decided"`
	// Points has the knowledge of each point, by its address, that its reading does not tell.
	Points map[string]pointBasis `json:"points,omitempty"`
	// Courses has what the limits of each point kept of its past.
	Courses map[string]courseBasis `json:"courses,omitempty"`
	// Others has the values in force of each point of another device that was read for a rule.
	Others map[string][]history.Value `json:"others,omitempty"`
	// Reserved is what running recipes had set aside of the limits that the request draws on.
	Reserved []reservation `json:"reserved,omitempty"`
}

type pointBasis struct {
	// Terms is what the knowledge depends on in the pack.
	Terms             string `json:"terms"`
	history.Knowledge `json:",inline"`
}

type reservation struct {
	Client    string            `json:"client,omitzero"`
	Scope     string            `json:"scope"`
	Dimension budgets.Dimension `json:"dimension"`
	Amount    float64           `json:"amount"`
}

func termsOf(p *price.Plan, m *history.Point, point *mapping.Point) string {
	return fmt.Sprint(m.Meaning, " ", point.Keepalive, " ", point.Lapse, " ", point.CurrentFrom != nil, " ", p.Device.Pack.Settle)
}

// onDevice leaves out the upstream, which may have changed by the time of a replay.
func onDevice(p *price.Plan, physical string) string {
	return strings.TrimPrefix(physical, p.Device.Address())
}

// eachConsulted visits the parameters whose knowledge pricing may ask for, some more than once.
// A stop that waits for no read passes whatever is known.
func eachConsulted(p *price.Plan, visit func(*mapping.Point)) {
	// Any number of rules may name the same few points.
	named := map[*mapping.Point]bool{}
	withConditions := func(point *mapping.Point) {
		visit(point)
		for _, condition := range point.Conditions() {
			if other := condition.Point; !other.ReadOnly() && !other.Heartbeat {
				visit(other)
			}
		}
		for _, rule := range p.Device.RulesOn(point.Parameter) {
			for i := range rule.Operands {
				if o := &rule.Operands[i]; p.Owns(o) && o.Point.Verb != "" && !named[o.Point] {
					named[o.Point] = true
					visit(o.Point)
				}
			}
		}
	}
	for i := range p.Items {
		if it := &p.Items[i]; it.Tracked() && !it.Implied && (!p.PassesUnread || it.Carried) {
			withConditions(it.Point)
			for _, carried := range it.Point.StartsWith {
				withConditions(carried.Primary)
			}
		}
	}
}

// toldByReading reports whether a point is of the kind whose reading can say all that there is to know.
func toldByReading(point *mapping.Point, read ot.Value) bool {
	return read.Known() && !point.Keepalive && point.CurrentFrom == nil
}

// BasisOf comes after pricing, and before anything is learnt from the request. It returns nil where there is nothing to keep.
func BasisOf(p *price.Plan) *Basis {
	if p.DeniedUnread {
		return nil
	}
	b := Basis{Entered: p.Entered.Uptime, Decided: p.View.Now.Uptime}
	eachConsulted(p, func(point *mapping.Point) {
		read, k := p.Seen(point)
		settled := len(k.Unseen) == 0 && !k.Unjudged && !k.Interrupted(b.Entered) && (k.Exact || !k.Last.Value.Known())
		if settled && toldByReading(point, read) {
			return
		}
		m := p.HistoryOf(point.Parameter)
		unread := k.HasUnread()
		if k.Unseen = tellingValues(point.Parameter, k.Unseen); unread {
			k.Unseen[0].Unread = true
		}
		if b.Points == nil {
			b.Points = map[string]pointBasis{}
		}
		b.Points[onDevice(p, m.Physical[0])] = pointBasis{termsOf(p, m, point), k}
	})
	if p.Others != nil {
		b.Others = p.Others.InForce()
	}
	for _, c := range p.View.Reserved {
		if slices.ContainsFunc(p.Charges, func(own budgets.Charge) bool {
			return own.Account == c.Account || c.Client != "" && own.Total() == c.Total()
		}) {
			b.Reserved = append(b.Reserved, reservation{c.Client, onDevice(p, c.Scope), c.Dimension, c.Amount})
		}
	}
	if b.keepCourses(p); len(b.Points)+len(b.Courses)+len(b.Others)+len(b.Reserved) == 0 {
		return nil
	}
	return new(b)
}

// tellingValues copies the sent values that can decide a verdict: the latest of each, and of a range only the ends.
func tellingValues(p *mapping.Parameter, unseen []history.Sent) (kept []history.Sent) {
	low, high := math.Inf(1), math.Inf(-1)
	for _, v := range unseen {
		if v.Value.IsNumber() {
			low, high = min(low, v.Value.Float()), max(high, v.Value.Float())
		}
	}
	for i, v := range unseen {
		value, later := v.Value.Value, unseen[i+1:]
		inside := len(later) > 0 && history.Continuous(p) && value.IsNumber() && !history.IsSafe(p, value) && low < value.Float() && value.Float() < high
		if !inside && !slices.ContainsFunc(later, func(w history.Sent) bool { return history.Alike(w.Value.Value, value) }) {
			kept = append(kept, v)
		}
	}
	return kept
}

func (b *Basis) encode() jsontext.Value {
	if b == nil {
		return nil
	}
	return audit.Encode(b)
}

// AssumeBasis gives a gate that decides again what the real one knew, and returns the time
// of the decision and the reservations. Under other terms, it goes by what it has worked out itself.
func AssumeBasis(p *price.Plan, recorded jsontext.Value, now holds.Instant) (_ holds.Instant, reserved []budgets.Charge, _ error) {
	b := Basis{Entered: now.Uptime, Decided: now.Uptime}
	if recorded != nil {
		if err := json.Unmarshal(recorded, &b); err != nil {
			return now, nil, fmt.Errorf("its basis cannot be read: %w", err)
		}
	}
	p.Entered.Uptime, now.Uptime = b.Entered, b.Decided
	eachConsulted(p, func(point *mapping.Point) {
		m, s := p.HistoryOf(point.Parameter), p.Sight(point)
		i := slices.IndexFunc(m.Physical, func(at string) bool { return b.Points[onDevice(p, at)].Terms != "" })
		if i < 0 && toldByReading(point, s.Value) {
			shown := history.Value{Value: s.Value.Abridged()}
			m.Knowledge = history.Knowledge{Shown: shown, Last: history.Sent{Value: shown}, Exact: true}
		} else if known := b.Points[onDevice(p, m.Physical[max(i, 0)])]; known.Terms == termsOf(p, m, point) {
			p.AssumeSeen(point.Parameter, known.Knowledge)
		}
	})
	if b.assumeCourses(p); p.Others != nil {
		p.Others.Assume(b.Others)
	}
	for _, r := range b.Reserved {
		if r.Client == "" {
			r.Scope = p.Device.Address() + r.Scope
		}
		account := budgets.Account{Client: r.Client, Scope: r.Scope, Dimension: r.Dimension}
		reserved = append(reserved, budgets.Charge{Account: account, Amount: r.Amount})
	}
	return now, reserved, nil
}
