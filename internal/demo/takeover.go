package demo

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/simonvetter/modbus"

	"reeflexd/internal/door/view"
)

// A takeover is the story of a Cluster.
type takeover struct {
	*Cluster
	ctx             context.Context
	active, standby *member
	value           uint16
}

// Play tells the story. Each answer and each time that it prints is measured.
func (c *Cluster) Play(ctx context.Context) error {
	fmt.Fprintf(c.out, "Two gateways, a and b, stand before a simulated oven, and w is their witness. An optimiser, \"tuner\", may make %d changes an hour.\n"+
		"On loopback there is no shared address to move, so the tuner tries both gateways.\n", clusterBudget)
	s := &takeover{Cluster: c, ctx: ctx, active: c.a, standby: c.b, value: firstStep}
	return play(c.out, []scene{
		{"The members find each other, and elect the active one.", s.awaitWhole},
		{"The tuner spends half of its budget.", func() error { return s.steps(clusterBudget / 2) }},
		{"The active member is killed, and the standby takes over.", s.kill},
		{"The budget has not begun again: the other half passes, and the next change is held.", s.spendRest},
		{"The member that was killed comes back as the standby.", func() error { return errors.Join(s.standby.start(), s.awaitWhole()) }},
		{"A handover, as before an upgrade. The hold goes with it.", s.handOver},
		{"Each member has the audit, with its chain unbroken.", func() error {
			return errors.Join(s.show(s.a, "audit", "verify"), s.show(s.b, "audit", "verify"), s.show(s.w, "audit", "verify"))
		}},
	})
}

func (s *takeover) awaitWhole() error {
	if err := await(s.ctx, "each member has caught up", func() bool {
		s.active, s.standby = s.standby, s.active
		seen := s.active.cluster(s.ctx)
		return seen != nil && seen.Role == view.Active && len(seen.Problems) == 0 && !slices.ContainsFunc(seen.Members, func(m view.Member) bool {
			return !m.Votes || m.Role == view.Lost || m.AuditHead != seen.Members[0].AuditHead
		})
	}); err != nil {
		return err
	}
	return s.show(s.active, "cluster", "status")
}

// step repeats the next change at both gateways, until one has decided it.
func (s *takeover) step(want error) error {
	s.value += creepStep
	var answer error
	err := await(s.ctx, "a gateway takes the change", func() bool {
		if answer = s.active.write(s.value); answer == nil || errors.Is(answer, modbus.ErrServerDeviceBusy) {
			return true
		}
		s.active, s.standby = s.standby, s.active
		return false
	})
	if err != nil {
		return err
	} else if !errors.Is(answer, want) {
		return fmt.Errorf("the tuner was answered %q, not %q", fmt.Sprint(answer), fmt.Sprint(want))
	}
	verdict := "written"
	if answer != nil {
		verdict = "held for an operator"
	}
	indent(s.out, fmt.Sprintf("%.1f degC through %s: %s.", float64(s.value)/10, s.active.name, verdict))
	return nil
}

func (s *takeover) steps(n int) (err error) {
	for ; n > 0 && err == nil; n-- {
		err = s.step(nil)
	}
	return err
}

func (m *member) write(value uint16) error {
	tuner, err := dialOven(m.oven)
	if err != nil {
		return err
	}
	defer tuner.Close()
	return tuner.WriteRegister(setpoint, value)
}

func (s *takeover) kill() error {
	// A member that is killed in the middle of a write makes its heir wait for that write's timeout.
	time.Sleep(500 * time.Millisecond)
	indent(s.out, fmt.Sprintf("kill -9 %d, which is %s", s.active.process.Process.Pid, s.active.name))
	began := time.Now()
	s.active.kill()
	if err := s.step(nil); err != nil {
		return err
	}
	indent(s.out, fmt.Sprintf("That was %.1f s after the kill.", time.Since(began).Seconds()))
	return nil
}

func (s *takeover) spendRest() error {
	if err := s.steps(clusterBudget/2 - 1); err != nil {
		return err
	}
	return s.step(modbus.ErrServerDeviceBusy)
}

func (s *takeover) handOver() error {
	if err := s.show(s.active, "cluster", "handover"); err != nil {
		return err
	}
	s.active, s.standby = s.standby, s.active
	if err := await(s.ctx, "the heir serves", func() bool { return errors.Is(s.active.write(s.value), modbus.ErrServerDeviceBusy) }); err != nil {
		return err
	}
	return s.show(s.active, "holds", "list")
}

// Stay prints commands to try, and waits until ctx ends.
func (c *Cluster) Stay(ctx context.Context) {
	fmt.Fprint(c.out, "\nThe cluster stays up until Ctrl-C. In another terminal, try:\n")
	for _, m := range []*member{c.a, c.b} {
		host, port, _ := net.SplitHostPort(m.oven)
		fmt.Fprintf(c.out, `
  %[1]s --config %[2]s cluster status
  mbpoll -1 -0 -p %[4]s -r 100 %[3]s    # read the setpoint through %[5]s
  kill -STOP %[6]d    # %[5]s stands still, until kill -CONT %[6]d
`, command(), quoted(m.configPath()), host, port, m.name, m.process.Process.Pid)
	}
	<-ctx.Done()
}
