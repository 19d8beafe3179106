package dryrun

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"reeflexd/internal/check"
	"reeflexd/internal/check/property"
)

// motors has as many stops as commands. By default each stop concerns them all.
func motors(n int) string {
	var text strings.Builder
	text.WriteString(header + "[points]\n")
	for i := range n {
		fmt.Fprintf(&text, "stop%d = { coil = %d, verb = 'actuate', safe = true }\n", i, 2*i)
		fmt.Fprintf(&text, "start%d = { coil = %d, verb = 'actuate' }\n", i, 2*i+1)
	}
	return text.String()
}

func TestAGeneratedWriteGetsItsVerdictWhateverStopsConcern(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		s, pack := anyPack(t)
		whole, tried := newDevice(pack), Tally{}
		for _, point := range pack.Points {
			if !generated(point) {
				continue
			}
			if err := whole.generate(point, Options{Seed: 1, Samples: DefaultSamples}, &tried); err != nil {
				t.Fatalf("%s: %v\n%s", point.Name, err, s)
			}
		}
		if alone := run(t, pack, 1).Generated; alone != tried {
			t.Fatalf("%+v with each point alone, and %+v in the whole pack\n%s", alone, tried, s)
		}
	})
}

func TestGeneratedWritesTakeTheSameWorkForEachOfManyStops(t *testing.T) {
	allocations := func(n int) float64 {
		pack := mustLoad(t, motors(n))
		defer func() { check.Equal(t, "what a stop of the pack itself concerns", len(pack.Point("stop0").Stops), n) }()
		return testing.AllocsPerRun(1, func() { run(t, pack, 1) }) / float64(n)
	}
	if few, many := allocations(5), allocations(50); many > 1.3*few {
		t.Errorf("%.0f allocations for each of 50 motors, and %.0f for each of 5", many, few)
	}
}

// BenchmarkManyStops should take the same time for each point, however many a stop concerns.
func BenchmarkManyStops(b *testing.B) {
	for _, n := range []int{60, 600} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			pack, err := load(motors(n))
			if err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				if report := run(b, pack, 1); report.Err() != nil {
					b.Fatal(report.Err())
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*2*n), "µs/point")
		})
	}
}
