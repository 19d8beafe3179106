//go:build interop

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

func startHAProxy(b *testing.B, upstream string) string {
	_, address := spawnHAProxy(b, upstream)
	return address
}

func spawnHAProxy(b *testing.B, upstream string) (*process, string) {
	address, path := freeAddress(b), filepath.Join(b.TempDir(), "haproxy.cfg")
	must(b, os.WriteFile(path, fmt.Appendf(nil, `
global
  maxconn 100
listen modbus
  mode tcp
  bind %s
  timeout connect 5s
  timeout client 5m
  timeout server 5m
  server device %s
`, address, upstream), 0o600))
	proxy := spawn(b, "/usr/sbin/haproxy", "-db", "-f", path)
	awaitListener(b, address)
	return proxy, address
}

func newSetpoints(b *testing.B, points int, deviceKeys string) (*gateway, *modbustest.Device) {
	device := modbustest.NewDevice(b)
	g := newGateway(b, modbusDevice("oven", device.Addr(), 1)+deviceKeys+tuner+ample)
	g.replaceOvenPack(benchPack(points))
	return g, device
}

func startSetpoints(b *testing.B, points int, deviceKeys string) (*gateway, *modbustest.Device) {
	g, device := newSetpoints(b, points, deviceKeys)
	g.start()
	return g, device
}

// BenchmarkModbusWrite sets a governed, durable write beside its floor: a read
// and a write through haproxy, and a commit.
func BenchmarkModbusWrite(b *testing.B) {
	for _, points := range []int{1, 100} {
		b.Run(fmt.Sprintf("points=%d", points), func(b *testing.B) {
			g, device := startSetpoints(b, points, "")
			proxied := connect(b, "", startHAProxy(b, device.Addr()), 1).repeats("haproxy", changing(1000, points))
			direct := connect(b, "", device.Addr(), 1).repeats("direct", changing(1000, points))
			guarded, commit := g.oven().repeats("reeflexd", changing(0, points)), bareCommit(b)
			interleave(b, 20, direct, proxied, commit, guarded)
			b.ReportMetric(guarded.p50()/(2*proxied.p50()+commit.p50()), "x-floor")
		})
	}
}

// BenchmarkModbusSixteen compares rates: each sample is 16 connections making 50 requests each.
func BenchmarkModbusSixteen(b *testing.B) {
	const connections, each = 16, 50
	read := modbustest.Read(ot.Holding, 0, 10)
	change := func(connection uint16) func() []byte { return changing(connection, 1) }
	for _, work := range []struct {
		name, budgets string
		pdus          func(connection uint16) func() []byte
	}{
		{"reads", ample, func(uint16) func() []byte { return func() []byte { return read } }},
		{"writes", ample, change},
		{"unread", unlimited, change},
	} {
		b.Run(work.name, func(b *testing.B) {
			device := modbustest.NewDevice(b)
			g := newGateway(b, modbusDevice("oven", device.Addr(), 1)+"max_inflight = 16\n"+tuner+work.budgets)
			g.replaceOvenPack(benchPack(connections))
			g.start()
			crowd := func(name, address string) *trial {
				var steps [connections]*trial
				for i := range steps {
					steps[i] = connect(b, "", address, 1).repeats(name, work.pdus(uint16(i)))
				}
				return &trial{name: name, do: together(connections, each, func(i int) { steps[i].do() })}
			}
			proxied, guarded := crowd("haproxy", startHAProxy(b, device.Addr())), crowd("reeflexd", g.addr("oven"))
			interleave(b, 1, proxied, guarded)
			b.ReportMetric(proxied.p50()/guarded.p50(), "of-haproxy-rate")
		})
	}
}

// BenchmarkModbusSharedReads compares rates: each sample is 16 pollers reading one block 10 times each.
func BenchmarkModbusSharedReads(b *testing.B) {
	const pollers, each = 16, 10
	device := modbustest.NewDevice(b)
	var processor sync.Mutex
	device.SetHook(func(modbustest.Frame) modbustest.Action {
		processor.Lock()
		defer processor.Unlock()
		time.Sleep(2 * time.Millisecond)
		return modbustest.Action{}
	})
	g := startGateway(b, modbusDevice("oven", device.Addr(), 1)+"share_reads = true\n"+tuner)
	block := modbustest.Read(ot.Holding, 0, 100)
	crowd := func(name, address string) *trial {
		var polls [pollers]*trial
		for i := range polls {
			polls[i] = connect(b, "", address, 1).repeats(name, func() []byte { return block })
		}
		return &trial{name: name, do: together(pollers, each, func(i int) { polls[i].do() })}
	}
	direct, guarded := crowd("direct", device.Addr()), crowd("reeflexd", g.addr("oven"))
	interleave(b, 1, direct, guarded)
	b.ReportMetric(direct.p50()/guarded.p50(), "x-direct-rate")
}
