package gate

import (
	"context"
	"fmt"
	"testing"
	"time"

	"reeflexd/decide"
	"reeflexd/internal/check"
	"reeflexd/internal/gate/history"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

var (
	beltStart = modbustest.WriteRegister(180, 1)
	beltStop  = modbustest.WriteRegister(181, 1)
)

func beltRig(t *testing.T) *rig {
	r := newRig(t)
	r.edit("reeflexd.toml", `standing = ["plant.drive"]`, `standing = ["plant.belt_start", "plant.run"]`)
	r.restart()
	return r
}

// holdReads keeps each read at the device until the test lets them go.
func (r *rig) holdReads() (release func()) {
	held, release := context.WithCancel(r.t.Context())
	r.device.SetHook(func(f modbustest.Frame) modbustest.Action {
		if !modbustest.IsWrite(f.PDU) {
			<-held.Done()
		}
		return modbustest.Action{}
	})
	return release
}

func TestAStopCancelsAStartInAnotherRegisterAndItsChargeIsGivenBack(t *testing.T) {
	t.Parallel()
	r := beltRig(t)
	stalled, resume := r.stallDisk()
	started := r.sendAside("bulk", beltStart)
	<-stalled
	check.Equal(t, "the exception to the stop", r.send("scada", beltStop), 0)
	check.Equal(t, "the exception to the start", <-started, 4)
	resume()
	r.expectWrites(beltStop)
	check.Eventually(t, "the charge is given back", func() bool { return r.writesUsed("bulk") == 0 })
	r.crash()
	check.Equal(t, "the writes charged after a restart", r.writesUsed("bulk"), 0)
}

func TestACyclicStopWaitsForAStartElsewhereAndLandsAfterIt(t *testing.T) {
	t.Parallel()
	r := beltRig(t)
	for range 1 + history.IdleRepeats {
		check.Equal(t, "the exception to the stop", r.send("scada", stop), 0)
	}
	stalled, resume := r.stallDisk()
	started := r.sendAside("bulk", beltStart)
	<-stalled
	stopped := r.sendAside("scada", stop)
	r.awaitLine(2)
	resume()
	check.Equal(t, "the exception to the start", <-started, 0)
	check.Equal(t, "the exception to the stop", <-stopped, 0)
	r.expectWrites(stop, stop, stop, beltStart, stop)
}

func TestACyclicStopWaitsForOnlyHalfOfItsTime(t *testing.T) {
	t.Parallel()
	r := beltRig(t)
	r.edit("reeflexd.toml", `timeout = "20s"`, `timeout = "3s"`)
	r.restart()
	for range 1 + history.IdleRepeats {
		r.send("scada", stop)
	}
	start := r.enter(t.Context(), &ot.Request{
		Client: ot.Client{Name: "bulk"}, Device: "plant", Writes: []ot.Write{{Address: ot.Address{Area: ot.Holding, Index: 180}, Value: ot.Word(1)}},
	}, nil, nil)
	defer r.leaveLine(start)
	check.Equal(t, "the exception to the stop", r.send("scada", stop), 0)
	check.Equal(t, "the start can be sent", start.claim(), false)
}

func TestNoStopCancelsASafeValue(t *testing.T) {
	t.Parallel()
	r := beltRig(t)
	r.device.Set(ot.Holding, 0, 1)
	release := r.holdReads()
	inWord, inCoil := modbustest.WriteRegister(0, 0), modbustest.WriteCoil(0, false)
	first := r.sendAside("scada", inWord)
	r.awaitLine(1)
	second := r.sendAside("agent", inCoil)
	r.awaitLine(2)
	release()
	check.Equal(t, "the exceptions", [2]byte{<-first, <-second}, [2]byte{})
	r.expectWrites(inWord, inCoil)
}

func TestThirtyHeartbeatsEveryTenthOfASecondAllPass(t *testing.T) {
	t.Parallel()
	const beats = 30
	r, points := newRig(t), ""
	for i := range beats {
		points += fmt.Sprintf("[points.beat%d]\nholding = %d\ntype = \"uint16\"\nheartbeat = true\n", i, 1000+i)
	}
	r.edit("packs/plant/pack.toml", "[functions.download]", points+"[functions.download]")
	r.restart()
	client := r.connect("tuner")
	for cycle := range uint16(20) {
		for i := range uint16(beats) {
			reply, err := client.Do(1, modbustest.WriteRegister(1000+i, cycle))
			check.Must(t, err)
			check.Equal(t, "the exception", modbustest.Exception(reply), 0)
		}
		r.wait(100 * time.Millisecond)
	}
}

func TestARecipeOutlivesItsCallerOnceItHasWritten(t *testing.T) {
	t.Parallel()
	for leavesAt, steps := range map[int]string{0: "failed not_run not_run", 1: "ran ran ran"} {
		r := recipeRig(t)
		ctx, leave := context.WithCancel(t.Context())
		call := RecipeCall{
			Client: ot.Client{Name: "tuner"}, Device: "plant", Recipe: "fire",
			Arguments: map[string]ot.Value{"level": ot.Real(ot.Float64, 20)}, OnStep: at(leavesAt, leave),
		}
		expectRun(t, RunRecipe(ctx, r.Gate, call, r.relay.Target("plant", call.Client)), decide.DefaultAllow, steps)
		check.Equal(t, "the writes that the device got", len(r.device.Writes()), 2*leavesAt)
	}
}

func TestAStepWaitsUntilTheDeviceShowsWhatItsInterlockRestsOn(t *testing.T) {
	t.Parallel()
	r := recipeRig(t)
	r.playDevice([]string{"reads", "lag"})
	run := r.cook("tuner", "fire", "level", 20, at(2, func() {
		reads := r.device.Requests()
		go func() {
			for r.device.Requests() < reads+2 {
				time.Sleep(time.Millisecond)
			}
			r.device.SetHook(nil)
		}()
	}))
	expectRun(t, run, decide.DefaultAllow, "ran ran ran")
}
