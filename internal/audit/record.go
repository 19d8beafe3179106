// Package audit is the shape of the audit's records, and their plain words.
package audit

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/ot"
)

// Kind is what a record is about.
type Kind string

const (
	Decision   Kind = "decision" // a verdict on a request
	Outcome    Kind = "outcome"  // what became of a write that was let through
	Repeat     Kind = "repeat"   // a count of decisions that were not recorded one by one
	Hold       Kind = "hold"     // a hold has a new status
	Refusal    Kind = "refusal"  // an answer to a hold, or another act of a person, was refused
	Repair     Kind = "repair"   // the gateway reconnected, or read again, for a read in units
	Approval   Kind = "approval" // the first of two; its hold stays pending
	Grant      Kind = "grant"
	Withdrawal Kind = "withdrawal" // a grant was ended early
	Freeze     Kind = "freeze"
	Unfreeze   Kind = "unfreeze"
	Mapping    Kind = "mapping" // a device has another pack, mode or environment than before
	Start      Kind = "start"
	Stop       Kind = "stop"
	Gap        Kind = "gap" // a count of records that a failing disk lost

	Reload        Kind = "reload"
	ReloadRefused Kind = "reload_refused"
	Disable       Kind = "disable" // an operator took a point out of service
	Enable        Kind = "enable"
	Rename        Kind = "rename" // a client has taken over the charges of another name, or a device those of its old upstream
	Run           Kind = "recipe" // a recipe has ended

	Trust    Kind = "trust" // a certificate has come into the trust list
	Distrust Kind = "distrust"

	Deletion Kind = "deletion" // an archive was deleted, as configured
	Restore  Kind = "restore"  // the store was made anew

	Cluster Kind = "cluster" // a member has taken over, or is lost, or its records are merged

	// The reason of these two is the effect of a fault, and its cause.
	Fault      Kind = "fault" // the gateway runs without a part that cannot be used
	FaultEnded Kind = "fault_ended"
)

// Record is one line of the audit. Each kind uses the fields that it needs.
// A record never changes once it has been handed on.
type Record struct {
	// Seq is given by the store, so a record of the live feed has none.
	Seq  uint64    `json:"seq,omitzero"`
	Time time.Time `json:"time"`
	Kind Kind      `json:"kind"`
	// Uptime is the clock by which charges age, in the records that a replay needs it for.
	Uptime holds.Span `json:"uptime_ns,omitzero"`

	DecisionID string `json:"decision_id,omitzero"`
	Client     string `json:"client,omitzero"`
	Address    string `json:"address,omitzero"`
	Device     string `json:"device,omitzero"`

	Decision *decide.Decision `json:"decision,omitzero"`
	Rule     decide.Rule      `json:"rule,omitzero"`
	Reason   string           `json:"reason,omitzero"`
	// Next says what a person can do about a refusal.
	Next    string   `json:"next,omitzero"`
	Nearest *Nearest `json:"nearest,omitzero"`
	// Stated is the client's own reason, which nobody has checked.
	Stated string `json:"stated_reason,omitzero"`
	// Repairs is what the gateway put right by itself on the way.
	Repairs ot.Repairs `json:"repairs,omitempty"`
	// Observed marks a verdict that did not bind, because the device only observes.
	Observed bool `json:"observed,omitzero"`

	HoldID           string         `json:"hold_id,omitzero"`
	ParentDecisionID string         `json:"parent_decision_id,omitzero"`
	Exceeds          []holds.Excess `json:"exceeds,omitempty"`
	Status           holds.Status   `json:"status,omitzero"`
	Ending           holds.Ending   `json:"ending,omitzero"`
	// Stage sums up the two. Raised is when the hold was made, and Approvers has all who have approved it.
	Stage     holds.Stage `json:"stage,omitzero"`
	Raised    time.Time   `json:"raised,omitzero"`
	Approvers []string    `json:"approvers,omitempty"`

	Outcome ot.Outcome `json:"outcome,omitzero"`
	Count   int        `json:"count,omitzero"`
	// By is who acted, such as "human:shift-lead".
	By      string `json:"by,omitzero"`
	Grant   *TopUp `json:"grant,omitzero"`
	GrantID string `json:"grant_id,omitzero"`

	Certificate *Certificate `json:"certificate,omitzero"`

	Recipe *Recipe `json:"recipe,omitzero"`
	Steps  []Step  `json:"steps,omitempty"`

	// Points are those of a hold, or those that were disabled or enabled, and Changed has the keys that a reload changed.
	Points  []string `json:"points,omitempty"`
	Changed []string `json:"changed,omitempty"`
	Signers []string `json:"signers,omitempty"`
	Diff    *Diff    `json:"diff,omitzero"`

	// Mapping is the digest of the device's pack.
	Mapping string `json:"mapping,omitzero"`
	// Request is the message as it came, in hex. Cells is what it carried, and
	// Read all that the gate read, so that it can be decided again.
	Request          string   `json:"request,omitzero"`
	RequestSize      int      `json:"request_size,omitzero"` // set only where Request is cut short
	Cells            []Cells  `json:"cells,omitempty"`
	Read             []Cells  `json:"read,omitempty"`
	Writes           []Write  `json:"writes,omitempty"`
	ChangedElsewhere []Change `json:"changed_elsewhere,omitempty"`
	// Basis is what else the gate knew, in a form that only its replay reads.
	Basis jsontext.Value `json:"basis,omitzero"`
	// Envelope is one that an adapter sent.
	Envelope jsontext.Value `json:"envelope,omitzero"`
}

// Write is the change of one point, in units.
type Write struct {
	Point string `json:"point"`
	// Via is the alias that the request used.
	Via  string   `json:"via,omitzero"`
	From ot.Value `json:"from"`
	To   ot.Value `json:"to"`
	// FromUnread says that From is the last value that was sent or read, and was not read for this write.
	FromUnread bool `json:"from_unread,omitzero"`
	// OrFrom has the other values that the point may have had, where the device does not show every write at once.
	OrFrom []ot.Value `json:"or_from,omitempty"`
	// Free marks a write that is not charged, in an allowed request that is.
	Free bool `json:"free,omitzero"`
	// Carried marks a point that is not written, and that the request's start puts in force.
	Carried bool   `json:"carried,omitzero"`
	Unit    string `json:"unit"`
	// FromName and ToName are set where the pack names the values.
	FromName string          `json:"from_name,omitzero"`
	ToName   string          `json:"to_name,omitzero"`
	Envelope decide.Envelope `json:"envelope"`
}

// Change is a point that did not have the value that was last acknowledged.
type Change struct {
	Point        string   `json:"point"`
	Acknowledged ot.Value `json:"acknowledged"`
	Found        ot.Value `json:"found"`
}

// Froms returns every value that the point may have had.
func (w *Write) Froms() []ot.Value { return append([]ot.Value{w.From}, w.OrFrom...) }
