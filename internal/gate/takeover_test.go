package gate

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/gate/state"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
	"reeflexd/store"
)

func (r *rig) passes(register, value uint16) bool {
	return r.send("tuner", modbustest.WriteRegister(register, value)) == 0
}

func (r *rig) writesCharged() (used float64) {
	for _, gauge := range r.Usage().Gauges {
		if gauge.Client == "tuner" && gauge.Dimension == budgets.PhysicalWrites {
			used += gauge.Used
		}
	}
	return used
}

func TestAChargedWriteIsNotSentOnceAnotherMemberMayHaveTakenOver(t *testing.T) {
	r := newRig(t)
	var lapsed atomic.Bool
	r.Succeed(store.State{}, 0, func() error { return map[bool]error{true: errors.New("no lease")}[lapsed.Load()] })
	stalled, resume := r.stallDisk()
	answer := r.sendAside("tuner", modbustest.WriteRegister(100, 560))
	<-stalled
	lapsed.Store(true)
	resume()
	check.Equal(t, "it has passed", <-answer == 0, false)
	check.Equal(t, "the writes at the device", len(r.device.Writes()), 0)
	check.Equal(t, "the writes charged", r.writesCharged(), 0)
	check.Equal(t, "a stop passes", r.passes(10, 0x047E), true)
	check.Equal(t, "a heartbeat passes", r.passes(102, 1), true)
	check.Equal(t, "an unchanged value passes", r.passes(100, 550), true)
}

func TestAnHeirSendsStopsAtOnceAndChangesOnlyAfterTheTimeoutOfAnUnfinishedWrite(t *testing.T) {
	r := newRig(t)
	sending := store.State{Tables: map[store.Table]map[string][]byte{state.Sending: {"1": audit.Encode(state.Write{Device: "plant"})}}}
	r.Succeed(sending, 5*time.Second, func() error { return nil })
	check.Equal(t, "a stop passes", r.passes(10, 0x047E), true)
	// It may have been sent just before the takeover.
	r.wait(20 * time.Second)
	check.Equal(t, "a change passes at the timeout", r.passes(100, 560), false)
	r.wait(flightMargin)
	check.Equal(t, "a change passes after it", r.passes(100, 560), true)
}

func TestAMergeTakesOnlyWhatLetsLessThroughAndKeepsTheTimeThatWasLeft(t *testing.T) {
	r := newRig(t)
	check.Must(t, r.Disable(t.Context(), lead, "plant.damper"))
	check.Equal(t, "a change passes", r.passes(100, 560), true)
	r.flush()
	kept, err := r.store.State()
	check.Must(t, err)

	// The other member's uptime is far ahead.
	const there = 1000 * time.Hour
	e := new(state.State).NewEntry(holds.Instant{Wall: r.time().Wall, Uptime: holds.Span(there)})
	for _, c := range kept.Charges {
		c.Until = there + time.Minute
		e.Charges = append(e.Charges, c, budgets.Charge{Account: c.Account, Amount: -5 * c.Amount, Until: c.Until})
	}
	state.Put(e, state.Trips, "agent plant", state.Trip{Client: "agent", Device: "plant", Until: holds.Span(there + time.Minute)})
	state.Put(e, state.Grants, "1", state.Grant{ID: "1", Deadline: e.Now.Add(time.Hour)})
	for id := range kept.Tables[state.DisabledPoints] {
		e.Delete(state.DisabledPoints, id)
	}
	e.Record(&audit.Record{Kind: audit.Enable, By: "lead"})
	e.Record(&audit.Record{Kind: audit.Trip, Client: "agent", Device: "plant"})
	check.Must(t, await(t.Context(), r.Merge("a", e.Seal()), check.Patience))

	r.restart()
	check.Equal(t, "the writes charged", r.writesCharged(), 2)
	check.Equal(t, "the trips", len(r.Trips()), 1)
	check.Equal(t, "the grants", len(r.Grants()), 0)
	check.Equal(t, "the disabled points", len(r.Disabled()), 1)
	check.Equal(t, "the records of an enabling", len(r.records(audit.Enable)), 0)
	check.Equal(t, "the note", r.records(audit.Cluster)[0].Reason,
		"the next 1 records were made by member a while it was not active; 1 more are left out, since what they record is not in force")
	r.wait(2 * time.Minute)
	check.Equal(t, "the writes charged later", r.writesCharged(), 1)
	check.Equal(t, "the trips later", len(r.Trips()), 0)
}

func TestAfterAStopIsMergedTheStartThatTheDeviceStillShowsIsANewMove(t *testing.T) {
	heir, other := newRig(t), newRig(t)
	const beltStart, beltStop = 180, 181
	heir.device.Set(ot.Holding, beltStart, 1)
	check.Must(t, heir.Freeze(t.Context(), lead))
	check.Equal(t, "the start passes as unchanged", heir.passes(beltStart, 1), true)

	other.edit("reeflexd.toml", other.device.Addr(), heir.device.Addr())
	other.restart()
	check.Equal(t, "the other's stop passes", other.passes(beltStop, 1), true)
	other.restart()
	kept, err := other.store.State()
	check.Must(t, err)
	var made store.Entry
	for key, row := range kept.Tables[state.Points] {
		made.Changes = append(made.Changes, store.Change{Table: state.Points, Key: key, Value: row})
	}
	heir.Merge("a", made)
	check.Equal(t, "the start passes after the merge", heir.passes(beltStart, 1), false)
}

// inherit makes the rig an heir of its own state.
func (r *rig) inherit(quiet time.Duration) {
	r.flush()
	kept, err := r.store.State()
	check.Must(r.t, err)
	r.crash()
	r.Succeed(kept, quiet, func() error { return nil })
}

func TestASecondHeirWaitsOutWhatTheFirstWasWaitingFor(t *testing.T) {
	for name, c := range map[string]struct {
		first func(*rig)
		left  time.Duration
	}{
		"the first has served":       {func(r *rig) { r.inherit(5 * time.Second) }, 20 * time.Second},
		"it was decided long before": {func(r *rig) { r.inherit(30 * time.Second) }, 10 * time.Second},
		"the first died as it began": {(*rig).crash, 20 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			check.Must(t, r.act(t.Context(), func(e *state.Entry) error {
				state.Put(e, state.Sending, "1", state.Write{Client: "tuner", Device: "plant"})
				return nil
			}))
			c.first(r)
			r.inherit(0)
			check.Equal(t, "a stop passes", r.passes(10, 0x047E), true)
			r.wait(c.left)
			check.Equal(t, "a change passes at the timeout", r.passes(100, 560), false)
			r.wait(flightMargin)
			check.Equal(t, "a change passes after it", r.passes(100, 560), true)
			r.restart()
			flights, err := state.Rows[flight](r.state, state.InFlight)
			check.Must(t, err)
			check.Equal(t, "the writes that are still kept", len(flights), 0)
		})
	}
}

func TestHoldsAndGrantsKeepTheirTimeOnAnHeirWhoseClockIsAhead(t *testing.T) {
	r := newRig(t)
	_, err := r.Grant(t.Context(), lead, audit.TopUp{Client: "agent", Budgets: map[budgets.Dimension]float64{budgets.PhysicalWrites: 1}, Seconds: 60})
	check.Must(t, err)
	check.Equal(t, "a start passes", r.passes(10, 0x047F), false)
	r.flush()
	kept, err := r.store.State()
	check.Must(t, err)
	r.store.Append(store.Entry{Changes: Redated(kept, time.Hour)}, store.Soon)
	r.change(func() { r.now.Wall = r.now.Wall.Add(time.Hour) })
	r.inherit(0)
	r.wait(time.Minute - time.Second)
	check.Equal(t, "the grants just before their end", len(r.Grants()), 1)
	check.Equal(t, "the hold", r.Holds()[0].Status, holds.Pending)
	r.wait(time.Second)
	check.Equal(t, "the grants at their end", len(r.Grants()), 0)
}

func TestARejectionKeepsItsTimeOnAMemberWhoseClockIsAhead(t *testing.T) {
	for name, pass := range map[string]func(*rig, store.Entry){
		"inherited": func(r *rig, made store.Entry) {
			<-r.store.Append(made, store.Required).Done()
			r.inherit(0)
		},
		"merged": func(r *rig, made store.Entry) { r.Merge("a", made) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			e := new(state.State).NewEntry(holds.Instant{Wall: r.time().Wall.Add(-time.Hour), Uptime: r.time().Uptime})
			e.Holds.Raise("1", holds.Question{Client: "tuner", Points: []string{"plant.setpoint"}}, state.Detail{}, time.Minute)
			e.Holds.Reject("1", holds.Answer{By: "lead", At: e.Now.Wall})
			pass(r, e.Seal())
			r.wait(time.Minute - time.Second)
			check.Equal(t, "the rejections just before their end", len(r.state.Rejections("tuner", r.time())), 1)
			r.wait(time.Second)
			check.Equal(t, "the rejections at their end", len(r.state.Rejections("tuner", r.time())), 0)
		})
	}
}
