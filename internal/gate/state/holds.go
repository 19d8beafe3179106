package state

import (
	"github.com/go-json-experiment/json/jsontext"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/ot"
)

// Hold is an action that waits for an operator, and what became of it.
type Hold = holds.Hold[Detail]

// Detail is what an operator is shown. Only Given, Physical and Result are ever added to it.
type Detail struct {
	DecisionID string      `json:"decision_id"`
	Rule       decide.Rule `json:"rule"`
	// Why has every excess with its key, its place in the pack and its figures.
	Why string `json:"why"`
	// Wish and Cause are what the client wants and why it is held, in an operator's words.
	Wish  string `json:"wish,omitzero"`
	Cause string `json:"cause,omitzero"`

	Device  string        `json:"device,omitzero"`
	Mapping string        `json:"mapping,omitzero"`
	Base    int           `json:"base,omitzero"`
	Writes  []audit.Write `json:"writes,omitempty"`
	// SitePacks is the digest of the site packs under which it was raised.
	SitePacks string `json:"site_packs,omitzero"`
	// Request is the whole message of a vendor function, in hex, since it has no value to show.
	Request string `json:"request,omitzero"`
	// Recipe is set where the writes are the steps of one.
	Recipe *audit.Recipe `json:"recipe,omitzero"`
	// Stated is the reason that the client gave when it raised the hold. An approval does not bind it.
	Stated string `json:"stated_reason,omitzero"`

	// Asked is set instead of all these where an adapter sent the envelope.
	Asked *Asked `json:"asked,omitzero"`

	// Offer is the grant that would make room, where a budget or a max_travel holds.
	Offer *audit.TopUp `json:"offer,omitzero"`

	// Given is the grant that answered the offer: its own, or another that adds to the same limits.
	Given *Grant `json:"given,omitzero"`
	// Physical is set by a rejection. It has the addresses of each point, so that no new name of a point or a device leads round it.
	Physical map[string][]string `json:"physical,omitempty"`
	// Result is set once the write or the recipe that used the approval is over.
	Result *Result `json:"result,omitzero"`
}

// Result is what became of an approved write. A recipe has no Outcome, and has failed if it has a Problem.
type Result struct {
	Outcome ot.Outcome `json:"outcome,omitzero"`
	Problem string     `json:"problem,omitzero"`
}

// StageOf says in one word where a hold has got to.
func StageOf(h *Hold) holds.Stage {
	given := h.Detail.Given
	// A hold that needed more than the grant has a story of its own.
	settled := given != nil && (h.Ending == holds.Needless || h.Ending == holds.Superseded || h.Answer.Grant != "")
	return h.Stage(settled && given.Withdrawn.By == "")
}

// Asked is the envelope behind a hold that an adapter raised.
type Asked struct {
	What     string         `json:"what"`
	Envelope jsontext.Value `json:"envelope"`
	Binding  string         `json:"binding"`
	Agent    decide.Agent   `json:"agent"`
}

// HoldRecord says that a hold has its present status.
func HoldRecord(h *Hold) *audit.Record {
	r := &audit.Record{
		Kind: audit.Hold, HoldID: h.ID, DecisionID: h.Detail.DecisionID, Client: h.Client, Device: h.Detail.Device,
		Rule: h.Detail.Rule, Status: h.Status, Ending: h.Ending, Stage: StageOf(h), Raised: h.Created.Wall, Points: h.Points, Approvers: h.Approvers(),
	}
	if given := h.Detail.Given; given != nil {
		r.GrantID = given.ID
	}
	if h.Status == holds.Approved || h.Status == holds.Rejected {
		r.By, r.Reason = h.Answer.By, h.Answer.Reason
	}
	return r
}

// Rejections returns a client's rejections that are in force against some point.
func (s *State) Rejections(client string, now holds.Instant) (found []*Hold) {
	for _, h := range s.book.InForce(client) {
		if h.Status == holds.Rejected && len(h.Points) > 0 && !now.Reached(h.Deadline) {
			found = append(found, h)
		}
	}
	return found
}
