package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/gate/price"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// One lost answer holds up the reads behind it for its timeout. A relay may then keep that device off a shared line for less than lostFor.
const lostFor = 4 * time.Second

// lostAnswer follows the pricing. It returns an error for a request that is refused only because another device has just
// begun not to answer. Its client is then told to try again, as when its own device is late, and not that it broke a rule.
func (p *passage) lostAnswer(now holds.Instant) (err error) {
	if p.Others == nil {
		return nil
	}
	for i, readErr := range p.Others.ReadErrors {
		other := p.Others.Snapshots[i].Device
		d := p.gate.devices[other.Name]
		if readErr == nil {
			d.silentSince = nil
		}
		if !errors.Is(readErr, ot.ErrSilent) && !errors.Is(readErr, context.DeadlineExceeded) {
			continue
		}
		if d.silentSince == nil {
			d.silentSince = new(now.Uptime)
		}
		if rule := p.ruleInDoubt(); rule != nil && now.Uptime-*d.silentSince < holds.Span(other.Timeout+lostFor) &&
			slices.ContainsFunc(rule.Operands, func(o mapping.Operand) bool { return o.Device == other.Name }) {
			err = fmt.Errorf("%s did not answer in time, and the rule %s needs it", other.Name, rule.Name)
		}
	}
	return err
}

// ruleInDoubt returns the rule that has decided, if no rule is broken for sure. A freeze denies an unchanged value only for such a rule.
func (p *passage) ruleInDoubt() *mapping.Rule {
	it := p.Decisive
	if it == nil || len(it.Broken) == 0 || !mapping.IsRule(p.Verdict.Rule) && (p.Verdict.Rule != decide.Frozen || !it.Unchanged) ||
		p.Observing() || p.Trips != nil || slices.ContainsFunc(slices.Concat(p.Broken, it.Broken), func(b price.BrokenRule) bool { return b.Surely }) {
		return nil
	}
	return it.Broken[0].Rule
}
