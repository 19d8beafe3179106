package dryrun

import (
	"strings"
	"testing"

	"reeflexd/internal/check"
)

// The rule of this battery only denies, and allows as many kW as the input shows.
const cappedByARule = limited + "[points.room]\ninput = 0\ntype = 'int16'\n[rules.cap]\nrequire = 'power <= room'\n"

func TestAControllerThatSwingsBetweenADeniedValueAndAGoodOneIsTripped(t *testing.T) {
	for _, repeats := range []int{1, 10} {
		b, reason := newBattery(t, cappedByARule), ""
		b.write(0)
		for i := 0; i < 10*repeats && len(b.gate.Trips()) == 0; i++ {
			reason = b.write(float64(60 - i/repeats%2*120)).Reason
		}
		check.Equal(t, "the trips", len(b.gate.Trips()), 1)
		check.Equal(t, "the limit", b.gate.Trips()[0].Limit, "test.power max_reversals")
		check.Equal(t, "whether "+reason+" names it", strings.Contains(reason, "max_reversals of 6 per 1m; this trips"), true)
		for range 100 {
			b.write(-60)
		}
		check.Equal(t, "the power", b.power, 0)
	}
}

func TestDeniedWritesOfASoundControllerTripNobody(t *testing.T) {
	for name, control := range map[string]func(cycle int, room float64) float64{
		"tries, and then takes the nearest value": func(i int, room float64) float64 { return []float64{190, room}[i%2] },
		"tries, and then stays just below it":     func(i int, room float64) float64 { return []float64{190, room - 15}[i%2] },
		"keeps asking for too much":               func(int, float64) float64 { return 190 },
		"overshoots now and then":                 func(i int, _ float64) float64 { return []float64{190, 50, 50}[i/100%3] },
	} {
		b := newBattery(t, cappedByARule)
		b.write(0)
		for i := range 1800 {
			if b.soc = 100; name == "keeps asking for too much" {
				b.soc += uint16(i % 2 * 50)
			}
			b.write(control(i, float64(b.soc)))
		}
		check.Equal(t, "the trips of one that "+name, len(b.gate.Trips()), 0)
	}
}
