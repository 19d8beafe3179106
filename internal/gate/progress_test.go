package gate

import (
	"strings"
	"testing"
	"time"

	"reeflexd/decide/holds"
	"reeflexd/internal/check"
)

func TestThePulseFailsOnlyWhileOneRequestOutstaysItsDeadlines(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	pulse := r.Pulse()
	after := func(d time.Duration) error {
		r.change(func() { r.now.Uptime += holds.Span(d) })
		return pulse.Check()
	}
	check.Must(t, after(time.Hour))

	// A request that is never finished is what a deadlock in a relay leaves behind.
	first, second := r.joinLine(t.Context()), r.joinLine(t.Context())
	check.Must(t, after(time.Hour))
	check.Must(t, after(r.Config().Devices["plant"].Timeout+stayMargin))
	r.leaveLine(first)
	check.Must(t, after(time.Hour))
	if err := after(r.LongestStay() + time.Second); err == nil || !strings.Contains(err.Error(), "plant") {
		t.Fatalf("the pulse of a stuck line is %v", err)
	}
	r.leaveLine(second)
	check.Must(t, after(time.Hour))
}
