package e2e

import (
	"fmt"
	"reeflexd/ot/modbus/modbustest"
)

// ample has budgets that never run out, and that each write must be read for.
const ample = `
writes_per_second = "unlimited"
budgets = { physical_writes = 1e12, physical_envelope = 1e12 }
`

// benchPack has setpoints in the holding registers from 0 on.
func benchPack(points int) string {
	pack := []byte("format = 1\npack = \"oven\"\nversion = \"1.0.0\"\n[modbus]\naddressing = \"wire\"\nword_order = \"high-first\"\n")
	for i := range points {
		pack = fmt.Appendf(pack, "[points.sp%d]\nholding = %[1]d\ntype = \"int16\"\nscale = 0.1\nunit = \"degC\"\nverb = \"set\"\nrange = [20.0, 90.0]\n", i)
	}
	return string(pack)
}

// changing writes a block whose every value differs from the last time.
func changing(first uint16, points int) func() []byte {
	values, n := make([]uint16, points), uint16(0)
	return func() []byte {
		n++
		for i := range values {
			values[i] = 300 + n%500
		}
		return modbustest.WriteRegisters(first, values...)
	}
}

func (m master) repeats(name string, pdu func() []byte) *trial {
	return &trial{name: name, do: func() {
		if code := m.send(pdu()); code != passed {
			m.t.Fatalf("%s: exception %d", name, code)
		}
	}}
}
