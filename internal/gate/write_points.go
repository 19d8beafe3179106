package gate

import (
	"context"
	"slices"
	"time"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/record"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// Receipt is what became of a write in units, or of a whole recipe.
type Receipt struct {
	Decision decide.Decision
	Rule     decide.Rule
	// Next says what a person can do about a refusal.
	Reason, Next string
	// DecisionID is the first decision's where this one repeats it, and empty beyond the client's allowance of records.
	DecisionID, HoldID string
	Writes             []audit.Write
	Nearest            *audit.Nearest

	// Outcome is set for an allow, and Problem says why it is not Acknowledged.
	Outcome ot.Outcome
	Problem string
	// ReadBack has the points as they were read after a write that was sent.
	ReadBack []Reading
	// Unconfirmed names those that should keep the value that was written, and were not read as having it.
	Unconfirmed []string
	Repairs     ot.Repairs
}

// Done reports whether the device took the write.
func (r *Receipt) Done() bool { return r.Outcome == ot.Acknowledged }

// WritePoints takes a write in units the way that a request from the wire goes, as one
// request, and reads its points back. A value that a point cannot hold is refused.
func (g *Gate) WritePoints(ctx context.Context, asked price.InUnits, device ot.Target) Receipt {
	return g.writePoints(ctx, asked, device, nil)
}

func (g *Gate) writePoints(ctx context.Context, asked price.InUnits, device ot.Target, run *Run) Receipt {
	cfg := g.Config()
	o, why := price.Encode(cfg, asked, device.Fits)
	if why != nil {
		return g.TurnAway(asked, why.Rule, why.Error(), "")
	}
	arrived := time.Now()
	if run == nil { // A step waits in no socket.
		arrived = ot.Earliest(arrived)
	}
	turn, cancel := ot.SendWithin(ot.NoteRepairs(ctx, &o.Repairs), arrived, cfg.Devices[o.Device].Timeout)
	defer cancel()
	o.Sending = slices.Clone(o.Writes)
	p := g.enter(turn, o.Request(cfg, patientLink{device.Link(o.Sending)}), o, run)
	receipt := p.receipt(p.finish())
	p.Recycle()
	if receipt.Outcome != "" && receipt.Outcome != ot.NotSent {
		held := slices.DeleteFunc(o.Points, func(point *mapping.Point) bool { return point.Area.Call() })
		back := g.readAsEvidence(ctx, device, &price.Snapshot{Device: cfg.Devices[o.Device]}, held)
		g.recordRepairs(o.Client, o.Device, receipt.DecisionID, back.Repairs)
		receipt.ReadBack, receipt.Repairs = back.Points, slices.Concat(receipt.Repairs, back.Repairs)
		receipt.Unconfirmed = unconfirmed(o.Device, held, &receipt)
	}
	return receipt
}

// unconfirmed leaves out commands and heartbeats, which a device may clear, and values in force that are read elsewhere, which may ramp.
func unconfirmed(device string, points []*mapping.Point, r *Receipt) (names []string) {
	written := make(map[string]ot.Value, len(r.Writes))
	for i := range r.Writes {
		written[r.Writes[i].Point] = r.Writes[i].To
	}
	for i, point := range points {
		to, counted := written[device+"."+point.Primary.Name]
		if counted && keepsItsValue(point) && !to.Equal(r.ReadBack[i].Value.Abridged()) {
			names = append(names, point.Name)
		}
	}
	return names
}

func (p *passage) receipt(result ot.Result) Receipt {
	p.gate.mu.Lock()
	defer p.gate.mu.Unlock()
	r := Receipt{
		Rule: decide.Rule(result.Rule), Reason: result.Reason, Next: result.Next, DecisionID: p.decisionID, HoldID: result.HoldID,
		Writes: p.WritesOf(), Outcome: result.Outcome, Repairs: p.Encoded.Repairs, Nearest: p.nearest,
	}
	switch {
	case result.Answer == ot.Held:
		r.Decision, r.HoldID = decide.RequireApproval, p.HoldToFollow()
	case result.Outcome != "":
		r.Decision, r.Reason, r.Problem = decide.Allow, record.Summary(r.Writes)+record.WhyAllowed(&p.Price), result.Reason
		if p.Governed && p.Hold != nil {
			r.HoldID = p.Hold.ID
		}
	}
	return r
}
