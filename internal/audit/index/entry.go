package index

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/price"
	"reeflexd/ot"
	"reeflexd/store"
)

// Entry is a record as a search shows it: in plain words, without the raw message, and with what it is about.
type Entry struct {
	Seq  uint64     `json:"seq"`
	Time time.Time  `json:"time"`
	Kind audit.Kind `json:"kind"`

	DecisionID       string `json:"decision_id,omitzero"`
	HoldID           string `json:"hold_id,omitzero"`
	ParentDecisionID string `json:"parent_decision_id,omitzero"`

	Client  string `json:"client,omitzero"`
	Address string `json:"address,omitzero"`
	Device  string `json:"device,omitzero"`
	Recipe  string `json:"recipe,omitzero"`
	// Points are those that it is about, besides those of Writes.
	Points []string `json:"points,omitempty"`
	By     string   `json:"by,omitzero"`
	// AnsweredBy has those who have answered its hold.
	AnsweredBy []string `json:"answered_by,omitempty"`

	// Decision is that of the first decision for a repeat.
	Decision *decide.Decision `json:"decision,omitzero"`
	Observed bool             `json:"observed,omitzero"`
	Rule     decide.Rule      `json:"rule,omitzero"`
	Exceeds  []holds.Excess   `json:"exceeds,omitempty"`
	Count    int              `json:"count,omitzero"`

	// Text is the reason of a decision, and the sentence of any other record.
	Text string `json:"text"`
	// Request is the reason of the decision that raised the hold which this record answers.
	Request string     `json:"request,omitzero"`
	Next    string     `json:"next,omitzero"`
	Stated  string     `json:"stated_reason,omitzero"`
	Repairs ot.Repairs `json:"repairs,omitempty"`

	// Charge is what it took from the physical budgets.
	Charge *price.RecordedCharge `json:"charge,omitzero"`

	Writes           []Write        `json:"writes,omitempty"`
	ChangedElsewhere []audit.Change `json:"changed_elsewhere,omitempty"`

	// A search gives a decision these from the records that follow it.
	Stage        holds.Stage  `json:"stage,omitzero"`
	Ending       holds.Ending `json:"ending,omitzero"`
	Outcome      ot.Outcome   `json:"outcome,omitzero"`
	RecipeEnding string       `json:"recipe_ending,omitzero"`
	// Raised is when the hold was made that a record answers or ends.
	Raised time.Time `json:"raised,omitzero"`
}

// Write is the change of one point, in units.
type Write struct {
	Point      string   `json:"point"`
	Via        string   `json:"via,omitzero"`
	From       ot.Value `json:"from"`
	To         ot.Value `json:"to"`
	Unit       string   `json:"unit,omitzero"`
	FromName   string   `json:"from_name,omitzero"`
	ToName     string   `json:"to_name,omitzero"`
	Carried    bool     `json:"carried,omitzero"`
	FromUnread bool     `json:"from_unread,omitzero"`
	Charged    bool     `json:"charged,omitzero"`
	// Range is the safe range of that time.
	Range [2]float64 `json:"range,omitzero"`
	// Fraction is the step as the budget physical_envelope counts it.
	Fraction float64 `json:"envelope_fraction,omitzero"`
}

// Unreadable is the kind of a record that is not the JSON of one.
const Unreadable audit.Kind = "unreadable"

// Sent reports whether a decision let its request go to the device.
func (e *Entry) Sent() bool {
	return e.Kind == audit.Decision && e.Decision != nil && e.Device != "" && (*e.Decision == decide.Allow || e.Observed)
}

// AboutHold reports whether it says what has become of a hold.
func (e *Entry) AboutHold() bool { return e.Kind == audit.Hold || e.Kind == audit.Approval }

// AllPoints lists the points that it is about.
func (e *Entry) AllPoints() []string {
	points := slices.Clone(e.Points)
	for i := range e.Writes {
		points = append(points, e.Writes[i].Point)
		if via := e.Writes[i].Via; via != "" {
			points = append(points, e.Device+"."+via)
		}
	}
	for _, change := range e.ChangedElsewhere {
		points = append(points, change.Point)
	}
	return points
}

// entryOf takes from the entries before a record what the record leaves to them.
func (v *view) entryOf(stored store.Record) (*Entry, error) {
	var r audit.Record
	if sound := json.Unmarshal(stored.Body, &r) == nil; !sound || (r.Kind == audit.Grant || r.Kind == audit.Withdrawal) && r.Grant == nil {
		return &Entry{Seq: stored.Seq, Time: r.Time, Kind: Unreadable, Text: fmt.Sprintf("record %d cannot be read; run `reeflexd audit verify`", stored.Seq)}, nil
	}
	e := &Entry{
		Seq: stored.Seq, Time: r.Time, Kind: r.Kind, DecisionID: r.DecisionID, HoldID: r.HoldID, ParentDecisionID: r.ParentDecisionID,
		Client: r.Client, Address: r.Address, Device: r.Device, Points: r.OtherPoints(), By: r.By, AnsweredBy: r.Approvers,
		Decision: r.Decision, Observed: r.Observed, Rule: r.Rule, Exceeds: r.Exceeds, Count: r.Count,
		Text: r.Reason, Stated: r.Stated, Repairs: r.Repairs, ChangedElsewhere: r.ChangedElsewhere, Outcome: r.Outcome, Raised: r.Raised,
	}
	if r.Recipe != nil {
		e.Recipe = r.Recipe.Name
	}
	charged := price.ChargedWrites(&r)
	for i := range r.Writes {
		w, move := &r.Writes[i], &r.Writes[i].Envelope.Magnitude.Physical
		e.Writes = append(e.Writes, Write{w.Point, w.Via, w.From, w.To, w.Unit, w.FromName, w.ToName, w.Carried, w.FromUnread, charged(w), move.Range, move.EnvelopeFraction})
	}
	switch {
	case r.Kind == audit.Decision:
		e.Next, e.Charge = r.Next, price.ChargeOf(&r)
		return e, v.addAnswers(e)
	case r.Kind == audit.Repeat:
		return e, v.addRepeated(e)
	case e.AboutHold():
		return e, v.addHold(e, &r)
	}
	if e.Text = r.Sentence(); r.Kind == audit.Outcome || len(e.Points) > 0 {
		return e, nil
	}
	cause, err := v.first(e.DecisionID, e.Seq)
	if cause != nil {
		e.Points = cause.AllPoints()
	}
	return e, err
}

func (v *view) addAnswers(e *Entry) error {
	if e.HoldID == "" || e.Decision == nil || *e.Decision == decide.RequireApproval {
		return nil
	}
	for status, err := range v.statuses(e.HoldID, e.Seq, older) {
		if err != nil || status.Stage == holds.StageWaiting && status.By == "" {
			return err
		}
		e.addAnswerer(status.By)
	}
	return nil
}

func (e *Entry) addAnswerer(by string) {
	if by != "" && !slices.Contains(e.AnsweredBy, by) {
		e.AnsweredBy = append(e.AnsweredBy, by)
	}
}

// addRepeated has no decision to go by for what was beyond a client's allowance, and for the repeats of refusals and repairs.
func (v *view) addRepeated(e *Entry) error {
	first, err := v.first(e.DecisionID, e.Seq)
	switch {
	case first != nil:
		e.Decision, e.Observed, e.Points, e.HoldID = first.Decision, first.Observed, first.AllPoints(), first.HoldID
	case e.Outcome != "":
		e.Decision = new(decide.Allow)
	case !strings.HasPrefix(string(e.Rule), "reeflexd.answer/") && e.Rule != price.RuleRepaired:
		e.Decision = new(decide.Deny)
	}
	return err
}

func (v *view) addHold(e *Entry, r *audit.Record) error {
	request, err := v.first(e.DecisionID, e.Seq)
	if err != nil {
		return err
	}
	if request != nil {
		e.Points, e.Recipe, e.Request, e.Raised = request.AllPoints(), request.Recipe, request.Text, cmp.Or(e.Raised, request.Time)
		if r.Status == holds.Pending {
			e.Exceeds = request.Exceeds
		}
	}
	if r.Stage == "" {
		before, err := newest(v.statuses(e.HoldID, e.Seq, older), func(*Entry) bool { return true })
		grant, grantErr := newest(v.having(idKey(mentioned, e.HoldID), e.Seq, older), func(g *Entry) bool { return g.Kind == audit.Grant && g.HoldID == e.HoldID })
		if err = cmp.Or(err, grantErr); err != nil {
			return err
		}
		r.AddStage(before != nil && before.By != "", grant != nil)
	}
	e.Stage, e.Ending, e.Text = r.Stage, r.Ending, r.Sentence()
	return nil
}

// first returns the decision of an id, if there is one before a seq.
func (v *view) first(id string, before uint64) (*Entry, error) {
	if id == "" {
		return nil, nil
	}
	return newest(v.having(idKey(decided, id), before, older), func(e *Entry) bool { return e.DecisionID == id && e.Kind == audit.Decision })
}

func newest(entries iter.Seq2[*Entry, error], matches func(*Entry) bool) (*Entry, error) {
	for e, err := range entries {
		if err != nil || matches(e) {
			return e, err
		}
	}
	return nil, nil
}
