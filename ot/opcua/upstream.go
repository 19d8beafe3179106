package opcua

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"reeflexd/ot"
	"reeflexd/ot/opcua/channel"
	"reeflexd/ot/opcua/nodeid"
	"reeflexd/ot/opcua/wire"
)

// upstream is a channel to a device, with at most one session on it. It is
// never reconnected, so nothing can be sent twice or under another namespace table.
type upstream struct {
	channel *channel.Client
	remote  channel.Remote
	// socket is the channel's, and timeout the device's.
	socket   *socket
	timeout  time.Duration
	incoming allocation
	// heard is when a message last came, and busy is the plant's.
	heard moment
	busy  *moment
	// ctx ends when the device is lost or the session is closed, and has the cause.
	ctx  context.Context
	lose context.CancelCauseFunc

	// session is set while it is being made.
	session wire.CreatedSession
	table   atomic.Pointer[nodeid.Table]
	layouts layouts
	// auditTypes is the plant's.
	auditTypes *auditTypes

	// writing is read-locked by each write that awaits its answer, so that closing does not lose the answer.
	writing sync.RWMutex

	// longRead is held by the one Read that has long values in memory.
	longRead chan struct{}

	mu sync.Mutex
	// pending is nil once the channel has ended.
	pending map[uint32]awaited
}

type awaited struct {
	deliver receiver
	since   time.Time
}

// receiver is called once, with the device's response or with why there is none.
type receiver func(*wire.Response, error)

func newUpstream(c *channel.Client, remote channel.Remote, busy *moment) *upstream {
	u := &upstream{channel: c, remote: remote, busy: busy, session: wire.CreatedSession{Token: []byte{0, 0}}, pending: map[uint32]awaited{}}
	u.longRead = make(chan struct{}, 1)
	u.incoming.chargeTo(new(account))
	c.Room = &u.incoming
	u.ctx, u.lose = context.WithCancelCause(context.Background())
	context.AfterFunc(u.ctx, c.Close)
	return u
}

// receive hands out responses until the channel ends.
func (u *upstream) receive() {
	for u.ctx.Err() == nil {
		if err := u.receiveOne(); err != nil {
			u.lose(err)
		}
	}
	u.channel.Vacate()
	u.mu.Lock()
	orphans := u.pending
	u.pending = nil
	u.mu.Unlock()
	for _, orphan := range orphans {
		orphan.deliver(nil, ot.ErrUnreachable)
	}
}

func (u *upstream) receiveOne() error {
	m, err := u.channel.Receive()
	u.heard.mark()
	switch {
	case err != nil:
		return err
	case m.Aborted != nil:
		u.deliver(m.RequestID, nil, m.Aborted)
	case m.Head != nil:
		u.deliver(m.RequestID, nil, errNoRoom)
	default:
		return u.respond(m)
	}
	return nil
}

// respond fails if the response is malformed, or says that the session is gone.
func (u *upstream) respond(m channel.Message) error {
	p, err := wire.ParseResponse(m.Body)
	if err != nil {
		return err
	}
	switch p.Result {
	case ua.StatusBadSessionIDInvalid, ua.StatusBadSessionClosed, ua.StatusBadSessionNotActivated, ua.StatusBadSecureChannelIDInvalid:
		return p.Expect(0)
	}
	if err := p.HideAuditEvents(u.auditTypes.has); err != nil {
		u.deliver(m.RequestID, nil, err)
		return nil
	}
	u.deliver(m.RequestID, p, nil)
	return nil
}

func (u *upstream) deliver(requestID uint32, p *wire.Response, err error) {
	request, found := u.forget(requestID)
	if !found {
		return
	}
	// A Publish request is meant to wait.
	if err == nil && wire.IsGood(p.Result) && p.Service != id.PublishResponse_Encoding_DefaultBinary {
		u.busy.markIfSlow(request.since)
	}
	request.deliver(p, err)
}

// forget returns a request, unless it has been taken already.
func (u *upstream) forget(requestID uint32) (awaited, bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	request, found := u.pending[requestID]
	delete(u.pending, requestID)
	return request, found
}

func (u *upstream) outstanding() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return len(u.pending)
}

// send returns an error only if nothing was sent. Otherwise deliver is called. Only a write or a call has a claim.
func (u *upstream) send(ctx context.Context, parts [][]byte, claim func() bool, deliver receiver) (uint32, error) {
	requestID, expected := u.channel.NextRequestID(), false
	err := u.channel.Send(ctx, requestID, func() bool {
		expected = u.ctx.Err() == nil && (claim == nil || claim()) && u.expect(requestID, deliver)
		if expected && claim != nil {
			u.socket.Hurry(u.timeout)
		} else if expected {
			u.socket.Hurry(0)
		}
		return expected
	}, parts...)
	switch {
	case expected && err != nil:
		u.lose(err)
	case expected:
	case u.ctx.Err() != nil:
		return 0, ot.ErrUnreachable
	case errors.Is(err, channel.ErrUnclaimed):
		return 0, ot.ErrWithdrawn
	default:
		return 0, err
	}
	return requestID, nil
}

func (u *upstream) expect(requestID uint32, deliver receiver) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.pending != nil {
		u.pending[requestID] = awaited{deliver, time.Now()}
	}
	return u.pending != nil
}

// call is a request that has been sent, for a caller that waits.
type call struct {
	upstream *upstream
	id       uint32
	done     chan struct{}
	response *wire.Response
	err      error
}

func (u *upstream) start(ctx context.Context, q *wire.Request, claim func() bool) (c *call, err error) {
	c = &call{upstream: u, done: make(chan struct{})}
	c.id, err = u.send(ctx, q.WithToken(u.session.Token), claim, func(p *wire.Response, err error) {
		c.response, c.err = p, err
		close(c.done)
	})
	return c, err
}

// wait gives up when ctx ends. An answer that comes later is dropped.
func (c *call) wait(ctx context.Context) (*wire.Response, error) {
	select {
	case <-c.done:
		return c.response, c.err
	case <-ctx.Done():
		c.upstream.forget(c.id)
		return nil, ot.ErrSilent
	}
}

// ask sends a request of the gateway's own, and waits for the response.
func (u *upstream) ask(ctx context.Context, request []byte) (*wire.Response, error) {
	q, err := wire.ParseRequest(request)
	if err != nil {
		return nil, err
	}
	c, err := u.start(ctx, &q, nil)
	if err != nil {
		return nil, err
	}
	return c.wait(ctx)
}
