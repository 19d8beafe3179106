package dryrun

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
	"reeflexd/mapping"
	"reeflexd/mappings"
	"reeflexd/ot"
)

func mustLoad(t *testing.T, text string) *mapping.Pack {
	t.Helper()
	pack, err := load(text)
	if err != nil {
		t.Fatal(err)
	}
	return pack
}

func run(t rapid.TB, pack *mapping.Pack, seed uint64) Report {
	t.Helper()
	report, err := Run(context.Background(), pack, Options{Seed: seed, Samples: DefaultSamples})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

const plant = header + `
[points]
sf = { holding = 9, type = "int16" }
door = { discrete = 0 }
sp = { holding = 0, type = "int16", scale_from = "sf", verb = "set", range = [20, 90], max_travel = { amount = 10, per = "1h" }, interlocks = [{ point = "door", equals = 0 }] }
sp_float = { holding = 2, type = "float32", same_as = "sp" }
run = { holding = 4, type = "uint16", bits = [0, 0], verb = "mode", values = { off = 0, on = 1 }, safe = "off" }
lamp = { holding = 4, type = "uint16", bits = [1, 1], verb = "set", range = [0, 1] }
ref = { holding = 5, type = "int16", verb = "set", range = [0, 100], readable = false, current_from = "actual", max_step = 10 }
actual = { input = 0, type = "float32" }
[functions.download]
code = 90
verb = "flash"
[[tests]]
name = "it"
`

func TestAPacksOwnTestsPassOrSayWhyNot(t *testing.T) {
	for _, c := range []struct{ test, failure string }{
		{`state = { sp = 50.5, sf = -1 }; writes = { sp = 55.5 }; expect = "allow"`, ""},
		{`state = { sp = 50 }; writes = { sp_float = 50 }; expect = "allow"; rule = "unchanged"`, ""},
		{`state = { sp = 50 }; writes = [{ sp_float = 56 }, { sp = 50 }]; expect = "hold"; rule = "reeflexd.ot/point_limit"`, ""},
		{`state = { sp = 50 }; writes = [{ sp = 56 }, { sp = 50 }]; every = "1h"; repeat = 20; expect = "allow"`, ""},
		{`state = { sp = 50, door = true }; writes = { sp = 51 }; expect = "deny"; rule = "interlock"`, ""},
		{`state = { sp = 50 }; unreadable = "door"; writes = { sp = 51 }; expect = "deny"; rule = "interlock"`, ""},
		{`state = { sf = -32768 }; writes = { sp = 51 }; expect = "deny"; rule = "unreadable"`, ""},
		{`state = { ref = 50 }; writes = [{ ref = 60 }, { ref = 70 }]; expect = "allow"`, ""},
		{`writes = { run = "on", lamp = 1 }; expect = "hold"`, ""},
		{`environment = "staging"; writes = { run = "on", lamp = 1 }; expect = "allow"`, ""},
		{`writes = [{ lamp = 1 }, { lamp = 0 }]; expect = "hold"; rule = "cumulative_budget"`, ""},
		{`budgets = "unlimited"; writes = [{ lamp = 1 }, { lamp = 0 }]; repeat = 50; expect = "allow"`, ""},
		{`frozen = true; state = { run = "on" }; writes = [{ run = "off" }, { lamp = 1 }]; expect = "deny"; rule = "frozen"`, ""},
		{`writes = { download = true }; expect = "hold"`, ""},

		{`writes = { sp = 91 }; expect = "allow"`, "expected allow, but got deny (reeflex.policy/outside_operating_envelope_prod): test.sp from 0 to 91"},
		{`writes = { sp = 91 }; expect = "deny"; rule = "interlock"`, "expected the rule interlock"},
		{`writes = [{ sp = 91 }, { sp = 92 }]; expect = "deny"`, "write 1 of 2 must be allowed"},
		{`writes = { sp = 50.5 }; expect = "deny"`, "sp cannot hold 50.5: it is 16 bits of int16, in steps of 1, while sf is 0"},
		{`state = { lamp = 2 }; writes = { sp = 50 }; expect = "deny"`, "its state cannot be set"},
	} {
		report := run(t, mustLoad(t, plant+strings.ReplaceAll(c.test, "; ", "\n")), 1)
		got := report.Tests[0].Failure
		if !strings.Contains(got, c.failure) || (got == "") != (c.failure == "") || (report.Err() == nil) != (got == "") {
			t.Errorf("%s:\n got %q (%v)\nwant %q", c.test, got, report.Err(), c.failure)
		}
	}
}

func TestTheOracleAgreesWithTheGateOnAnyPack(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		s, pack := anyPack(t)
		if report := run(t, pack, rapid.Uint64().Draw(t, "seed")); report.Err() != nil {
			t.Fatalf("%v\n%s", report.Err(), s)
		}
	})
}

func TestTheOracleAgreesWithTheGateAtTheEndsOfEveryType(t *testing.T) {
	for _, keys := range []string{
		`type = "int64", range = [-9223372036854775808, 9223372036854775806], max_step = 1e18`,
		`type = "uint64", range = [18446744073709551000, 18446744073709551614], max_step = 3`,
		`type = "float32", range = [0.1, 0.3], exclude = [[0.2, 0.25]], safe = 0, max_step = 0.05`,
		`type = "float32", scale = -0.1, offset = 273.15, range = [0.1, 500]`,
		`type = "float64", scale = 1000, range = [-1e300, 1e300], max_travel = { amount = 1e299, per = "8784h" }`,
		`type = "float32", values = { third = 0.333333333333, half = 0.5 }, max_step = 0.2`,
		`type = "int32", scale = -0.003, offset = 1, range = [-7.7, 7.7], word_order = "low-first", max_step = 0.009`,
		`type = "int16", bits = [3, 7], byte_order = "low-first", range = [-10, 10]`,
		`type = "uint16", decimals_from = "sf", range = [0.5, 6000], max_step = 0.1`,
		`type = "bool", values = { no = false, yes = true }`,
	} {
		pack := mustLoad(t, header+"[points]\nsf = { input = 0, type = 'uint16' }\np = { holding = 0, verb = 'set', "+keys+" }")
		for seed := range uint64(20) {
			if report := run(t, pack, seed); report.Err() != nil || report.Generated.Allowed+report.Generated.Held == 0 {
				t.Fatalf("%s: %v, %+v", keys, report.Err(), report.Generated)
			}
		}
	}
}

func TestGeneratedWritesCatchAGateThatDisagreesWithThePackByOneStep(t *testing.T) {
	pack := mustLoad(t, header+"[points]\np = { holding = 0, type = 'int16', scale = 0.1, verb = 'set', range = [20, 90] }")
	// The gate's raw bounds were laid at load, and so no longer agree with what the pack declares.
	pack.Point("p").Range.Max = ot.Real(ot.Float64, 89.9)
	if report := run(t, pack, 1); report.Err() == nil || !strings.Contains(report.Err().Error(), "the raw value 900 ") {
		t.Errorf("got %v", report.Err())
	}
}

func TestInterlocksThatContradictEachOtherFail(t *testing.T) {
	pack := mustLoad(t, header+`[points]
level = { input = 0, type = "int16" }
p = { coil = 0, verb = "actuate", interlocks = [{ point = "level", min = 5 }, { point = "level", max = 4 }] }`)
	if report := run(t, pack, 1); report.Err() == nil || !strings.Contains(report.Err().Error(), "no value of level meets all") {
		t.Errorf("got %v", report.Err())
	}
}

func TestTheSameSeedGivesTheSameWritesAndAnotherGivesOthers(t *testing.T) {
	pack := mustLoad(t, plant+"writes = { lamp = 1 }\nexpect = 'allow'")
	if first := run(t, pack, 1); !reflect.DeepEqual(first, run(t, pack, 1)) || first.Generated == run(t, pack, 2).Generated {
		t.Errorf("seed 1 gave %+v", first)
	}
}

func TestARunEndsWhenItIsInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	pack := mustLoad(t, plant+"writes = { lamp = 1 }\nexpect = 'allow'")
	report, err := Run(ctx, pack, Options{Progress: func(int, int) { cancel() }})
	if !errors.Is(err, context.Canceled) || report.Points > 0 {
		t.Errorf("got %v after %d points", err, report.Points)
	}
}

func BenchmarkGeneratedWrites(b *testing.B) {
	pack, err := mapping.LoadFS(mappings.FS, "oven")
	if err != nil {
		b.Fatal(err)
	}
	pack.Tests = nil
	var made Tally
	for b.Loop() {
		made = run(b, pack, 1).Generated
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*(made.Allowed+made.Held+made.Denied)), "µs/write")
}

func FuzzAnyPackThatLoadsCanBeTestedAndIsTheSameAsItself(f *testing.F) {
	f.Add(plant + "state = { sp = 50, door = true }\nunreadable = 'sf'\nwrites = [{ run = 'on', lamp = 1 }, { download = true }]\nexpect = 'hold'")
	for _, start := range starts {
		f.Add(sketchOf(start).String() + "[[tests]]\nname = 'it'\nstate = { b = 2 }\nwrites = { a = 2 }\nrepeat = 2\nexpect = 'deny'")
	}
	f.Fuzz(func(t *testing.T, text string) {
		pack, err := load(text)
		if err != nil {
			return
		}
		for _, mismatch := range run(t, pack, 1).Mismatches {
			if strings.Contains(mismatch.Failure, "expected") {
				t.Errorf("%s: %s", mismatch.Name, mismatch.Failure)
			}
		}
		if changes := mapping.Diff(pack, mustLoad(t, text)).Changes; len(changes) > 0 {
			t.Errorf("it differs from itself: %v", changes)
		}
	})
}

func TestAFieldWithNoScaleFactorIsLeftAloneByItsBits(t *testing.T) {
	for _, keys := range []string{`current_from = "working"`, `keepalive = "5s"`} {
		pack := mustLoad(t, header+`[points]
sf = { holding = 5, type = "int16" }
working = { holding = 2, type = "int16" }
other = { holding = 0, bits = [0, 3], type = "uint16", verb = "set", range = [0, 8] }
field = { holding = 0, bits = [4, 7], type = "uint16", verb = "set", values = { off = 0, on = 2 }, scale_from = "sf", `+keys+" }")
		for seed := range uint64(20) {
			if report := run(t, pack, seed); report.Err() != nil {
				t.Fatalf("%s, seed %d: %v", keys, seed, report.Err())
			}
		}
	}
}
