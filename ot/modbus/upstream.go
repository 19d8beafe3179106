package modbus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"reeflexd/ot"
	"reeflexd/ot/peers"
)

// upstream keeps the one connection to a host, for all the devices behind it.
type upstream struct {
	address           string
	devices           []*device
	began             time.Time
	dial              dialer
	connectDelay, gap time.Duration
	maxInflight       int
	patience          patience
	log               *slog.Logger
	status            atomic.Pointer[status]
	wasUp             atomic.Bool
	// bus is nil unless it is an RTU line.
	bus *bus

	// mu is released with unlock, which concludes what failed under it.
	mu      sync.Mutex
	failed  *exchange
	queue   queue
	session *session // nil while not connected
	// down is set between attempts to connect, when a request has nothing to wait for.
	down error
	// dialled is set while somebody waits for the end of an attempt to connect, and is closed then.
	dialled     chan struct{}
	sweep, pace alarm
	// gathering is set while a goroutine has undertaken to send what is queued.
	gathering bool
	// writing has the device of each write that keeps the line clear.
	writing []*device
}

type status struct {
	problem string
	// ready is when connect_delay ends, and zero while not connected.
	ready time.Time
	peer  peers.Peer
	// checked is when the last connection, or attempt at one, ended.
	checked time.Time
}

func newUpstream(d Device, patience patience, log *slog.Logger) *upstream {
	u := &upstream{
		address: d.Upstream, began: time.Now(), connectDelay: d.ConnectDelay, gap: d.RequestGap,
		maxInflight: min(max(d.MaxInflight, 1), maxOrdinary), patience: patience, log: log.With("upstream", d.Upstream),
	}
	if d.RTU {
		u.bus, u.maxInflight = &bus{pause: d.Serial.pause()}, 1
	}
	u.dial = dialerFor(d, u.bus, patience)
	u.sweep.ring, u.pace.ring = u.expire, u.resume
	u.status.Store(&status{problem: "connecting to " + u.address})
	return u
}

func (u *upstream) health() ot.Health {
	s := u.status.Load()
	if s.ready.IsZero() || time.Now().Before(s.ready) {
		return ot.Health{Problem: s.problem, Checked: s.checked}
	}
	return ot.Health{Connected: true}
}

// run keeps the upstream connected until ctx ends.
func (u *upstream) run(ctx context.Context) {
	var backoff time.Duration
	for {
		worked, err := u.connect(ctx, backoff > 0)
		if ctx.Err() != nil {
			u.shutDown()
			return
		}
		u.status.Store(&status{problem: err.Error(), checked: time.Now()})
		if worked {
			// Devices drop idle connections, so what waits gets a new one at once.
			u.log.Debug("reconnecting to the device", "problem", err)
			backoff = 0
			continue
		}
		if backoff == 0 {
			u.log.Warn("the device is not connected", "problem", err)
		}
		backoff = min(max(2*backoff, minBackoff), maxBackoff)
		u.setDown(fmt.Errorf("%w: %w", ot.ErrUnreachable, err))
		select {
		case <-time.After(backoff):
			u.setDown(nil)
		case <-ctx.Done():
		}
	}
}

// connect serves one connection to its end. It worked if it carried a reply or lasted.
func (u *upstream) connect(ctx context.Context, wasDown bool) (worked bool, err error) {
	var guards peers.Guards
	for _, d := range u.devices {
		guards = append(guards, d.Guard)
	}
	w, peer, err := u.dial(ctx, guards)
	if err != nil {
		return false, err
	}
	defer context.AfterFunc(ctx, func() { w.Close() })()
	ready := time.Now().Add(u.connectDelay)
	s := &session{wire: w, peer: peer, notBefore: ready}
	// On an RTU line the ids never leave this side.
	s.abandoned, s.wholeIDs = map[uint16]frame{}, u.bus != nil
	u.begin(s)
	defer u.watch(s, guards)()
	for err == nil {
		var f frame
		if f, err = w.receive(); err == nil {
			u.deliver(s, f)
		} else if bad, ok := errors.AsType[spoiled](err); ok {
			u.spoil(s, bad)
			err = nil
			continue
		}
		if err == nil && wasDown {
			wasDown = false
			u.log.Info("the device is answering again")
		}
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("the device closed the connection")
	}
	u.mu.Lock()
	defer u.unlock()
	u.drop(s, err)
	return s.answered || time.Since(ready) > maxBackoff, s.broken
}

// watch ends a session that none of its devices may have any longer.
func (u *upstream) watch(s *session, guards peers.Guards) (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	go guards.Watch(ctx, s.peer, func(why error) {
		u.mu.Lock()
		defer u.unlock()
		if u.session == s {
			u.drop(s, why)
		}
	})
	return stop
}

func (u *upstream) begin(s *session) {
	u.mu.Lock()
	defer u.unlock()
	u.session = s
	u.tellDialled()
	u.wasUp.Store(true)
	u.status.Store(&status{problem: "waiting for connect_delay to pass", ready: s.notBefore, peer: s.peer})
	u.pump(time.Now())
}

// drop closes a session, and fails what it had sent: nothing is ever sent again.
func (u *upstream) drop(s *session, why error) {
	s.wire.Close()
	s.broken = cmp.Or(s.broken, why)
	for _, x := range s.inflight {
		u.fail(x, fmt.Errorf("%w: %w", ot.ErrUnreachable, why))
	}
	s.inflight, s.overtaken, u.session = nil, 0, nil
}

func (u *upstream) setDown(why error) {
	u.mu.Lock()
	defer u.unlock()
	if u.down = why; why != nil {
		u.tellDialled()
		u.queue.removeIf(func(x *exchange) bool {
			u.fail(x, why)
			return true
		})
	}
}

func (u *upstream) tellDialled() {
	if u.dialled != nil {
		close(u.dialled)
		u.dialled = nil
	}
}

// whyDown returns the error with which a request would fail at once. While it connects that is not known, so it returns what to wait for.
func (u *upstream) whyDown() (dialled <-chan struct{}, _ error) {
	u.mu.Lock()
	defer u.unlock()
	if u.session == nil && u.down == nil && u.dialled == nil {
		u.dialled = make(chan struct{})
	}
	return u.dialled, u.down
}

func (u *upstream) shutDown() {
	u.status.Store(&status{problem: "the relay has stopped"})
	u.setDown(ot.ErrUnreachable)
	u.mu.Lock()
	defer u.unlock()
	u.sweep.stop()
	u.pace.stop()
}
