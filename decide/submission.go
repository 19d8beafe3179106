package decide

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits of an envelope that an adapter sends.
const (
	MaxDepth     = 64
	MaxSessionID = 256
	// MaxText is the most bytes in any other member that is read as a text.
	MaxText = 8192
)

// Why an envelope is refused before any rule has seen it.
var (
	ErrInvalidJSON     = errors.New("the body is not valid JSON")
	ErrInvalidEnvelope = errors.New("the envelope is not valid")
)

// unreadable stands for a word that was given, but not as text. It has no letter, so no list matches it.
const unreadable Word = "?"

// Submission is an envelope as an adapter sent it.
type Submission struct {
	Envelope
	// Raw has the unknown members too.
	Raw     jsontext.Value
	Nonce   string
	Payment Payment

	// The members that an approval binds, besides Params. They share Raw's bytes.
	action, axes, magnitude, target jsontext.Value
}

// Payment is params.amount and params.currency.
type Payment struct {
	Amount   float64
	Currency string
	// Unreadable marks an amount that was given, and is no finite number.
	Unreadable bool
}

// Parse reads an envelope, and keeps body. Its error is ErrInvalidJSON or ErrInvalidEnvelope, with the cause.
func Parse(body []byte) (*Submission, error) {
	s := &Submission{Raw: body}
	s.Magnitude.Count = 1
	r := newReader(body)
	defer r.recycle()
	r.section("the envelope", func(name []byte) { s.readMember(r, name) })
	if err := r.finish(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalidJSON, err)
	}
	switch {
	case visible(string(s.Action.Verb)) == "":
		r.refuse("action.verb", "is missing")
	case visible(string(s.Target.Environment)) == "":
		r.refuse("target.environment", "is missing")
	case visible(s.Agent.SessionID) == "":
		r.refuse("agent.session_id", "is missing")
	case len(s.Agent.SessionID) > MaxSessionID:
		r.refuse("agent.session_id", fmt.Sprintf("has more than %d bytes", MaxSessionID))
	}
	if r.flaw != "" {
		return nil, fmt.Errorf("%w: %s", ErrInvalidEnvelope, r.flaw)
	}
	return s, nil
}

func (s *Submission) readMember(r *reader, name []byte) {
	switch string(name) {
	case "agent":
		r.section("agent", func(name []byte) { s.Agent.read(r, name) })
	case "action":
		s.action = r.section("action", func(name []byte) { s.Action.read(r, name) })
	case "target":
		s.target = r.section("target", func(name []byte) { s.Target.read(r, name) })
	case "magnitude":
		s.magnitude = r.section("magnitude", func(name []byte) { s.Magnitude.read(r, name) })
	case "axes":
		if s.axes = r.object(func(name []byte) { s.Axes.read(r, name) }); !objectOrNothing(s.axes) {
			s.Axes = Axes{unreadable, unreadable, unreadable}
		}
	case "params":
		s.Params = r.object(func(name []byte) { s.Payment.read(r, name) })
	case "approval":
		r.object(func(name []byte) { s.Approval.read(r, name) })
	case "meta":
		r.object(func(name []byte) {
			if string(name) == "nonce" {
				s.Nonce = r.label("meta.nonce")
			}
		})
	}
}

func (a *Agent) read(r *reader, name []byte) {
	switch string(name) {
	case "id":
		a.ID = r.label("agent.id")
	case "on_behalf_of":
		a.OnBehalfOf = r.label("agent.on_behalf_of")
	case "session_id":
		a.SessionID = r.text("agent.session_id", false)
	}
}

func (a *Action) read(r *reader, name []byte) {
	switch string(name) {
	case "namespace":
		a.Namespace = r.label("action.namespace")
	case "verb":
		a.Verb = r.word("action.verb")
	case "ability":
		a.Ability = r.text("action.ability", true)
	}
}

func (t *Target) read(r *reader, name []byte) {
	switch string(name) {
	case "kind":
		t.Kind = r.label("target.kind")
	case "ref":
		t.Ref = r.text("target.ref", true)
	case "environment":
		t.Environment = r.word("target.environment")
	case "safety_function":
		kind := r.value().Kind()
		if t.SafetyFunction = kind == 't'; kind != 't' && kind != 'f' {
			r.refuse("target.safety_function", "must be true or false")
		}
	}
}

func (m *Magnitude) read(r *reader, name []byte) {
	switch string(name) {
	case "count":
		var ok bool
		if m.Count, ok = countOf(r.value()); !ok {
			r.refuse("magnitude.count", "must be an integer of at least 1")
		}
	case "physical":
		m.Physical.Requested = Unknown
		r.section("magnitude.physical", func(name []byte) { m.Physical.read(r, name) })
	}
}

// read is strict about the fraction alone: the rest is only shown to people.
func (m *Move) read(r *reader, name []byte) {
	switch string(name) {
	case "envelope_fraction":
		// JavaScript writes NaN as null, so null is not "absent" here.
		if m.EnvelopeFraction = finite(r.value()); !(m.EnvelopeFraction >= 0) {
			r.refuse("magnitude.physical.envelope_fraction", "must be a finite number of at least 0")
		}
	case "unit":
		m.Unit = r.label("magnitude.physical.unit")
	case "requested":
		m.Requested = finite(r.value())
	case "range":
		low, high, _ := strings.Cut(strings.Trim(string(r.value()), "[]"), ",")
		m.Range = [2]float64{parseFinite(low), parseFinite(high)}
	}
}

func (a *Axes) read(r *reader, name []byte) {
	switch string(name) {
	case "reversibility":
		a.Reversibility = r.word("axes.reversibility")
	case "blast_radius":
		a.BlastRadius = r.word("axes.blast_radius")
	case "externality":
		given := r.decoder.PeekKind() != 'n'
		if a.Externality = r.word("axes.externality"); given && a.Externality == "" {
			a.Externality = unreadable
		}
	}
}

func (a *Approval) read(r *reader, name []byte) {
	switch string(name) {
	case "present":
		a.Present = r.value().Kind() == 't'
	case "hold_id":
		a.HoldID = r.label("approval.hold_id")
	}
}

func (p *Payment) read(r *reader, name []byte) {
	switch string(name) {
	case "amount":
		if value := r.value(); value.Kind() != 'n' {
			if p.Amount = parseFinite(spelling(value)); math.IsNaN(p.Amount) {
				p.Amount, p.Unreadable = 0, true
			}
		}
	case "currency":
		p.Currency = visible(r.label("params.currency"))
	}
}

// finite returns a JSON number, or Unknown.
func finite(value jsontext.Value) float64 { return parseFinite(string(value)) }

func parseFinite(text string) float64 {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsInf(number, 0) {
		return Unknown
	}
	return number
}

// countOf takes any spelling of a whole number, and caps one that no budget could hold anyway.
func countOf(value jsontext.Value) (count int64, ok bool) {
	const most = 1e18
	if value.Kind() != '0' {
		return 1, value.Kind() == 'n'
	}
	if d := decimalOf(string(value)); d.negative || d.digits == "" || d.exponent < 0 {
		return 1, false
	}
	if number := finite(value); number < most {
		return int64(number), true
	}
	return most, true
}
