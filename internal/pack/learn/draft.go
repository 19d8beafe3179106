package learn

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"reeflexd/internal/audit"
	"reeflexd/internal/pack/draft"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// Why the traffic gives no draft.
var (
	ErrNothingSeen = errors.New("the audit has no write that was observed and taken")
	ErrWordOrder   = errors.New("clients wrote several registers at once, and the audit does not say which half of a 32-bit value comes first")
)

// Result is a draft, and what went into it.
type Result struct {
	Draft   *draft.Draft `json:"-"`
	From    time.Time    `json:"from"`
	To      time.Time    `json:"to"`
	Window  string       `json:"window"`
	Clients []Need       `json:"clients"`
	Notes   []string     `json:"notes"`
}

// Draft makes a read-only point of each thing that was written. wordOrder may be empty.
func (l *Traffic) Draft(wordOrder string) (*Result, error) {
	tracks := slices.SortedFunc(maps.Values(l.tracks), func(a, b *track) int {
		return cmp.Or(cmp.Compare(a.action(), b.action()), a.address.Compare(b.address), cmp.Compare(a.name(), b.name()))
	})
	if len(tracks) == 0 {
		return nil, ErrNothingSeen
	}
	d := &draft.Draft{Description: "A draft from the writes that " + l.Device + " was seen to get"}
	if tracks[0].address.Area.Numbered() {
		d.Modbus = &draft.Modbus{Addressing: "wire", WordOrder: cmp.Or(wordOrder, l.packsWordOrder())}
		if d.Modbus.WordOrder == "" && slices.ContainsFunc(tracks, func(t *track) bool { return t.block != nil }) {
			return nil, ErrWordOrder
		}
	}
	r := &Result{Draft: d, From: l.first, To: l.last, Window: audit.Period(l.Window), Notes: l.gaps()}
	r.Clients = l.needs(l.fill(r, tracks))
	d.Notes = append([]string{"", fmt.Sprintf("Seen from %s to %s. What clients did is not what is safe.",
		r.From.Format(time.RFC3339), r.To.Format(time.RFC3339))}, r.Notes...)
	for _, need := range r.Clients {
		d.Notes = append(d.Notes, need.snippet(l.Device, r.Window)...)
	}
	d.Notes = append(d.Notes, "")
	return r, nil
}

// fill returns the tracks that got into the draft, and their names there.
func (l *Traffic) fill(r *Result, tracks []*track) (kept []*track, names []string) {
	var actions []*track
	factors := map[*mapping.Point]bool{}
	for _, t := range tracks {
		if t.action() > 0 {
			actions, r.Draft.Actions = append(actions, t), append(r.Draft.Actions, t.asAction())
			continue
		}
		p, err := t.asPoint(r.Draft.Modbus)
		if p.Notes = l.comments(t, r.Draft.Modbus); err == nil {
			err = r.Draft.Add(p)
		}
		if err != nil {
			r.Notes = append(r.Notes, fmt.Sprintf("%s was written, and is left out: %v", t.address, err))
			continue
		}
		if kept = append(kept, t); t.point != nil && t.point.ScaleFrom != nil {
			factors[t.point.ScaleFrom] = true
		}
	}
	for _, p := range l.Pack.Points {
		if factors[p] {
			_ = r.Draft.Add(layoutOf(p, r.Draft.Modbus)) // It fails only for a factor that was written, and so is there already.
		}
	}
	names = r.Draft.Names()
	return append(kept, actions...), slices.Delete(names, len(kept), r.Draft.Len())
}

func (l *Traffic) gaps() (notes []string) {
	if l.failed > 0 {
		notes = append(notes, fmt.Sprintf("writes left out because the device refused them or never got them: %d", l.failed))
	}
	if l.untold > 0 {
		notes = append(notes, fmt.Sprintf("writes that changed nothing, and of which the audit has only a count: %d", l.untold))
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(l.tracks)), func(t *track) bool { return t.unordered }) {
		notes = append(notes, `an older release recorded some of this traffic, without the order of repeated values: budgets marked "at least" may be far too low. Observe again, and use --since`)
	}
	return notes
}

func (l *Traffic) packsWordOrder() string {
	if i := slices.IndexFunc(l.Pack.Points, func(p *mapping.Point) bool { return p.Area == ot.Holding }); i >= 0 {
		return order(l.Pack.Points[i].LowWordFirst)
	}
	return ""
}

// snippet is the client's part of a configuration, to be read and cut down before it is used.
func (n *Need) snippet(device, window string) []string {
	lines := []string{"", fmt.Sprintf("%s needed this in reeflexd.toml, for this device alone:", n.Client)}
	if n.Known {
		lines = append(lines, "[clients."+n.Client+"]")
	} else {
		lines = append(lines, "[clients.at_"+draft.Plain(n.Client)+"]", "from = ["+draft.Quote(n.Client)+"]")
	}
	lines = append(lines, "write = [")
	for some := range slices.Chunk(n.Points, 4) {
		lines = append(lines, `"`+device+"."+strings.Join(some, `", "`+device+".")+`",`)
	}
	budgets := fmt.Sprintf("budgets = { window = %q, physical_writes = %s, physical_envelope = %s }", window, spell(n.PhysicalWrites), spell(n.PhysicalEnvelope))
	if n.AtLeast {
		budgets += " # at least"
	}
	return append(lines, "]", budgets, "# its busiest second had about "+spell(n.WritesPerSecond)+" writes: keep writes_per_second well above that")
}

func spell(amount float64) string { return ot.Real(ot.Float64, amount).String() }
