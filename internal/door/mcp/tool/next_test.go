package tool

import (
	"testing"

	"reeflexd/decide"
	"reeflexd/internal/gate/price"
)

func TestAnAgentIsToldToRetryAfterAPassingCause(t *testing.T) {
	for _, rule := range []decide.Rule{price.RuleInDoubt, price.RuleNoAnswer, price.RuleCannotRecord, price.RuleReserved} {
		if next := AfterRefusal(decide.Deny, rule, ""); next.Step != RetryLater {
			t.Errorf("after %s the next step is %s, not %s", rule, next.Step, RetryLater)
		}
	}
}
