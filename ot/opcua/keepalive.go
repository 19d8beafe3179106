package opcua

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"reeflexd/ot"
	"reeflexd/ot/opcua/wire"
)

const (
	// A session is checked every keepaliveEvery. While the check waits, the device
	// may be silent for maxSilence at a time, and busy with other work for maxBusy.
	keepaliveEvery = 3 * time.Second
	maxSilence     = 15 * time.Second
	maxBusy        = 5 * time.Minute
	// An answer that takes longer than slowAnswer shows that the device is behind with its work.
	slowAnswer = time.Second
)

// A moment is when something last happened. At first it is long ago.
type moment struct{ sinceOrigin atomic.Int64 }

var origin = time.Now().Add(-time.Hour)

func (m *moment) mark()              { m.sinceOrigin.Store(int64(time.Since(origin))) }
func (m *moment) age() time.Duration { return time.Since(origin) - time.Duration(m.sinceOrigin.Load()) }

// markIfSlow is for work that began then, and has just ended.
func (m *moment) markIfSlow(began time.Time) {
	if time.Since(began) > slowAnswer {
		m.mark()
	}
}

// silence is how long the device has given no sign that it will answer this session. A quick
// answer to another session is no such sign: this one's connection may be the only one that is dead.
func (u *upstream) silence() time.Duration { return min(u.heard.age(), u.busy.age()) }

// keep checks a session until ctx ends, or the session is lost.
func (u *upstream) keep(ctx context.Context, answered func(*upstream)) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(u.ctx, cancel)
	for {
		select {
		case <-time.After(keepaliveEvery):
		case <-u.channel.Renewed:
		case <-ctx.Done():
			return
		}
		err := u.check(ctx)
		// A busy device that refuses one read is still there.
		if _, refused := errors.AsType[*wire.Error](err); err != nil && !refused && ctx.Err() == nil {
			u.lose(err)
		} else {
			answered(u)
		}
	}
}

func (u *upstream) check(ctx context.Context) error {
	ctx, giveUp := context.WithTimeout(ctx, maxBusy)
	defer giveUp()
	go func() {
		defer giveUp()
		for left := maxSilence; left > 0 && ot.Pause(ctx, left); {
			left = maxSilence - u.silence()
		}
	}()
	return u.readTable(ctx)
}
