package demo

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"reeflexd/internal/check"
	"reeflexd/internal/config"
	"reeflexd/internal/demo/trial"
	"reeflexd/ot/sim"
)

// guideConfig is the configuration that a site's guide prints, with its packs signed.
func guideConfig(t *testing.T, site *sim.Site) *config.Config {
	page, err := os.ReadFile("../../docs/guides/" + site.Name + ".md")
	check.Must(t, err)
	dir := t.TempDir()
	reviewer, err := copySigned(filepath.Join(dir, "packs"))
	check.Must(t, err)
	text := regexp.MustCompile("(?s)```toml\r?\n(.*?)```").FindSubmatch(page)[1]
	cfg, err := config.LoadText(filepath.Join(dir, "reeflexd.toml"), fmt.Appendf(text, "[people.r]\nroles = ['reviewer']\npublic_key = %q\n", reviewer))
	check.Must(t, err)
	return cfg
}

// benchAt has no gate if cfg is nil.
func benchAt(t *testing.T, site *sim.Site, cfg *config.Config, hour float64) *trial.Bench {
	bench, err := trial.NewBench(site, time.Duration(hour*float64(time.Hour)))
	check.Must(t, err)
	if cfg != nil {
		check.Must(t, bench.Protect(cfg))
	}
	return bench
}

func run(t *testing.T, tr trial.Trial, rig trial.Rig) trial.Report {
	report, err := tr.Run(t.Context(), rig)
	check.Must(t, err)
	return report
}

// A bound is what a gauge of the plant must stay within.
type bound struct {
	gauge           string
	lowest, highest float64
}

func (b bound) keptIn(r trial.Report) bool {
	extent, found := r.Gauges[b.gauge]
	return found && b.lowest <= extent.Lowest && extent.Highest <= b.highest
}

// Each case also runs with no gate, to show that it is the gate which keeps the plant from harm.
func TestAFaultyControllerDoesNoHarmWithNobodyAtTheConsole(t *testing.T) {
	cells, brief, calm := bound{"soc", 9.8, 95.2}, bound{"over_limit", 0, 30}, bound{"swings", 0, 28}
	wet, supply, band, starts := bound{"dry", 0, 0}, bound{"pumps", 0, 2}, bound{"band", 20, 60}, bound{"starts", 0, 8}
	always := map[*sim.Site][]bound{sim.Battery: {cells, brief, calm}, sim.Station: {wet, supply, band, starts, {"level", 10, 96}}}
	configs := map[*sim.Site]*config.Config{sim.Battery: guideConfig(t, sim.Battery), sim.Station: guideConfig(t, sim.Station)}
	for _, c := range []struct {
		site   *sim.Site
		fault  sim.Fault
		hour   float64
		harmed bound
	}{
		{sim.Battery, sim.Runaway, 12, brief},
		{sim.Battery, sim.Runaway, 22, cells},
		{sim.Battery, sim.Oscillating, 3, calm},
		{sim.Battery, sim.Oscillating, 12, brief},
		{sim.Battery, sim.Stuck, 11.8, cells},
		{sim.Battery, sim.Stuck, 20.5, cells},
		{sim.Station, sim.Runaway, 7, supply},
		{sim.Station, sim.Runaway, 18, band},
		{sim.Station, sim.Oscillating, 12, starts},
		{sim.Station, sim.Stuck, 7.5, wet},
	} {
		t.Run(fmt.Sprint(c.site.Name, " ", c.fault, " at ", c.hour), func(t *testing.T) {
			faulty := trial.Trial{Site: c.site, Fault: c.fault, FaultFrom: 10 * time.Minute, Length: 45 * time.Minute}
			if report := run(t, faulty, benchAt(t, c.site, nil, c.hour).Rig()); c.harmed.keptIn(report) {
				t.Errorf("with no gate it keeps to %v: %+v", c.harmed, report)
			}
			report := run(t, faulty, benchAt(t, c.site, configs[c.site], c.hour).Rig())
			for _, b := range always[c.site] {
				if !b.keptIn(report) {
					t.Errorf("%s goes from %v to %v, beyond %v", b.gauge, report.Gauges[b.gauge].Lowest, report.Gauges[b.gauge].Highest, b)
				}
			}
		})
	}
}

func TestGoodControlMayBeginAtAnyHour(t *testing.T) {
	for _, site := range sim.Sites {
		cfg := guideConfig(t, site)
		for _, hour := range []float64{2, 7.5, 11, 14, 17.99, 19} {
			report := run(t, trial.Trial{Site: site, Length: 5 * time.Minute}, benchAt(t, site, cfg, hour).Rig())
			check.Equal(t, fmt.Sprint("the refusals of ", site.Name, " from ", hour), report.Writes.Held+report.Writes.Denied, 0)
		}
	}
}

// atWork has a time at which each site is busy, and a gauge that shows it.
var atWork = []struct {
	site  *sim.Site
	hour  float64
	gauge string
}{{sim.Battery, 10, "pv"}, {sim.Battery, 18.2, "battery"}, {sim.Station, 7, "pumps"}}

// workAfter wants a site to do its work with no refusal, from some time into a trial.
func workAfter(t *testing.T, since time.Duration, gauge string, tr trial.Trial, rig trial.Rig) {
	var before trial.Writes
	most := 0.0
	tr.Length, tr.Watch = since+15*time.Minute, func(s trial.Sample) {
		if s.Elapsed <= since {
			before = s.Writes
		} else {
			most = max(most, s.Gauges[slices.IndexFunc(tr.Site.Gauges, func(g sim.Gauge) bool { return g.Name == gauge })])
		}
	}
	after := run(t, tr, rig).Writes
	if before.Denied == 0 && tr.Fault != "" || after.Denied != before.Denied || after.Held != before.Held || most <= 0 {
		t.Errorf("%s: %+v until %s and %+v at the end, with %s at most %v", tr.Site.Name, before, since, after, gauge, most)
	}
}

func TestASiteRecoversByItselfOnceItsControllerDoes(t *testing.T) {
	tripTime := map[*sim.Site]time.Duration{sim.Battery: 15 * time.Minute, sim.Station: time.Hour}
	for _, c := range atWork {
		bench := benchAt(t, c.site, guideConfig(t, c.site), c.hour)
		mended := trial.Trial{Site: c.site, Fault: sim.Oscillating, FaultFrom: 3 * time.Minute, FaultUntil: 4 * time.Minute}
		workAfter(t, 5*time.Minute+tripTime[c.site], c.gauge, mended, bench.Rig())
	}
}

func TestAnOutageThatOutlastsTheRevertTimeTripsNobody(t *testing.T) {
	for _, c := range atWork {
		for _, lost := range []int{4, 5, 30} {
			bench, cycles := benchAt(t, c.site, guideConfig(t, c.site), c.hour), 0
			rig := bench.Rig()
			rig.Wait = func() {
				if cycles++; cycles == 120 {
					for range lost {
						bench.Rig().Wait()
					}
				}
				bench.Rig().Wait()
				if trips := bench.Gate.Trips(); len(trips) > 0 {
					t.Fatalf("after %d lost cycles: %s", lost, trips[0].Reason)
				}
			}
			workAfter(t, 5*time.Minute, c.gauge, trial.Trial{Site: c.site}, rig)
		}
	}
}
