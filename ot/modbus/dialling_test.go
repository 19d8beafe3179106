package modbus

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"time"

	"reeflexd/internal/check"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
	"reeflexd/ot/peers"
)

func TestAReadOfNothingWaitsForTheEndOfAnAttemptToConnect(t *testing.T) {
	t.Parallel()
	for name, connects := range map[string]bool{"it connects": true, "it fails": false} {
		t.Run(name, func(t *testing.T) {
			settings := Device{Upstream: modbustest.NewDevice(t).Addr(), Timeout: check.Patience}
			u, proceed := newUpstream(settings, defaultPatience, slog.New(slog.DiscardHandler)), make(chan struct{})
			dial := u.dial
			u.dial = func(ctx context.Context, guards peers.Guards) (wire, peers.Peer, error) {
				if <-proceed; !connects {
					return nil, peers.Peer{}, errors.New("no route")
				}
				return dial(ctx, guards)
			}
			r := reader{device: &device{Device: settings, upstream: u}}
			var running sync.WaitGroup
			t.Cleanup(running.Wait)
			running.Go(func() { u.run(t.Context()) })

			brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
			defer cancel()
			err := r.Read(brief, ot.Ordinary, nil, nil)
			close(proceed)
			check.Equal(t, "that it has waited", errors.Is(err, context.DeadlineExceeded), true)
			err = r.Read(t.Context(), ot.Ordinary, nil, nil)
			check.Equal(t, "that it has passed, and that it has found the device down", [2]bool{err == nil, errors.Is(err, ot.ErrUnreachable)}, [2]bool{connects, !connects})
		})
	}
}
