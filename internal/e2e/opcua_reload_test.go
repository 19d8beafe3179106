package e2e

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gopcua/opcua/ua"

	"reeflexd/budgets"
	ut "reeflexd/ot/opcua/opcuatest"
)

const linePackFile = "mappings/line/pack.toml"

func zonesAt(indexes string, values ...int16) *ua.WriteValue {
	item := ut.Item("Zones", values)
	item.IndexRange = indexes
	return item
}

func TestReloadingUnderOPCUALoadKeepsSessionsAndLosesNoWrite(t *testing.T) {
	t.Parallel()
	const reloads, mostWrites = 6, 5000
	g, device := startLine(t, linePoints, opcuaTuner(t)+tireless)
	writer, probe := g.line(), g.line()
	dials := device.Dials()
	var done atomic.Bool
	var load sync.WaitGroup
	written := 0
	load.Go(func() {
		for ; !done.Load() && written < mostWrites; written++ {
			if got := writer.Write(ut.Item("Temp", float64(51+written%2))); got[0] != ua.StatusOK {
				t.Errorf("got %v", got)
				return
			}
		}
	})
	for i := range reloads {
		limits := []string{"[0, 100]", "[0, 40]"}
		g.replace(linePackFile, limits[i%2], limits[1-i%2])
		contains(t, g.cli("reload"), "zones: upper limit")
		want := []string{"BadOutOfRange", "Good"}[i%2]
		answered(t, want, probe.Write(ut.Item("Zones", []int16{10, 20, int16(50 + i)}))...)
	}
	done.Store(true)
	load.Wait()
	equal(t, "the writes at the device", len(ut.Received[*ua.WriteRequest](device)), written+reloads/2)
	equal(t, "the writes charged", g.used("tuner", budgets.PhysicalWrites), float64(written+reloads/2))
	equal(t, "the connections to the device", device.Dials(), dials)
}

func TestNoIndexRangeLeadsRoundADisabledNode(t *testing.T) {
	t.Parallel()
	g, device := startLine(t, linePoints, opcuaTuner(t))
	c := g.line()
	for _, point := range []string{"zones", "dose", "mode"} {
		g.cli("point", "disable", "line."+point)
	}
	answered(t, "BadRequestNotAllowed", c.Write(ut.Item("Zones", []int16{11, 20, 30}))...)
	answered(t, "BadRequestNotAllowed", c.Call(ut.Node("Line"), ut.Node("Dose"), 2.0))
	equal(t, "the writes at the device", len(ut.Received[*ua.WriteRequest](device)), 0)
	answered(t, "Good", c.Write(ut.Item("Mode", int32(0)))...)

	g.replace(linePackFile, `zones = { node = "`, `far = { index_range = "2", type = "int16", verb = "set", range = [0, 100], node = "nsu=`+ut.Namespace+`;s=Zones" }
near = { index_range = "0:1", node = "`)
	g.replace(linePackFile, "length = 3, ", "")
	g.cli("reload")
	answered(t, "BadRequestNotAllowed", c.Write(zonesAt("0:1", 11, 21))...)
	contains(t, g.cli("point", "enable", "line.far"), "line.far", "line.near")

	g.cli("point", "disable", "line.near")
	g.replace("reeflexd.toml", `pack = "line"`, "pack = \"line\"\nmode = \"observe\"")
	g.cli("reload")
	before := len(ut.Received[*ua.WriteRequest](device))
	for _, item := range []*ua.WriteValue{zonesAt("", 1, 2, 3), zonesAt("1", 2), zonesAt("01:2", 2, 3), zonesAt("2,0", 3)} {
		answered(t, "BadRequestNotAllowed", c.Write(item)...)
	}
	c.Write(zonesAt("2", 3))
	equal(t, "the writes at the device", len(ut.Received[*ua.WriteRequest](device)), before+1)
}

func TestGoingFromObserveToEnforceEndsTheOPCUASessionOfAStranger(t *testing.T) {
	t.Parallel()
	g, _ := startLine(t, linePoints, "anonymous = true\nmode = \"observe\"\n"+opcuaTuner(t))
	stranger, err := g.dialLine()
	must(t, err)
	answered(t, "Good Good", stranger.Create(), stranger.Activate(&ua.AnonymousIdentityToken{PolicyID: "anonymous"}, nil))
	known := g.line()
	answered(t, "Good", stranger.Write(ut.Item("Temp", 99.0))...)

	g.replace("reeflexd.toml", "observe", "enforce")
	g.cli("reload")
	answered(t, "BadSessionIDInvalid", stranger.Status(ut.Read("Temp")))
	answered(t, "BadOutOfRange", known.Write(ut.Item("Temp", 98.0))...)

	g.put("line.password", "another\n")
	contains(t, g.cli("reload"), "the file that devices.line.upstream_password_file names has changed")
}
