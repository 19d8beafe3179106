package opcua

import (
	"context"
	"errors"
	"time"

	"reeflexd/ot"
	"reeflexd/ot/opcua/channel"
	"reeflexd/ot/opcua/wire"
	"reeflexd/ot/peers"
)

// link is one request's way to the device.
type link struct {
	*upstream
	request *wire.Request
	cells   cells
	timeout time.Duration
	guard   *peers.Guard
	// cutOff ends the wait for the answer.
	cutOff context.Context

	answer   *wire.Response
	tooLarge bool
}

// Send ignores the lane, since a session has no queue to jump.
func (l *link) Send(ctx context.Context, _ ot.Lane, claim func() bool) (ot.Outcome, error) {
	l.writing.RLock()
	defer l.writing.RUnlock()
	if err := l.guard.Check(peers.At(l.channel.RemoteAddr())); err != nil {
		return ot.NotSent, err
	}
	call, err := l.start(ctx, l.request, func() bool { return !ot.Over(ctx) && claim() })
	if err != nil {
		l.tooLarge = errors.Is(err, channel.ErrTooLarge)
		return ot.NotSent, err
	}
	waiting, cancel := context.WithTimeout(l.cutOff, l.timeout)
	defer cancel()
	if l.answer, err = call.wait(waiting); err != nil {
		return ot.Unanswered, ot.ErrSilent
	}
	return l.answer.Outcome(l.cells.operations)
}

// tell gives the client the device's own answer, or a status for each operation.
func (l *link) tell(x *exchange, result ot.Result) {
	switch {
	case l.answer != nil:
		x.reply(l.answer.Raw)
	case l.tooLarge:
		x.fail(channel.ErrTooLarge)
	default:
		l.doubtUnread()
		x.reply(x.Refuse(l.cells.statuses(result), wire.Explanation{Rule: result.Rule, Reason: result.Reason, HoldID: result.HoldID}))
	}
}
