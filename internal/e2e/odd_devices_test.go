package e2e

import (
	"strings"
	"testing"

	"reeflexd/internal/audit"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

const inverterPack = `format = 1
pack = "oven"
version = "9.0.0"
[modbus]
addressing = "wire"
word_order = "high-first"
[points]
sp = { holding = 0, type = "int16", verb = "set", range = [0, 100], max_travel = { amount = 50, per = "1h" } }
trip = { holding = 1, type = "int16", verb = "set", range = [0, 1000], safety_function = true, write_back = true }
limit = { holding = 2, type = "int32", verb = "set", range = [0, 5000], values = { no_limit = 2147483647 } }
temperature = { holding = 10, type = "int16" }
current = { holding = 10, type = "int16", verb = "set", range = [0, 50], readable = false, current_from = "current_now", max_step = 10 }
current_now = { holding = 11, type = "int16" }
[functions.write_ram]
code = 65
like = 16
`

const badAddress, badFunction = 2, 1

func startInverter(t *testing.T, units string) (*gateway, *modbustest.Device) {
	device := modbustest.NewDevice(t)
	g := newGateway(t, strings.Replace(modbusDevice("oven", device.Addr(), 1), "unit = 1", "unit = "+units, 1)+tuner)
	g.replaceOvenPack(inverterPack)
	g.start()
	return g, device
}

func TestSeveralUnitIDsShareOneMaxTravel(t *testing.T) {
	t.Parallel()
	g, device := startInverter(t, "[100, 0]")
	device.SetHook(func(f modbustest.Frame) modbustest.Action { return modbustest.Action{Ignore: f.Unit != 100} })
	connect(t, "", g.addr("oven"), 100).expect(passed, 0, 30)
	other := connect(t, "", g.addr("oven"), 0)
	other.expect(held, 0, 60)
	other.expect(passed, 0, 50)
	equal(t, "the register", device.Get(ot.Holding, 0), 50)
}

func TestATripLimitIsWrittenBackOnlyAsTheDeviceHasItNow(t *testing.T) {
	t.Parallel()
	g, device := startInverter(t, "1")
	oven := g.oven()
	device.Set(ot.Holding, 1, 900)
	oven.expect(passed, 0, 10, 900)
	// The local panel lowers it by less than a device may round, and the client's copy is stale.
	device.Set(ot.Holding, 1, 899)
	oven.expect(badAddress, 0, 11, 900)
	oven.expect(passed, 0, 11, 899)
}

func TestANamedValueOutsideTheRangeCostsAllOfIt(t *testing.T) {
	t.Parallel()
	g, _ := startInverter(t, "1")
	oven := g.oven()
	oven.expect(badValue, 2, 0x7FFF, 0xFFFE)
	oven.expect(passed, 2, 0x7FFF, 0xFFFF)
	oven.expect(passed, 2, 0x7FFF, 0xFFFF)
	equal(t, "the envelope used", g.used("tuner", "physical_envelope"), 1)
	oven.expect(held, 2, 0, 5000)
	g.cli("holds", "approve", g.onlyHold().ID)
	oven.expect(passed, 2, 0, 5000)
}

func TestARegisterIsJudgedByWhatAWriteSetsAndNotByWhatItShows(t *testing.T) {
	t.Parallel()
	g, device := startInverter(t, "1")
	device.Set(ot.Holding, 10, 45, 20)
	device.SetHook(func(f modbustest.Frame) modbustest.Action {
		if !modbustest.IsWrite(f.PDU) {
			return modbustest.Action{}
		}
		device.Set(ot.Holding, 11, uint16(f.PDU[7]))
		return modbustest.Action{Reply: f.PDU[:5]}
	})
	oven := g.oven()
	oven.expect(held, 10, 45)
	oven.expect(passed, 10, 30)
	oven.expect(passed, 10, 40)
	out, _ := g.try("explain", "--client", "tuner", "oven.temperature", "41")
	contains(t, out, "can only be read")
}

func TestAVendorFunctionLikeAWriteIsHeldToTheRangeAndReplayedAsThePackSays(t *testing.T) {
	t.Parallel()
	g, device := startInverter(t, "1")
	device.SetHook(func(f modbustest.Frame) modbustest.Action {
		if f.PDU[0] == 65 {
			return modbustest.Action{Reply: f.PDU[:5]}
		}
		return modbustest.Action{}
	})
	oven, vendor := g.oven(), func(value uint16) []byte { return append([]byte{65}, modbustest.WriteRegisters(0, value)[1:]...) }
	equal(t, "the exception for 500", oven.send(vendor(500)), badValue)
	equal(t, "the exception for 40", oven.send(vendor(40)), passed)
	equal(t, "the writes at the device", len(device.Writes()), 1)

	g.replaceOvenPack(strings.Replace(inverterPack, "code = 65", "code = 66", 1))
	out, _ := g.try("pack", "replay", g.dir+"/mappings/oven")
	contains(t, out, "allow → deny")
	g.cli("reload")
	equal(t, "the exception once it is not mapped", oven.send(vendor(41)), badFunction)
}

func TestAnOddEchoReachesTheClientAndIsRecordedAsUnknown(t *testing.T) {
	t.Parallel()
	g, device := startOven(t, "")
	device.SetHook(func(f modbustest.Frame) modbustest.Action {
		return modbustest.Action{Encode: func(reply modbustest.Frame) []byte {
			if reply.Unit = 255; reply.PDU[0] == 3 {
				reply.PDU = append(reply.PDU, 0x5F)
			} else if reply.PDU[0] == 16 {
				reply.PDU = []byte{16, 0, 0, 0, 1}
			}
			return reply.Bytes()
		}}
	})
	g.oven().expect(passed, tempSP, 210)
	g.stop()
	contains(t, g.records(audit.Decision)[0].Sentence(), "from 20 to 21")
	outcome := g.records(audit.Outcome)[0]
	equal(t, "the outcome", outcome.Outcome, ot.Unanswered)
	contains(t, outcome.Reason, "10 00 00 00 01")
}
