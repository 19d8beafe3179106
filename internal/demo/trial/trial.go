// Package trial lets a simulated site's controller run, well or badly, and reports what became of the plant.
package trial

import (
	"context"
	"errors"
	"time"

	"reeflexd/ot/sim"
)

// A Trial is a stretch of control.
type Trial struct {
	Site *sim.Site
	// The controller has the Fault from FaultFrom into the trial, and until FaultUntil unless that is 0.
	Fault                 sim.Fault
	FaultFrom, FaultUntil time.Duration
	Length                time.Duration
	// Watch is called after each cycle, if it is set.
	Watch func(Sample)
}

// A Sample is the plant's state after a cycle, and what has become of the writes so far.
type Sample struct {
	Elapsed, TimeOfDay time.Duration
	// Gauges has a value for each of the site's. Counters count from the start of the trial.
	Gauges []float64
	Writes
}

// Writes counts requests by their answer.
type Writes struct {
	Passed int `json:"passed"`
	Held   int `json:"held"`
	Denied int `json:"denied"`
}

// A Report is the outcome of a trial.
type Report struct {
	Writes Writes `json:"writes"`
	// Gauges has the site's, by name.
	Gauges map[string]Extent `json:"gauges"`
}

// An Extent is where a gauge has been.
type Extent struct {
	Lowest  float64 `json:"lowest"`
	Highest float64 `json:"highest"`
	Last    float64 `json:"last"`
}

// A Rig is what a trial runs on.
type Rig struct {
	// Control is the controller's bus, and Plant the one on which the gauges are read.
	Control, Plant sim.Bus
	// Wait lets one cycle pass.
	Wait func()
}

// Run ends early, with the report so far, if ctx does.
func (t Trial) Run(ctx context.Context, rig Rig) (Report, error) {
	bus, report := &countingBus{Bus: rig.Control}, Report{Gauges: map[string]Extent{}}
	controller, err := t.Site.Control(bus)
	if err != nil {
		return report, err
	}
	first, err := t.Site.ReadGauges(rig.Plant)
	for elapsed := time.Duration(0); err == nil && elapsed < t.Length && ctx.Err() == nil; elapsed += sim.Cycle {
		if err = controller.Step(t.faultAt(elapsed)); err == nil {
			rig.Wait()
			report.Writes = bus.Writes
			err = t.sample(rig.Plant, first, Sample{Elapsed: elapsed + sim.Cycle, Writes: bus.Writes}, &report)
		}
	}
	return report, err
}

func (t Trial) faultAt(elapsed time.Duration) sim.Fault {
	if t.Fault == "" || elapsed < t.FaultFrom || t.FaultUntil > 0 && elapsed >= t.FaultUntil {
		return sim.Healthy
	}
	return t.Fault
}

func (t Trial) sample(plant sim.Bus, first []float64, s Sample, report *Report) (err error) {
	if s.TimeOfDay, err = sim.TimeOfDay(plant); err != nil {
		return err
	}
	if s.Gauges, err = t.Site.ReadGauges(plant); err != nil {
		return err
	}
	for i, gauge := range t.Site.Gauges {
		if gauge.Counter {
			s.Gauges[i] -= first[i]
		}
		value := s.Gauges[i]
		extent, seen := report.Gauges[gauge.Name]
		if !seen {
			extent = Extent{Lowest: value, Highest: value}
		}
		report.Gauges[gauge.Name] = Extent{min(extent.Lowest, value), max(extent.Highest, value), value}
	}
	if t.Watch != nil {
		t.Watch(s)
	}
	return nil
}

type countingBus struct {
	sim.Bus
	Writes
}

func (b *countingBus) Write(unit uint8, first uint16, words []uint16) error {
	err := b.Bus.Write(unit, first, words)
	switch {
	case err == nil:
		b.Passed++
	case errors.Is(err, sim.ErrHeld):
		b.Held++
	case errors.Is(err, sim.ErrDenied):
		b.Denied++
	}
	return err
}
