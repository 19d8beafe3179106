package gate

import (
	"context"
	"math"
	"testing"
	"time"

	"reeflexd/budgets"
	"reeflexd/internal/audit/index"
	"reeflexd/internal/audit/report"
	"reeflexd/internal/check"
)

func TestTheReportShowsWhatTheBudgetsKeepCharged(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"a write that the device refused": "writes refused\ntuner fc6 101 20 => 04 default_allow\nwrites answered\ntuner fc6 101 10 => 00 default_allow",
		"a step from an unknown value":    "edit pack max_step = 25 -> \\n\nedit pack amount = 50, -> amount = 5000,\nrefuse 101\ntuner fc6 101 400 => 00 default_allow",
		"a block with a heartbeat":        "tuner fc16 101 20 7 => 00 default_allow",
		"a broad write":                   "edit pack [points.damper] -> [points.damper]\\nblast_radius = \"broad\"\ntuner fc6 111 5 => 00 default_allow",
		"what a stop carries":             "set holding 10 0x047F\ntuner fc16 10 0x047E 100 => 00 safe_value",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			play(r, script)
			r.flush()
			now := r.time()
			made, err := report.Make(t.Context(), index.New(t.TempDir(), r.store, func(context.Context) {}), r.Config(), report.Period{Until: now.Wall.Add(time.Minute)})
			check.Must(t, err)
			same := func(what budgets.Dimension, shown *report.Peak, account budgets.Account) {
				t.Helper()
				account.Dimension = what
				if used := r.state.Ledger().Used(account, now.Uptime.Duration()); used == 0 || math.Abs(shown.Used-used) > 1e-9 {
					t.Errorf("%s: the report shows %v, and the ledger has %v", what, shown.Used, used)
				}
			}
			same(budgets.PhysicalWrites, made.Clients[0].Writes, budgets.Account{Client: "tuner"})
			same(budgets.PhysicalEnvelope, made.Clients[0].Envelope, budgets.Account{Client: "tuner"})
			for _, m := range made.Moves {
				if m.PeakTravel != nil {
					d, point, err := r.Config().FindPoint(m.Point)
					check.Must(t, err)
					same("max_travel", m.PeakTravel, budgets.Account{Scope: r.history.Of(d, point.Parameter).Physical[0]})
				}
			}
		})
	}
}
