package budgets

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
)

var account = Account{"tuner", "tuner/production", PhysicalEnvelope}

func TestStepsThatAddUpToALimitDoNotExceedIt(t *testing.T) {
	steps := [][]float64{{0.97, 0.03}}
	for n := 1; n <= 200; n++ {
		steps = append(steps, slices.Repeat([]float64{1 / float64(n)}, n))
	}
	for _, amounts := range steps {
		var l Ledger
		for _, amount := range amounts {
			l.Add([]Charge{{account, amount, time.Hour}})
		}
		if used := l.Used(account, 0); Exceeds(used, 1) || !Exceeds(used+1e-10, 1) {
			t.Errorf("%d steps of %v add up to %v", len(amounts), amounts[0], used)
		}
	}
}

func TestAHugeChargeLeavesNoTraceWhenItEnds(t *testing.T) {
	var l Ledger
	l.Add([]Charge{{account, 0.25, time.Hour}, {account, math.Inf(1), time.Minute}, {account, 0.5, time.Hour}})
	if used := l.Used(account, time.Minute); used != 0.75 {
		t.Errorf("got %v, want 0.75", used)
	}
}

func TestTheLedgerAgreesWithAddingUpEveryCharge(t *testing.T) {
	accounts := []Account{account, {Scope: "a point", Dimension: PointTravel}}
	property.Check(t, func(t *rapid.T) {
		var (
			l     Ledger
			now   time.Duration
			model []Charge
		)
		t.Repeat(map[string]func(*rapid.T){
			"reserve": func(t *rapid.T) {
				c := Charge{
					rapid.SampledFrom(accounts).Draw(t, "account"), float64(rapid.IntRange(1, 100).Draw(t, "amount")) / 100,
					now + time.Duration(rapid.IntRange(1, 20).Draw(t, "window")),
				}
				l.Add([]Charge{c})
				model = append(model, c)
			},
			"release": func(t *rapid.T) {
				if len(model) > 0 {
					i := rapid.IntRange(0, len(model)-1).Draw(t, "charge")
					l.Add(Refunds(model[i : i+1]))
					model = slices.Delete(model, i, i+1)
				}
			},
			"wait":  func(t *rapid.T) { now += time.Duration(rapid.IntRange(1, 5).Draw(t, "time")) },
			"sweep": func(*rapid.T) { l.Sweep(now) },
			"": func(t *rapid.T) {
				for _, a := range accounts {
					want := 0.0
					for _, c := range model {
						if c.Account == a && c.Until > now {
							want += c.Amount
						}
					}
					if got := l.Used(a, now); math.Abs(got-want) > 1e-9 {
						t.Fatalf("%v: got %v, want %v", a, got, want)
					}
				}
			},
		})
	})
}

func TestMoneyIsChargedAsAShareOfItsCurrencysLimit(t *testing.T) {
	limits := Defaults()
	limits.Currencies = map[string]float64{"JPY": 500_000, "BTC": 0, "PTS": Unlimited}
	for _, c := range []struct {
		amount   float64
		currency string
		want     float64
	}{{2500, "EUR", 0.5}, {-2500, "", 0.5}, {50_000, " jpy", 0.1}, {1, "BTC", math.Inf(1)}, {0, "BTC", 0}, {1e9, "PTS", 0}} {
		if got := limits.Share(c.amount, c.currency); got != c.want {
			t.Errorf("%v %s: got %v, want %v", c.amount, c.currency, got, c.want)
		}
	}
}
