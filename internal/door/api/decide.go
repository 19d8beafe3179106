package api

import (
	"errors"
	"net/http"
	"runtime/debug"
	"time"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/door/view"
	"reeflexd/internal/gate"
	"reeflexd/internal/gate/price"
	"reeflexd/ot"
)

// A decision has two members that adapters expect, and that no rule fills: obligations and modulation.
type decision struct {
	Decision    decide.Decision `json:"decision"`
	Reason      string          `json:"reason"`
	Rule        decide.Rule     `json:"rule"`
	Obligations [0]string       `json:"obligations"`
	Modulation  *struct{}       `json:"modulation"`

	DecisionID       string    `json:"decision_id"`
	ParentDecisionID string    `json:"parent_decision_id,omitzero"`
	HoldID           string    `json:"hold_id,omitzero"`
	Expires          time.Time `json:"expires_ts,omitzero"`
}

func (s *Server) decide(c *call) {
	defer s.denyOnPanic(c)
	body, ok := c.body()
	if !ok {
		return
	}
	var ruling gate.Ruling
	submission, err := decide.Parse(body)
	if err == nil {
		ruling, err = s.gate.Decide(ot.Client{Name: c.Client, From: c.from}, submission)
	}
	switch {
	case err == nil:
		c.rule(ruling)
	case errors.Is(err, decide.ErrInvalidJSON):
		// The decoder's words quote the body, which may be long.
		c.record(invalidJSON, c.r.Pattern+": "+decide.ErrInvalidJSON.Error())
		c.fail(invalidJSON, err.Error())
	case errors.Is(err, decide.ErrInvalidEnvelope):
		c.refuse(invalidEnvelope, err.Error())
	default:
		c.refuse(forbidden, err.Error())
	}
}

func (c *call) rule(r gate.Ruling) {
	status := http.StatusOK
	if r.Rule == price.RuleInternalError {
		status = http.StatusInternalServerError
	}
	encoded := audit.Encode(&decision{
		Decision: r.Decision, Reason: r.Reason, Rule: r.Rule,
		DecisionID: r.DecisionID, ParentDecisionID: r.ParentDecisionID, HoldID: r.HoldID, Expires: view.Second(r.Expires),
	})
	begin(c.w, status, jsonType)
	_, _ = c.w.Write(encoded) // A client that has left needs no answer.
}

func (s *Server) denyOnPanic(c *call) {
	if cause := recover(); cause != nil {
		ruling := gate.Fault()
		s.log.Error("a decision failed, and was denied", "decision_id", ruling.DecisionID, "cause", cause, "stack", string(debug.Stack()))
		c.rule(ruling)
	}
}
