package gate

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/record"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

// order writes pairs of a point and a value as a person types it.
func (r *rig) inUnits(client, stated string, pairs ...string) Receipt {
	o := price.InUnits{Client: ot.Client{Name: client}, Device: "plant", Values: map[string]ot.Value{}, Stated: stated}
	for i := 0; i < len(pairs); i += 2 {
		o.Values[pairs[i]] = ot.Text(pairs[i+1])
	}
	return r.WritePoints(r.t.Context(), o, r.relay.Target("plant", o.Client))
}

func (r *rig) readings(names ...string) Readings {
	readings, err := r.ReadPoints(r.t.Context(), ot.Client{Name: "tuner"}, "plant", names, r.relay.Reader("plant"))
	check.Must(r.t, err)
	return readings
}

func (r *rig) sentFrames() string { return fmt.Sprintf("%x", r.device.Writes()) }

func TestAWriteInUnitsIsOneFrameAndIsReadBack(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	receipt := r.inUnits("tuner", "", "temp_sp", "56.5")
	check.Equal(t, "the outcome", receipt.Outcome, ot.Acknowledged)
	check.Equal(t, "the value read back", receipt.ReadBack[0].Value.String(), "56.5")
	check.Equal(t, "the decision's id", receipt.DecisionID, r.records(audit.Decision)[0].DecisionID)
	r.inUnits("tuner", "", "fan", "3", "temp_sp", "57")
	r.device.Set(ot.Holding, 0, 0xF005)
	r.inUnits("tuner", "", "lamp", "on")
	r.inUnits("tuner", "", "run", "stopped", "lamp", "off")
	check.Equal(t, "the frames", r.sentFrames(), "[0600640235 100064000204023a0003 060000f007 060000f004]")
}

func TestAWriteInUnitsThatCannotBeSentAsItIsIsRefusedAndRecorded(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for i, c := range []struct {
		pairs []string
		rule  decide.Rule
		words string
	}{
		{[]string{"temp_sp", "55.55"}, price.RuleBadValue, "in steps of 0.1"},
		{[]string{"temp_sp_float", "55.123456789"}, price.RuleBadValue, "the nearest float32 is 55.123455"},
		{[]string{"fan", "true"}, price.RuleBadValue, "true or false"},
		{[]string{"limit", "50.5"}, price.RuleBadValue, "in steps of 1"},
		{[]string{"temp_sp", "56", "damper", "3"}, decide.Rule(ot.NotLetThrough), "write them separately, or use a recipe"},
		{[]string{"download", "1"}, decide.Rule(ot.NotLetThrough), "vendor function"},
		{[]string{"nothing", "1"}, price.RuleUnmapped, "has no point"},
		{[]string{"working_sp", "1"}, decide.IrreversibleSystemic, "read only"},
		{[]string{"temp_sp", "95"}, decide.OutsideOperatingEnvelope, "safe range"},
	} {
		receipt := r.inUnits("tuner", "because", c.pairs...)
		record := r.records(audit.Decision)[i]
		if receipt.Decision != decide.Deny || receipt.Rule != c.rule || !strings.Contains(receipt.Reason, c.words) ||
			record.DecisionID != receipt.DecisionID || record.Stated != "because" {
			t.Errorf("%v gave %+v", c.pairs, receipt)
		}
	}
	check.Equal(t, "the frames", r.sentFrames(), "[]")
}

func TestAWriteInUnitsIsEncodedByTheScaleFactorThatItIsJudgedBy(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.device.Set(ot.Holding, 120, 5000, 0xFFFE)
	r.device.SetHook(func(modbustest.Frame) modbustest.Action {
		r.device.Set(ot.Holding, 120, 500, 0xFFFF)
		return modbustest.Action{}
	})
	receipt := r.inUnits("tuner", "", "limit", "50.5")
	check.Equal(t, "the reason", receipt.Reason, "plant.limit from 50 to 50.5 %")
	check.Equal(t, "the frames", r.sentFrames(), "[06007801f9]")

	r.device.SetHook(func(modbustest.Frame) modbustest.Action { return modbustest.Action{} })
	r.device.Set(ot.Holding, 121, 0x8000)
	check.Equal(t, "the rule with no scale factor", r.inUnits("tuner", "", "limit", "50").Rule, price.RuleUnreadable)
	check.Equal(t, "the rule of a stop with no scale factor", r.inUnits("tuner", "", "limit", "0").Rule, price.RuleSafeValue)
}

func TestAnApprovalBindsNeitherTheStatedReasonNorTheDoor(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	held := r.inUnits("tuner", "approved by \"lead\"\n", "run", "running")
	h, err := r.Hold(held.HoldID)
	check.Must(t, err)
	if want := `(tuner's own words, unchecked: "approved by \"lead\"\n")`; !strings.HasSuffix(record.Sentence(&h), want) {
		t.Errorf("an operator sees %s", record.Sentence(&h))
	}
	check.Equal(t, "the hold with another reason", r.inUnits("tuner", "please", "run", "running").HoldID, held.HoldID)
	_, err = r.Resolve(t.Context(), lead, held.HoldID, Approve)
	check.Must(t, err)
	check.Equal(t, "the exception over Modbus", r.send("tuner", []byte{6, 0, 0, 0, 1}), 0)
}

func TestTheVerdictOnAWriteInUnitsBindsWhereTheDeviceOnlyObserves(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.edit("reeflexd.toml", `"enforce"`, `"observe"`)
	r.restart()
	check.Equal(t, "a reader's rule", r.inUnits("historian", "", "temp_sp", "56").Rule, price.RuleNotPermitted)
	check.Equal(t, "a mode's rule", r.inUnits("tuner", "", "run", "running").Rule, price.RuleObserving)
	check.Equal(t, "a small step's outcome", r.inUnits("tuner", "", "temp_sp", "56").Outcome, ot.Acknowledged)
	check.Equal(t, "the frames", r.sentFrames(), "[0600640230]")
}

func TestAReadIsRepeatedAfterAReconnectAndBothAnswerAndRecordSaySo(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.readings("temp_sp")
	var dropped atomic.Bool
	r.device.SetHook(func(modbustest.Frame) modbustest.Action { return modbustest.Action{Hangup: !dropped.Swap(true)} })
	receipt := r.inUnits("tuner", "", "temp_sp", "56")
	check.Equal(t, "the first repair", receipt.Repairs[0], ot.Reconnected)
	check.Equal(t, "the record's repairs", fmt.Sprint(r.records(audit.Decision)[0].Repairs), fmt.Sprint(receipt.Repairs))
	dropped.Store(false)
	check.Equal(t, "a read's repairs", fmt.Sprint(r.readings("temp_sp").Repairs), fmt.Sprint(r.records(audit.Repair)[0].Repairs))
	check.Equal(t, "the frames", r.sentFrames(), "[0600640230]")
}

func TestReadingsSayHowFarTheyCanBeReliedOn(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.device.Set(ot.Holding, 121, 0x8000)
	spell := func(names ...string) (text string) {
		for _, p := range r.readings(names...).Points {
			text += fmt.Sprintf("%s %s %s; ", p.Value, p.Name, p.Quality)
		}
		return text
	}
	check.Equal(t, "the readings", spell("temp_sp", "drive", "limit", "export"), "55  good; 1150 stopped good; unknown  bad; unknown  write_only; ")
	r.device.Close()
	check.Equal(t, "the readings of a device that is down", spell("temp_sp", "fan"), "55  stale; unknown  unavailable; ")
}
