//go:build interop

package e2e

import (
	"net"
	"testing"

	"reeflexd/ot/modbus/modbustest"
)

func TestModbusWritesAreDecidedUpToTheirLimitsAndNoFurther(t *testing.T) {
	const unmapped, from = 2, 1000
	g, device := startCappedOven(t, "")
	m, cells := g.oven(), make([]uint16, 1969)
	equal(t, "1968 bits", m.send(modbustest.WriteCoils(from, cells[:1968]...)), unmapped)
	equal(t, "1969 bits", m.send(modbustest.WriteCoils(from, cells...)), badValue)
	equal(t, "123 registers", m.send(modbustest.WriteRegisters(from, cells[:123]...)), unmapped)
	equal(t, "121 registers and a read", m.send(modbustest.ReadWrite(0, 1, from, cells[:121]...)), unmapped)
	for _, pdu := range [][]byte{modbustest.WriteRegisters(from, cells[:124]...), modbustest.ReadWrite(0, 1, from, cells[:122]...)} {
		m := g.oven()
		must(t, m.Send(1, pdu))
		equal(t, "hung up after one register more", m.hungUp(), true)
	}
	equal(t, "the writes at the device", len(device.Writes()), 0)
}

func TestTLSHandshakesBeyondTheLimitLeaveRoomForAClient(t *testing.T) {
	config := modbusDevice("oven", modbustest.NewDevice(t).Addr(), 1) + "cert = 'gateway.pem'\nkey = 'gateway.key'\n" + tuner + "certificate = 'tuner.pem'\n"
	g := newGateway(t, config).withCertificates()
	g.capped = true
	g.start()
	t.Cleanup(g.logPeak)
	g.awaitDevices()
	address, idle := g.addr("oven"), g.descriptors()
	for range 1000 {
		stalled, err := net.Dial("tcp", address)
		must(t, err)
		defer stalled.Close()
	}
	equal(t, "the exception", g.writeAs("tuner", "920"), "3")
	equal(t, "whether at most 128 are left", g.descriptors() <= idle+128+2, true)
}
