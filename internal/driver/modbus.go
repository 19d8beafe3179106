package driver

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"reeflexd/internal/tomlfile"
	"reeflexd/mapping"
	"reeflexd/ot"
	"reeflexd/ot/modbus"
)

const maxInflight = 256

var modbusDriver = &Driver{
	Protocol: "modbus", Title: "Modbus", Addresses: "Modbus addresses",
	Fits: func(pack *mapping.Pack) bool { return !pack.Nodes },
	Keys: append([]string{
		"unit", "upstream_unit", "base", "connect_delay", "request_gap", "max_inflight", "share_reads", "read_with", "write_with", "cert", "key",
	}, transportKeys...),
	Timeout:    time.Second,
	read:       readModbus,
	readListen: readModbusListen,
	HasUnits:   true,
	AnyCell:    ot.Span{Address: ot.Address{Area: ot.Holding}, Cells: 1},
	Example:    Example{Schemes: []string{"tcp", "tls", "rtu+tcp", "rtu"}, Listen: "127.0.0.1:5502", Keys: modbusExample},
	WritesOf:   func(raw []byte, pack *mapping.Pack) []ot.Write { return modbus.WritesOf(raw, pack.Like) },
	Start:      startModbus,
}

// Modbus has the settings that only a Modbus device has.
type Modbus struct {
	modbus.Device
	common *Connection
	// scheme is how its upstream starts.
	scheme string
}

func readModbus(c *Connection, t tomlfile.Table) Settings {
	m := &Modbus{common: c}
	c.ConnectDelay, _ = t.Get("connect_delay").Duration(0, maxWait)
	m.MaxInflight = tomlfile.Or(1)(t.Get("max_inflight").Int(1, maxInflight))
	m.ShareReads, _ = t.Get("share_reads").Bool()
	m.readTransport(t)
	m.readListener(t)
	m.readUnits(t)

	gap := t.Get("request_gap")
	if m.RequestGap, _ = gap.Duration(0, maxWait); m.RequestGap >= c.Timeout {
		gap.Problemf("shorten it, or raise timeout", "a write waits one gap after its read, so with a timeout of %s none could pass", c.Timeout)
	}
	function := tomlfile.Or(3)(t.Get("read_with").Int(0, math.MaxUint8))
	if m.ReadWith = uint8(function); function != 3 && function != 23 {
		t.Get("read_with").Problemf("write 3, or 23 for a device that has no function 3", "function %d does not read holding registers", function)
	}
	function = tomlfile.Or(6)(t.Get("write_with").Int(0, math.MaxUint8))
	if m.WriteWith = uint8(function); function != 6 && function != 16 && function != 23 {
		t.Get("write_with").Problemf("write 6, or 16 for a device that has no function 6, or 23", "function %d does not write a holding register", function)
	}
	return m
}

func (m *Modbus) readUnits(t tomlfile.Table) {
	field := t.Get("unit").Required("add the unit id that clients send, as in unit = 1")
	items := []tomlfile.Field{field}
	if field.IsList() {
		var listed bool
		if items, listed = field.List(math.MaxUint8 + 1); listed && len(items) == 0 {
			field.Problemf("list the unit ids that clients send, as in unit = [100, 0]", "has no unit id")
		}
	}
	var units []uint8
	for _, item := range items {
		switch unit, ok := item.Int(0, math.MaxUint8); {
		case !ok:
		case slices.Contains(units, uint8(unit)):
			item.Problemf("list each unit id once", "%d is listed twice", unit)
		case unit == 0 && m.ListenSerial != nil:
			item.Problemf("use the device's address on the line, from 1 to 247; it gets broadcasts anyway", "unit 0 is a broadcast on a serial line, and must not be answered")
		default:
			units = append(units, uint8(unit))
		}
	}
	unit, ok := 0, len(units) > 0
	if ok {
		m.common.Unit, m.common.MoreUnits, unit = units[0], units[1:], int(units[0])
	}
	if own := t.Get("upstream_unit"); own.Present() {
		field = own
		unit, ok = own.Int(0, math.MaxUint8)
	}
	if m.common.UpstreamUnit = uint8(unit); ok && unit == 0 && m.RTU {
		field.Problemf("set upstream_unit to the device's address on the line, from 1 to 247",
			"unit 0 is a broadcast on a serial line: every device would carry out a write, and none would answer")
	}
}

func modbusExample(scheme string, unit int) string {
	keys := fmt.Sprintf("# The unit id that clients send, and the device gets.\nunit = %d", unit)
	if scheme == "rtu" {
		keys += "\n# baud = 19200\n# parity = \"even\"    # or \"odd\", \"none\""
	}
	return keys
}

// device adds what every protocol has.
func (m *Modbus) device() modbus.Device {
	d, c := m.Device, m.common
	d.Name, d.Listen, d.Upstream = c.Name, cmp.Or(c.ListenPort, c.Listen.String()), cmp.Or(c.Port, c.Upstream.String())
	d.Unit, d.MoreUnits, d.UpstreamUnit = c.Unit, c.MoreUnits, c.UpstreamUnit
	d.Timeout, d.ConnectDelay, d.NoUpstream = c.Timeout, c.ConnectDelay, c.NoUpstream
	return d
}

func startModbus(host *Host, served []Served) (Relay, error) {
	var devices []modbus.Device
	owed := readOwed(host)
	for _, s := range served {
		d := s.Settings.(*Modbus).device()
		d.Listener, d.ReportPort, d.Guard, d.Poll = s.Listener, s.ReportPort, s.Guard, s.Poll
		d.Owed = owed
		d.Like = func(function uint8) uint8 { return s.Pack().Like(function) }
		d.Mapped = func(cell ot.Address) bool { return s.Pack().Readable(cell) }
		if s.ListenTLS != nil {
			d.ListenTLS = &modbus.ListenTLS{Certificate: *s.ListenTLS, Identify: host.Gate.IdentifyHolder}
		}
		devices = append(devices, d)
	}
	relay, err := modbus.Start(devices, host.Gate, host.Log)
	if err != nil {
		return nil, err
	}
	return modbusRelay{relay, host}, nil
}

func (m *Modbus) Dial(ctx context.Context, _ Gateway) (ot.Reader, func(), error) {
	reader, disconnect := modbus.Dial(ctx, m.device())
	return reader, disconnect, nil
}

func (m *Modbus) Remedy() string {
	if m.Serial != nil {
		return "check the wiring, unit, baud and parity, and that the daemon's user is in the port's group"
	}
	return "check upstream and unit, the cable and the firewall, and that no other master has the device's only connection"
}
