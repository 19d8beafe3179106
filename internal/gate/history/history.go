package history

import (
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/time/rate"

	"reeflexd/decide/holds"
	"reeflexd/internal/config"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// A History is the knowledge of one parameter, under its physical address. It outlives a reload and a restart.
type History struct {
	Stored
	Key string
	// Generation counts changes, so that equal writes on either side of one are no repeats.
	Generation uint64
	// Stoppers has the clients whose last write was a stop, while the point is still stopped.
	Stoppers map[string]Stopper
	// StoppedBy is the number of the first stop of another point since this one last changed.
	StoppedBy uint64
	// Rewritten is set while the last write was a change only because a stop had come before it.
	Rewritten bool
	// SentRaw is the last raw value sent, of a point whose scale is read.
	SentRaw ot.Value
	// Rates has each client's rate of repeats.
	Rates map[string]*rate.Limiter

	// UnderWay counts the writes that the disk has as sent, and the knowledge does not have yet.
	UnderWay int
	// Unsaved waits for the daemon's stop, and due only for the next tick.
	Unsaved, due bool
	// SavedRenewal is the time of the last renewal that the disk was given.
	SavedRenewal holds.Span
}

// Stored is what a restart keeps of a history.
type Stored struct {
	// Encoding says what the values mean.
	Encoding  string `json:"encoding"`
	Knowledge `json:",inline"`
	Course    *Course `json:"course,omitzero"`
}

// A Value keeps its value through JSON, where a float32 would be shortened. Bytes come back unknown.
type Value struct{ ot.Value }

func (v Value) IsZero() bool { return !v.Known() }

func (v Value) AppendJSON(b []byte) []byte { return widened(v.Value).AppendJSON(b) }

func (v Value) MarshalJSONTo(out *jsontext.Encoder) error {
	return widened(v.Value).MarshalJSONTo(out)
}

func widened(v ot.Value) ot.Value {
	switch {
	case v.Type() == ot.Opaque:
		return ot.Value{}
	case v.Type() != ot.Float32:
		return v
	case !v.IsArray():
		return ot.Real(ot.Float64, v.Float())
	}
	items := slices.Clone(v.Items())
	for i := range items {
		items[i] = widened(items[i])
	}
	return ot.Array(ot.Float64, items)
}

// encodingOf is the same for two points that read the same value from any state of a device.
func encodingOf(p *mapping.Point) string {
	text := fmt.Sprint(p.Type, " ", p.Mask(), p.LowWordFirst, p.LowByteFirst, p.Scale, p.Offset, " ", p.Unit)
	if p.ScaleFrom != nil {
		text += fmt.Sprint(" ", p.Decimals, p.ScaleFrom.Address, " ", encodingOf(p.ScaleFrom))
	}
	return text
}

// recode is for bits that have come to mean something else. That a value was sent is still known, but not which.
func (h *History) recode(encoding string) {
	k := Knowledge{Since: h.Since, StopSettles: h.StopSettles, StopNamed: h.StopNamed, Unjudged: h.Unjudged}
	if len(h.Unseen) > 0 {
		k.Unseen = []Sent{{At: h.Latest().At}}
	}
	h.Stored, h.Stoppers, h.Unsaved = Stored{encoding, k, h.Course.recoded()}, nil, true
	h.Generation++
}

// RenewalIsDue keeps a keepalive on disk young enough to outlast a crash, with as few commits as that takes.
func (h *History) RenewalIsDue(p *mapping.Parameter, now holds.Span) bool {
	return p.Lapse > 0 && now-h.SavedRenewal >= holds.Span(max(p.Lapse/2, time.Second))
}

// A Point is what the gate keeps of one parameter, under one configuration.
type Point struct {
	Ref string
	// Physical has each of the parameter's addresses. Its limits are charged to
	// them all, so that they go on counting whichever a later pack keeps or makes primary.
	Physical []string
	// Meaning is the encoding under that configuration.
	Meaning string
	// terms is what CourseTerms has worked out.
	terms string
	*History
}

// Outdated reports whether a reload has given the parameter's bits another meaning.
func (m *Point) Outdated() bool { return m.Meaning != m.Encoding }

// NewPoint returns a point that has only its names and addresses.
func NewPoint(d *config.Device, parameter *mapping.Parameter) *Point {
	m := &Point{Ref: d.Name + "." + parameter.Primary.Name}
	for _, point := range d.Pack.PointsOf(parameter) {
		address := fmt.Sprintf("%s/%s/%d", d.Address(), point.Address, bits.TrailingZeros16(point.Mask()))
		if point.WriteSets != "" {
			address += "/read" // The point that is written there has a past of its own.
		}
		m.Physical = append(m.Physical, address)
	}
	return m
}
