//go:build interop

package e2e

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/gopcua/opcua"
	"golang.org/x/sys/unix"

	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
	ut "reeflexd/ot/opcua/opcuatest"
)

func BenchmarkModbusRead(b *testing.B) {
	inEachPlacement(b, func(b *testing.B, at placement) {
		for _, registers := range []uint16{1, 125} {
			b.Run(fmt.Sprintf("registers=%d", registers), func(b *testing.B) {
				g, device := startOven(b, "")
				haproxy, address := spawnHAProxy(b, device.Addr())
				request := modbustest.Read(ot.Holding, 0, registers)
				read := func() []byte { return request }
				direct := connect(b, "", device.Addr(), 1).repeats("direct", read)
				proxied, guarded := connect(b, "", address, 1).repeats("haproxy", read), g.oven().repeats("reeflexd", read)
				place(b, at.proxies, haproxy.cmd.Process.Pid, g.cmd.Process.Pid)
				place(b, at.ends, os.Getpid())
				interleave(b, 100, direct, proxied, guarded)
				b.ReportMetric(guarded.p50()/proxied.p50(), "x-haproxy")
			})
		}
	})
}

func BenchmarkOPCUARead(b *testing.B) {
	inEachPlacement(b, func(b *testing.B, at placement) {
		points, _ := setpoints(1)
		server, upstream, g := toAsyncua.startServer(b, points, "")
		haproxy, address := spawnHAProxy(b, upstream)
		reads := func(name string, c *opcua.Client) *trial {
			return &trial{name: name, do: func() {
				response, err := c.Read(b.Context(), ut.Read("Setpoint"))
				must(b, err)
				equal(b, "the value", response.Results[0].Value.Float(), 50)
			}}
		}
		direct, proxied := reads("direct", gopcua(b, upstream, "gateway", "plc-secret")), reads("haproxy", gopcua(b, address, "gateway", "plc-secret"))
		guarded := reads("reeflexd", gopcua(b, g.addr("line"), "tuner", tunerPassword))
		place(b, at.proxies, haproxy.cmd.Process.Pid, g.cmd.Process.Pid)
		place(b, at.ends, os.Getpid(), server.cmd.Process.Pid)
		interleave(b, 100, direct, proxied, guarded)
		b.ReportMetric(guarded.p50()/proxied.p50(), "x-haproxy")
	})
}

// A placement has the cores of both proxies, and those of the client and the device.
type placement struct{ proxies, ends unix.CPUSet }

// inEachPlacement compares as the kernel likes, and then with both proxies placed alike. A round trip takes several times
// as long through a proxy on another core than its ends, and the kernel may treat two proxies differently for a whole run.
func inEachPlacement(b *testing.B, compare func(*testing.B, placement)) {
	var all unix.CPUSet
	must(b, unix.SchedGetaffinity(0, &all))
	var cores []unix.CPUSet
	for i := 0; len(cores) < all.Count(); i++ {
		if all.IsSet(i) {
			var one unix.CPUSet
			one.Set(i)
			cores = append(cores, one)
		}
	}
	// Else the daemon would notice that it has one core, and do without its second thread.
	b.Setenv("GOMAXPROCS", strconv.Itoa(len(cores)))
	b.Run("free", func(b *testing.B) { compare(b, placement{all, all}) })
	b.Run("alike/same-core", func(b *testing.B) { compare(b, placement{cores[0], cores[0]}) })
	b.Run("alike/other-core", func(b *testing.B) { compare(b, placement{cores[len(cores)-1], cores[0]}) })
}

// place keeps some processes on some cores until the benchmark ends.
func place(b *testing.B, cores unix.CPUSet, pids ...int) {
	for _, pid := range pids {
		var before unix.CPUSet
		must(b, unix.SchedGetaffinity(pid, &before))
		setCores(b, pid, &cores)
		b.Cleanup(func() { setCores(b, pid, &before) })
	}
}

func setCores(b *testing.B, pid int, cores *unix.CPUSet) {
	threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	must(b, err)
	for _, thread := range threads {
		id, err := strconv.Atoi(thread.Name())
		must(b, err)
		if err := unix.SchedSetaffinity(id, cores); !errors.Is(err, unix.ESRCH) {
			must(b, err)
		}
	}
}
