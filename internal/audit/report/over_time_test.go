package report

import (
	"testing"
	"testing/fstest"

	"reeflexd/decide"
	"reeflexd/internal/audit/index"
	"reeflexd/internal/check"
	"reeflexd/internal/config"
	"reeflexd/mapping"
	"reeflexd/ot"
)

func TestAMoveSaysHowNearItsPointCameToTheLimitsOverTime(t *testing.T) {
	pack, err := mapping.LoadFS(fstest.MapFS{"p/pack.toml": {Data: []byte(`format = 1
pack = "a"
version = "1"
modbus = { addressing = "wire", word_order = "high-first" }
points.x = { holding = 0, type = "int16", verb = "set", range = [0, 100], max_rate = { amount = 80, per = "10m" }, max_reversals = { amount = 4, per = "10m" } }
`)}}, "p")
	check.Must(t, err)
	tally, from := newTally(&config.Config{Devices: map[string]*config.Device{"a": {Name: "a", Pack: pack}}}, monday, minute(100)), 0.0
	for i, to := range []float64{30, 60, 50, 55} {
		// The last write is another client's, and the first has left the window by then.
		client, at := []string{"tuner", "tuner", "tuner", "scada"}[i], []int{1, 2, 3, 12}[i]
		tally.addWrites(&index.Entry{Time: minute(at), Client: client, Device: "a", Rule: decide.DefaultAllow, Writes: []index.Write{
			{Point: "a.x", From: ot.Real(ot.Float64, from), To: ot.Real(ot.Float64, to)},
		}})
		from = to
	}
	peaks := tally.moves[[2]string{"tuner", "a.x "}].OverTime
	check.Equal(t, "the most net movement", peaks["max_rate"].Used, 60)
	check.Equal(t, "the most reversals", peaks["max_reversals"].Used, 2)
	check.Equal(t, "their limit", peaks["max_reversals"].Limit, 4)
}
