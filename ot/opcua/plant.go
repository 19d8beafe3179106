package opcua

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/gopcua/opcua/ua"

	"reeflexd/ot"
	"reeflexd/ot/opcua/wire"
)

const closeTimeout = time.Second

// plant makes the sessions with one device, and keeps one for the gateway itself.
type plant struct {
	Device
	Trust
	tasks          *sync.WaitGroup
	log            *slog.Logger
	deviceSessions deviceSessions
	channels       channels
	// busy is when the device last showed that it is behind with its work.
	busy       moment
	auditTypes auditTypes

	mu      sync.Mutex
	own     *upstream
	problem string
	// checked is when the device last answered the check of own or, without own, when the problem was last met.
	checked time.Time
	retry   retry
	// settled is open while own is there or is being made, and closed between tries.
	settled chan struct{}
}

func newPlant(device Device, trust Trust, tasks *sync.WaitGroup, log *slog.Logger) *plant {
	return &plant{
		Device: device, Trust: trust, tasks: tasks, log: log, deviceSessions: deviceSessions{most: device.MaxSessions, tasks: tasks},
		settled: make(chan struct{}), problem: "connecting",
	}
}

// watch keeps the gateway's own session up. It is the only one to try again by itself.
func (p *plant) watch(ctx context.Context) {
	for {
		u, err := p.attempt(ctx, nil)
		p.mu.Lock()
		close(p.settled)
		if err == nil {
			p.own, p.problem, p.checked, p.settled = u, "", time.Now(), make(chan struct{})
		}
		p.mu.Unlock()
		if err == nil {
			p.log.Info("connected to the device")
			<-u.ctx.Done()
			p.note(ctx, context.Cause(u.ctx))
		}
		if !ot.Pause(ctx, minBackoff) {
			return
		}
		if err != nil {
			p.mu.Lock()
			p.settled = make(chan struct{})
			p.mu.Unlock()
		}
	}
}

// open makes a client's session, which lasts as long as ctx. While the gateway has none of its
// own, clients only wait for that. Otherwise their sessions are made side by side, as they would be directly.
func (p *plant) open(ctx context.Context, locales []string) (*upstream, error) {
	p.mu.Lock()
	connected, settled := p.hasOwn(), p.settled
	p.mu.Unlock()
	if !connected {
		select {
		case <-settled:
		case <-ctx.Done():
			return nil, ot.ErrUnreachable
		}
	}
	if p.session() == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		return nil, p.retry.refusal()
	}
	return p.attempt(ctx, locales)
}

// attempt makes a session, unless one has just failed.
func (p *plant) attempt(ctx context.Context, locales []string) (*upstream, error) {
	p.mu.Lock()
	before := p.retry
	p.mu.Unlock()
	if !before.due() {
		if before.barred != nil {
			p.note(ctx, before.barred) // It may have been a client's session that found out.
		}
		return nil, before.refusal()
	}
	u, err := p.connect(ctx, locales)
	if err != nil {
		return nil, p.failed(ctx, err)
	}
	p.mu.Lock()
	p.retry = retry{}
	p.mu.Unlock()
	p.deviceSessions.opened(u.session)
	p.tasks.Go(func() { p.endIfRevoked(u) })
	p.tasks.Go(func() {
		u.keep(ctx, p.heard)
		p.deviceSessions.ended(u.session, u.closeSession())
	})
	return u, nil
}

// endIfRevoked watches the certificate of a session's device. One that only expires ends no session, since stops would be lost with it.
func (p *plant) endIfRevoked(u *upstream) {
	for u.channel.Peer != nil && ot.Pause(u.ctx, sweepEvery) {
		if err := p.Store.CheckRevoked(u.channel.Peer); err != nil {
			u.lose(fmt.Errorf("the device's %w", err))
		}
	}
}

func (p *plant) failed(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ot.ErrUnreachable
	}
	p.mu.Lock()
	err = p.retry.failed(err)
	refusal := p.retry.refusal()
	p.mu.Unlock()
	p.note(ctx, err)
	return refusal
}

// note logs a problem once, however often it comes back.
func (p *plant) note(ctx context.Context, err error) {
	err = inPlainWords(err)
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.hasOwn() {
		p.checked = time.Now()
	}
	if ctx.Err() == nil && p.problem != err.Error() {
		p.problem = err.Error()
		p.log.Warn("no session with the device", "problem", p.problem)
	}
}

func inPlainWords(err error) error {
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("the device closed the connection")
	case errors.Is(err, os.ErrDeadlineExceeded):
		return ot.ErrSilent
	}
	return err
}

// hasOwn needs mu.
func (p *plant) hasOwn() bool { return p.own != nil && p.own.ctx.Err() == nil }

// heard notes that a session's check was answered.
func (p *plant) heard(u *upstream) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if u == p.own {
		p.checked = time.Now()
	}
}

func (p *plant) session() *upstream {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.hasOwn() {
		return nil
	}
	return p.own
}

func (p *plant) health() ot.Health {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case !p.hasOwn():
		return ot.Health{Problem: p.problem, Checked: p.checked}
	case min(time.Since(p.checked), p.own.silence()) > keepaliveEvery+max(p.Timeout, keepaliveEvery):
		// A check that is overdue says so long before the session is given up.
		return ot.Health{Connected: true, Problem: ot.ErrSilent.Error(), Checked: time.Now()}
	}
	return ot.Health{Connected: true, Checked: p.checked}
}

// Read reads through the gateway's own session.
func (p *plant) Read(ctx context.Context, lane ot.Lane, spans []ot.Span, values []ot.Value) error {
	u := p.session()
	if u == nil {
		return ot.ErrUnreachable
	}
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	return u.Read(ctx, lane, spans, values)
}

// closeSession frees the session's place at once, where the device would keep it until its timeout.
func (u *upstream) closeSession() (answered bool) {
	u.writing.Lock()
	defer u.writing.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_, err := u.ask(ctx, wire.Encode(&ua.CloseSessionRequest{RequestHeader: wire.NewRequestHeader(), DeleteSubscriptions: true}))
	u.lose(err)
	return err == nil
}
