//go:build interop

package e2e

import (
	"slices"
	"strings"
	"testing"

	"reeflexd/decide/holds"
)

// BenchmarkStopInAReload reports the longest stop while a reload ends 10,000 holds.
func BenchmarkStopInAReload(b *testing.B) {
	var reloading stops
	for b.Loop() {
		p := startStormPlant(b)
		p.jump()
		equal(b, "the pending holds", p.status().PendingHolds, stormClients*holds.MaxPending)
		p.replaceOvenPack(strings.Replace(stormPack(), "1.0.0", "1.0.1", 1))
		p.stopMotors(&reloading, func() {
			if out, err := p.try("reload"); err != nil {
				b.Errorf("%v: %.1000s", err, out)
			}
		})
		equal(b, "the pending holds afterwards", p.status().PendingHolds, 0)
		p.kill()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(slices.Max(reloading.guarded.samples).Milliseconds()), "longest-ms")
	b.ReportMetric(float64(slices.Max(reloading.direct.samples).Milliseconds()), "direct-longest-ms")
}
