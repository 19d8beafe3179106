package tool

import (
	"context"
	"math"
	"strings"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate"
	"reeflexd/ot"
)

// Write is the change of one point.
type Write struct {
	Point      string   `json:"point"`
	From       ot.Value `json:"from" jsonschema:"null where it was not or could not be read, or the answer has no room for it"`
	To         ot.Value `json:"to"`
	FromName   string   `json:"from_name,omitzero"`
	ToName     string   `json:"to_name,omitzero"`
	Unit       string   `json:"unit,omitzero"`
	FromUnread bool     `json:"from_unread,omitzero" jsonschema:"from is the last value that the gateway sent or read, and was not read for this write"`
}

// Writes names the points as the tools take them: without their device.
func Writes(writes []audit.Write) []Write {
	list := make([]Write, len(writes))
	for i := range writes {
		w := &writes[i]
		list[i] = Write{PointOf(w.Point), w.From, w.To, w.FromName, w.ToName, w.Unit, w.FromUnread}
	}
	return list
}

// PointOf takes the device from DEVICE.POINT.
func PointOf(ref string) string {
	return ref[strings.IndexByte(ref, '.')+1:]
}

// Reading is the value of one point.
type Reading struct {
	Point   string       `json:"point"`
	Value   ot.Value     `json:"value" jsonschema:"In the point's unit. A boolean is 0 or 1. null unless quality is good or stale"`
	Name    string       `json:"name,omitzero" jsonschema:"The value's name, where it has one"`
	Unit    string       `json:"unit,omitzero"`
	Quality gate.Quality `json:"quality" jsonschema:"good: read just now. stale: the device does not answer, and this is the last value seen, at read_at; do not act on it. unavailable: the device does not answer. bad: the device refuses or doubts the value. write_only: the point cannot be read. too_long: the answer has no room for the value; read it alone, one call at a time"`
	Time    time.Time    `json:"read_at,omitzero"`
}

// Readings shows what the gate read.
func Readings(ctx context.Context, readings []gate.Reading) []Reading {
	list := make([]Reading, len(readings))
	for i, r := range readings {
		if !fits(ctx, r.Value) {
			r.Value, r.Quality = ot.Value{}, TooLong
		}
		list[i] = Reading(r)
	}
	return list
}

// Budget is one limit, and what is left of it.
type Budget struct {
	Dimension   budgets.Dimension  `json:"dimension" jsonschema:"physical_writes counts changed points. physical_envelope adds up each step as a fraction of its point's range. Those that start with max_ are a point's own limits, which all clients share"`
	Environment decide.Environment `json:"environment"`
	Point       string             `json:"point,omitzero" jsonschema:"DEVICE.POINT, for a point's own limit"`
	Used        float64            `json:"used"`
	Left        *float64           `json:"left,omitzero" jsonschema:"Absent where there is no limit. A write that costs more is held for an operator"`
	Limit       *float64           `json:"limit,omitzero" jsonschema:"Includes granted"`
	Granted     float64            `json:"granted,omitzero" jsonschema:"An operator's top-up, which ends"`
	Window      float64            `json:"window_seconds" jsonschema:"How long a charge counts"`
	Relief      float64            `json:"oldest_charge_ends_in_seconds,omitzero"`
	Observed    bool               `json:"observed,omitzero" jsonschema:"The budget of the devices that only observe"`
	AllSessions bool               `json:"all_sessions,omitzero" jsonschema:"The budget that all of your sessions share, shown where less is left of it"`
}

// Budgets shows allowances.
func Budgets(allowances []gate.Allowance) []Budget {
	list := make([]Budget, len(allowances))
	for i, a := range allowances {
		list[i] = Budget{
			Dimension: a.Dimension, Environment: a.Environment, Point: a.Point, Used: Tidy(a.Used), Limit: a.Limit, Granted: a.Granted,
			Window: a.WindowSeconds, Relief: math.Ceil(a.Relief.Seconds()), Observed: a.Observed, AllSessions: a.Client != "" && a.Session == "",
		}
		if a.Limit != nil {
			list[i].Left = new(Tidy(max(*a.Limit-a.Used, 0)))
		}
	}
	return list
}

// Tidy drops the noise of float sums.
func Tidy(amount float64) float64 {
	if math.Abs(amount) > 1e6 {
		return amount
	}
	return math.Round(amount*1e9) / 1e9
}
