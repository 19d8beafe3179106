package record

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/price"
	"reeflexd/mapping"
)

// overTimeWords says what a limit over time allows, and when the write would pass it.
func overTimeWords(o *price.Overrun, name string) string {
	x := mapping.Excess{Used: o.Used, Cost: o.Cost, Limit: budgets.Limit{Amount: o.Limit, Per: o.Per}}
	text := name + " " + o.Kind.Says(o.Item.Point.Parameter, x)
	if o.Wait > 0 {
		text += " (it has room in " + wait(o.Wait) + ")"
	}
	return text
}

// wait rounds up, so that whoever waits that long has waited enough.
func wait(d time.Duration) string { return audit.Period((d + time.Second - 1).Truncate(time.Second)) }

// limitWords is for a write that a limit of its point denies.
func limitWords(p *price.Plan, what string) (reason, next string) {
	var parts []string
	longest, helps := time.Duration(0), true
	for i := range p.Overruns {
		if o := &p.Overruns[i]; o.Item != nil && o.Item.Point.OnLimit.Response != mapping.Hold {
			parts = append(parts, overrunWords(o))
			longest, helps = max(longest, o.Wait), helps && o.Wait > 0
		}
	}
	if next = "ask for a smaller move; no approval releases this one"; helps {
		next = "the same write passes these limits in " + wait(longest) + "; no approval releases it sooner"
	}
	return what + " is refused: " + listed(parts, len(parts), "; "), next
}

// withTrip adds the trip that a denial brings with it.
func withTrip(p *price.Plan, reason, next string) (_, _ string) {
	if p.Trips == nil {
		return reason, next
	}
	if p.Swings {
		limit := p.Decisive.Point.MaxReversals
		reason += fmt.Sprintf("; with those that were denied, its writes have turned back more often than the max_reversals of %s per %s", audit.Amount(limit.Amount), audit.Period(limit.Per))
	}
	return reason + "; this trips " + p.Client.Name, nextAfterTrip(p, p.Trips.TripFor)
}

func trippedWords(p *price.Plan, what string, now holds.Instant) (reason, next string) {
	var left time.Duration
	if p.Tripped.Until != 0 {
		left = (p.Tripped.Until - now.Uptime).Duration()
	}
	return fmt.Sprintf("%s is refused while %s is tripped at %s, by %s", what, p.Client.Name, p.Device.Name, p.Tripped.Limit), nextAfterTrip(p, left)
}

func nextAfterTrip(p *price.Plan, left time.Duration) string {
	passes := "safe values"
	if slices.ContainsFunc(p.Items, func(it price.Item) bool { return it.Point != nil && it.Point.TowardSafe }) {
		passes += " and moves toward them"
	}
	next := fmt.Sprintf("only %s pass until an operator runs `reeflexd trips reset %s %s`", passes, p.Client.Name, p.Device.Name)
	if left > 0 {
		next = strings.Replace(next, "until", "for "+wait(left)+", or until", 1)
	}
	return next
}
