package report

import (
	"testing"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/check"
)

func TestDenialsTripsAndRefusedAnswersAreEachNamed(t *testing.T) {
	denied := func(id, device, reason string) audit.Record {
		return audit.Record{Time: minute(1), Kind: audit.Decision, DecisionID: id, Client: "ems", Device: device, Decision: new(decide.Deny), Rule: "limit", Reason: reason}
	}
	const forged = "reeflexd.answer/bad_signature"
	r := reportOf(t, minute(10), []audit.Record{
		denied("00000001", "pv", "too far"), denied("00000002", "battery", "too fast"), denied("00000003", "battery", "it swings"),
		{Time: minute(1), Kind: audit.Trip, DecisionID: "00000003", Client: "ems", Device: "battery", Rule: "limit"},
		{Time: minute(2), Kind: audit.Repeat, DecisionID: "00000002", Client: "ems", Device: "battery", Rule: "limit", Reason: "too fast", Count: 5},
		{Time: minute(3), Kind: audit.Refusal, Address: "mqtt", Rule: forged, Reason: "false"},
		{Time: minute(4), Kind: audit.Repeat, Client: "via:mqtt", Address: "mqtt", Rule: forged, Reason: "false", Count: 2},
	})
	check.Equal(t, "the denials", string(audit.Encode(r.Denials)), `[{"rule":"limit","client":"ems","device":"battery","count":7,"last_reason":"it swings"},`+
		`{"rule":"limit","client":"ems","device":"pv","count":1,"last_reason":"too far"}]`)
	check.Equal(t, "the trips", string(audit.Encode(r.Trips)),
		`[{"rule":"limit","client":"ems","device":"battery","count":1,"last_reason":"it swings","last_tripped":"2027-01-04T00:01:00Z"}]`)
	check.Equal(t, "the refused answers", string(audit.Encode(r.Refusals)),
		`[{"rule":"reeflexd.answer/bad_signature","sender":"via:mqtt","count":3,"last_reason":"refused a message over mqtt: false"}]`)
}
