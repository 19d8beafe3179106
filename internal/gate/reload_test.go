package gate

import (
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/price"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

const plantPack = "packs/plant/pack.toml"

func (r *rig) playControl(command string, args []string) string {
	switch args = append(args, "lead"); command {
	case "reload":
		return outcomeOf(<-r.reloadAside())
	case "disable":
		return outcomeOf(r.Disable(r.t.Context(), Act{Person: args[1]}, args[0]))
	case "enable":
		_, err := r.Enable(r.t.Context(), Act{Person: args[1]}, args[0])
		return outcomeOf(err)
	}
	var names []string
	for _, d := range r.Disabled() {
		names = append(names, d.Point+map[bool]string{false: "(unmapped)"}[d.Mapped])
	}
	return strings.Join(names, " ")
}

func (r *rig) reloadAside() <-chan error {
	next, err := config.Load(filepath.Join(r.dir, "reeflexd.toml"))
	check.Must(r.t, err)
	check.Must(r.t, r.Config().CheckReload(next))
	done := make(chan error, 1)
	go func() {
		_, err := r.Reload(next, "test")
		done <- err
	}()
	return done
}

// swap starts a reload, and returns once new requests get the new configuration.
func (r *rig) swap() <-chan error {
	before := r.Config()
	done := r.reloadAside()
	check.Eventually(r.t, "the configuration is swapped", func() bool { return r.Config() != before })
	return done
}

// stallReads keeps the device from answering reads. Its channel is closed once it has one.
func (r *rig) stallReads() (stalled <-chan struct{}, resume func()) {
	entered, release := make(chan struct{}), make(chan struct{})
	enter := sync.OnceFunc(func() { close(entered) })
	resume = sync.OnceFunc(func() { close(release) })
	r.t.Cleanup(resume)
	r.device.SetHook(func(f modbustest.Frame) modbustest.Action {
		if !modbustest.IsWrite(f.PDU) {
			enter()
			<-release
		}
		return modbustest.Action{}
	})
	return entered, resume
}

func TestAReloadWaitsForARequestThatHasEnteredAndLeavesItItsOwnPack(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	old := r.Config().Devices["plant"].Pack.Digest
	stalled, resume := r.stallReads()
	answer := r.sendAside("tuner", nudge)
	<-stalled
	r.edit(plantPack, "[20.0, 90.0]", "[20.0, 55.0]")
	reloaded := r.swap()
	r.flush()
	select {
	case err := <-reloaded:
		t.Fatalf("the reload returned %v before a request that the new pack forbids was over", err)
	default:
	}
	resume()
	check.Must(t, <-reloaded)
	r.expectWrites(nudge)
	check.Equal(t, "the exception", <-answer, 0)
	check.Equal(t, "the decision's mapping", r.records(audit.Decision)[0].Mapping, old)
	check.Equal(t, "the exception afterwards", r.send("tuner", nudge), 3)
}

func TestARequestThatAReloadOvertakesRaisesAHoldOnlyIfThatCanMatch(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		file, old, new string
		holds          int
	}{
		{plantPack, "1.0.0", "1.0.1", 0},
		{"reeflexd.toml", `"plant.drive", "plant.run"`, `"plant.run"`, 0},
		{"reeflexd.toml", `"enforce"`, `"observe"`, 0},
		{"reeflexd.toml", `"1h"`, `"2h"`, 1},
	} {
		r := newRig(t)
		stalled, resume := r.stallReads()
		answer := r.sendAside("agent", start)
		<-stalled
		r.edit(c.file, c.old, c.new)
		reloaded := r.swap()
		resume()
		check.Must(t, <-reloaded)
		check.Equal(t, "the exception", <-answer, 6)
		check.Equal(t, "the number of holds after "+c.new, len(r.Holds()), c.holds)
	}
}

func TestAStopCancelsAStartFromBeforeAReloadThatMadeTheirAddressesAliases(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	stalled, resume := r.stallReads()
	started := r.sendAside("scada", start)
	<-stalled
	r.edit(plantPack, "[points.drive]\nholding = 10", "[points.old]\nsame_as = \"drive\"\nholding = 10\ntype = \"uint16\"\n[points.drive]\nholding = 20")
	reloaded := r.swap()
	newStop := modbustest.WriteRegister(20, 0x047E)
	stopped := r.sendAside("scada", newStop)
	check.Equal(t, "the start's exception", <-started, 4)
	resume()
	check.Equal(t, "the stop's exception", <-stopped, 0)
	check.Must(t, <-reloaded)
	r.expectWrites(newStop)
}

func TestAWriteThatLandsAfterAReloadIsRememberedUnderTheNewPack(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	keepalive := modbustest.WriteRegister(130, 50)
	stalled, resume := r.stallDisk()
	answer := r.sendAside("tuner", keepalive)
	<-stalled
	r.edit(plantPack, "1.0.0", "1.0.1")
	reloaded := r.swap()
	resume()
	if err := <-reloaded; !InForce(err) {
		t.Fatal(err)
	}
	check.Equal(t, "the exception", <-answer, 0)
	r.send("tuner", keepalive)
	check.Equal(t, "the rule", r.lastResult().Rule, string(price.RuleUnchanged))
}

func TestDisablingCancelsTheUnsentWritesOfThatPointAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	stalled, resume := r.stallDisk()
	other := modbustest.WriteRegister(111, 5)
	doomed := r.sendAside("tuner", nudge)
	<-stalled
	spared := r.sendAside("bulk", other)
	check.Eventually(t, "both are charged", func() bool { return r.writesUsed("bulk") == 1 })
	disabled := make(chan error, 1)
	go func() { disabled <- r.Disable(t.Context(), lead, "plant.temp_sp_float") }()
	check.Equal(t, "the exception", <-doomed, 4)
	resume()
	check.Equal(t, "the other's exception", <-spared, 0)
	if err := <-disabled; !InForce(err) {
		t.Fatal(err)
	}
	r.expectWrites(other)
	check.Equal(t, "the register", r.device.Get(ot.Holding, 100), 550)
}

func TestWritesInUnitsAreScaledWhileReloadsLookAtThem(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	cfg, done := r.Config(), make(chan struct{})
	go func() {
		defer close(done)
		for i := range 200 {
			if receipt := r.inUnits("bulk", "", "limit", strconv.Itoa(50+i%2)); !receipt.Done() {
				t.Error(receipt.Reason)
			}
		}
	}()
	for {
		select {
		case <-done:
			return
		default:
			r.mu.Lock()
			for _, place := range r.underWay() {
				footprintUnder(place.Owner.Plan, cfg)
			}
			r.mu.Unlock()
			time.Sleep(50 * time.Microsecond)
		}
	}
}
