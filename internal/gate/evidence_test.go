package gate

import (
	"context"
	"sync"
	"testing"

	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/gate/price"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// A lateTarget calls between after a request's read, and before the gate has its values.
type lateTarget struct {
	ot.Target
	between func()
}

func (t lateTarget) Link(writes []ot.Write) ot.Link {
	return lateLink{t.Target.Link(writes), t.between}
}

type lateLink struct {
	ot.Link
	between func()
}

func (l lateLink) Read(ctx context.Context, lane ot.Lane, spans []ot.Span, values []ot.Value) error {
	defer l.between()
	return l.Link.Read(ctx, lane, spans, values)
}

func TestANewerReadingDoesNotMakeAWaitingRequestsOwnLookLikeAChangeElsewhere(t *testing.T) {
	r := newRig(t)
	check.Equal(t, "the exception", r.send("tuner", nudge), 0)
	r.device.Set(ot.Holding, 100, 550) // It does not show the write yet.

	d, point, err := r.Config().FindPoint("plant.temp_sp")
	check.Must(t, err)
	o := price.InUnits{Client: ot.Client{Name: "tuner"}, Device: "plant", Values: map[string]ot.Value{"temp_sp": ot.Text("57")}}
	target := r.relay.Target("plant", o.Client)
	receipt := r.WritePoints(t.Context(), o, lateTarget{target, sync.OnceFunc(func() {
		r.device.Set(ot.Holding, 100, 560)
		newer := r.readAsEvidence(t.Context(), target, &price.Snapshot{Device: d}, []*mapping.Point{point})
		check.Equal(t, "the newer reading", newer.Points[0].Value.String(), "56")
	})})

	check.Equal(t, "the outcome", receipt.Outcome, ot.Acknowledged)
	for _, decision := range r.records(audit.Decision) {
		check.Equal(t, "the changes made elsewhere", len(decision.ChangedElsewhere), 0)
	}
}
