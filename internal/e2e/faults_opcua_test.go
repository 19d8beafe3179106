package e2e

import (
	"net"
	"os"
	"testing"

	"github.com/gopcua/opcua/ua"

	ut "reeflexd/ot/opcua/opcuatest"
	"reeflexd/store"
)

func TestAnOPCUADeviceIsReadAndStoppedWithoutItsPackOrTheStore(t *testing.T) {
	t.Parallel()
	for _, lost := range []string{"mappings/line/pack.toml", "state/" + store.FileName} {
		g, device := startLine(t, linePoints, opcuaTuner(t))
		g.stop()
		g.put(lost, "")
		g.start()
		g.awaitDevices()
		c := g.line()
		answered(t, "Good", c.Status(ut.Read("Temp")))
		equal(t, "that a change is refused", c.Write(ut.Item("Temp", 55.0))[0] != ua.StatusOK, true)
		answered(t, "Good", c.Write(ut.Item("Mode", int32(0)))...)
		answered(t, "Good", c.Call(ut.Node("Line"), ut.Node("Stop")))
		equal(t, "the temperature", device.Get("Temp"), any(50.0))
		equal(t, "the mode", device.Get("Mode"), any(int32(0)))
		equal(t, "the calls at the device", len(ut.Received[*ua.CallRequest](device)), 1)
	}
}

func TestAnOPCUADeviceWhosePasswordIsMissingIsNotTriedWithout(t *testing.T) {
	t.Parallel()
	g, device := newTrustingLine(t, linePoints, opcuaTuner(t))
	must(t, os.Remove(g.path("line.password")))
	g.start()
	g.await("no session with the device")
	contains(t, g.cli("status"), "line is not connected to", "line.password cannot be read")
	equal(t, "the connections to the device", device.Dials(), 0)
}

func TestASpoiledOPCUAKeyIsLeftAsItIsAndCostsNoModbusDevice(t *testing.T) {
	t.Parallel()
	g, _ := startOven(t, "")
	g.stop()
	g.put("reeflexd.toml", g.text("reeflexd.toml")+opcuaDevice(ut.NewDevice(t, ut.Encrypted).URL()))
	g.put("line.password", ut.Password)
	g.put("mappings/line/pack.toml", linePack(ut.Namespace, linePoints))
	must(t, g.pki().Install(ut.Identity("gateway", 2048)))
	g.put("state/pki/own.key", "spoiled")
	g.start()
	contains(t, g.cli("status"), "temporary certificate", "own.key")
	g.oven().expect(passed, tempSP, 210)
	equal(t, "the key", g.text("state/pki/own.key"), "spoiled")
}

func TestAnOPCUAPortIsBoundOnceItIsFree(t *testing.T) {
	t.Parallel()
	other, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer other.Close()
	g, _ := newTrustingLine(t, linePoints, opcuaTuner(t))
	g.replace("reeflexd.toml", "127.0.0.1:0", other.Addr().String())
	g.start()
	g.awaitDevices()
	contains(t, g.cli("status"), "clients cannot connect to line")
	must(t, other.Close())
	eventually(t, "the fault has ended", func() bool { return len(g.status().Faults) == 0 })
	answered(t, "Good", g.line().Write(ut.Item("Temp", 55.0))...)
}
