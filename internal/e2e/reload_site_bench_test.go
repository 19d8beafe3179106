package e2e

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"reeflexd/ot/modbus/modbustest"
)

// ruledPack has a motor, a heartbeat, and setpoints of which every tenth has a rule.
func ruledPack(name string, points, limit int) string {
	var text strings.Builder
	fmt.Fprintf(&text, `format = 1
pack = %q
version = "1.0.0"
modbus = { addressing = "wire", word_order = "high-first" }
[points]
run = { holding = 0, type = "uint16", verb = "mode", values = { stopped = 0, running = 1 }, safe = "stopped" }
beat = { holding = 1, type = "uint16", heartbeat = true }
`, name)
	for i := 2; i < points; i++ {
		fmt.Fprintf(&text, "sp%d = { holding = %[1]d, type = 'uint16', verb = 'set', range = [0, %d] }\n", i, limit)
	}
	for i := 2; i+1 < points; i += 10 {
		fmt.Fprintf(&text, "[rules.r%d]\nrequire = 'sp%[1]d + sp%d <= %d'\n", i, i+1, limit)
	}
	return text.String()
}

func ruledSite(devices, rules, limit int) string {
	var text strings.Builder
	text.WriteString("format = 1\npack = 'works'\nversion = '1.0.0'\n")
	for i := range rules {
		fmt.Fprintf(&text, "[rules.r%d]\nrequire = 'd%d.sp%d + d%d.sp%[3]d <= %[5]d'\n", i, i%devices, 2+i/devices, (i+1)%devices, limit)
	}
	return text.String()
}

// BenchmarkReloadOfASite changes every range and rule of 200 devices, and reports the longest that a stop or a heartbeat took meanwhile.
func BenchmarkReloadOfASite(b *testing.B) {
	const devices, siteRules = 200, 5000
	for _, size := range []struct{ packs, points int }{{1, 500}, {devices, 500}, {1, 5000}} {
		b.Run(fmt.Sprintf("%d-packs-of-%d", size.packs, size.points), func(b *testing.B) {
			var config strings.Builder
			for i := range devices {
				name := fmt.Sprint("d", i)
				device := modbusDevice(name, modbustest.NewDevice(b).Addr(), 1+i)
				config.WriteString(strings.Replace(device, `pack = "`+name, fmt.Sprint(`pack = "unit`, i%size.packs), 1))
			}
			g := newGateway(b, config.String()+"[clients.scada]\nfrom = ['127.0.0.1']\nwrite = ['d0.*']"+unlimited)
			g.put("reeflexd.toml", "site_packs = ['works']\n"+g.text("reeflexd.toml"))
			limit := 100
			edit := func() {
				limit++
				for i := range size.packs {
					name := fmt.Sprint("unit", i)
					g.put("mappings/"+name+"/pack.toml", ruledPack(name, size.points, limit))
				}
				g.put("mappings/works/pack.toml", ruledSite(devices, siteRules, limit))
			}
			edit()
			g.cli("check")
			g.start()
			scada, longest := connect(b, "", g.addr("d0"), 1), time.Duration(0)
			for b.Loop() {
				edit()
				var over atomic.Bool
				go func() {
					defer over.Store(true)
					if out, err := g.try("reload"); err != nil {
						b.Errorf("%v: %.1000s", err, out)
					}
				}()
				for i := uint16(0); !over.Load(); i++ {
					start := time.Now()
					scada.expect(passed, i%2, i%2*i)
					longest = max(longest, time.Since(start))
					time.Sleep(5 * time.Millisecond)
				}
			}
			b.ReportMetric(float64(longest.Milliseconds()), "longest-ms")
			g.stop()
			b.ReportMetric(g.cmd.ProcessState.UserTime().Seconds(), "cpu-s")
		})
	}
}
