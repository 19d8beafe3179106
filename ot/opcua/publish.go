package opcua

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gopcua/opcua/ua"

	"reeflexd/ot/opcua/wire"
)

// maxOwed bounds the acknowledgements that wait for a request. The device only keeps the others' messages for longer.
const maxOwed = 1000 * wire.AcknowledgementSize

// publishing matches a session's Publish requests with the device's answers.
//
// A server drops the requests of a connection that was cut (OPC 10000-4, 6.7). The device sees no cut,
// and answers them still. So these spare requests stand in for the client's next ones, and a notification
// that comes before the client is back is kept.
type publishing struct {
	// conn is the session's connection, for those who do not hold front.mu.
	conn atomic.Pointer[connection]

	// mu is also held while answering, which never waits, so that notifications stay in order.
	mu sync.Mutex
	// atDevice counts the requests there. It is never less than those that wait here.
	atDevice int
	waiting  []*publishRequest
	kept     []wire.Notification
	room     allocation
	// owed has the acknowledgements of requests that were not sent.
	owed []byte
}

type publishRequest struct {
	*exchange
	acknowledgements int
	// expires is zero for a request with no timeout.
	expires time.Time
	// sent is false while a spare request stands in for it.
	sent bool
}

func (s *session) publish(x *exchange) error {
	acknowledgements, err := x.Acknowledgements(s.subscriptions.has)
	if err != nil {
		return err
	}
	w := &publishRequest{exchange: x, acknowledgements: len(acknowledgements) / wire.AcknowledgementSize}
	if x.TimeoutHint > 0 {
		w.expires = time.Now().Add(x.TimeoutHint)
	}
	x.dropBody()
	send, err := s.queuePublish(w, acknowledgements)
	if send != nil {
		send()
	}
	return err
}

// queuePublish returns what is to be done outside the lock, if anything.
func (s *session) queuePublish(w *publishRequest, acknowledgements []byte) (send func(), err error) {
	p := &s.publishing
	p.mu.Lock()
	defer p.mu.Unlock()
	if w.conn != p.conn.Load() {
		return nil, errNoSession
	}
	p.dismiss()
	p.forget(func(n wire.Notification) bool { return !s.subscriptions.has(n.Subscription) })
	switch {
	case len(p.kept) > 0:
		w.reply(w.AnswerPublish(p.kept[0], w.acknowledgements))
		p.room.Give(len(p.kept[0].Encoded))
		p.kept = slices.Delete(p.kept, 0, 1)
	case p.atDevice > len(p.waiting):
		p.waiting = append(p.waiting, w)
	case s.up.outstanding() >= maxOutstanding:
		return nil, errTooManyOutstanding
	default:
		p.waiting = append(p.waiting, w)
		return s.sender(w, acknowledgements), nil
	}
	p.owed = append(p.owed, acknowledgements[:min(len(acknowledgements), maxOwed-len(p.owed))]...)
	return nil, nil
}

// sender needs mu. The device is given no timeout, since asyncua drops a request that has run out without a word.
func (s *session) sender(w *publishRequest, acknowledgements []byte) func() {
	p := &s.publishing
	all := slices.Concat(p.owed, acknowledgements)
	asAsked := len(p.owed) == 0 && len(all) == w.acknowledgements*wire.AcknowledgementSize
	w.sent, p.owed = true, nil
	p.atDevice++
	return func() {
		receive := func(response *wire.Response, err error) { s.published(w, asAsked, response, err) }
		request, err := w.Publish(all)
		if err == nil {
			_, err = s.up.send(s.ctx, request.WithToken(s.up.session.Token), nil, receive)
		}
		if err != nil {
			receive(nil, err)
		}
	}
}

// published takes the device's answer to the request that was sent for w.
func (s *session) published(w *publishRequest, asAsked bool, response *wire.Response, err error) {
	p := &s.publishing
	p.mu.Lock()
	defer p.mu.Unlock()
	p.atDevice--
	p.dismiss()
	var n wire.Notification
	failure := err
	if err == nil {
		n, failure = response.Notification()
	}
	if own := slices.Index(p.waiting, w); own >= 0 {
		p.waiting = slices.Delete(p.waiting, own, own+1)
		switch {
		case err != nil:
			w.fail(err)
		case asAsked || failure != nil:
			w.reply(response.Raw)
		default:
			w.reply(w.AnswerPublish(n, w.acknowledgements))
		}
		return
	}
	if failure == nil {
		s.deliver(n)
	} else if p.atDevice < len(p.waiting) {
		// The device's receiver must not wait for a write to the device.
		w.conn.tasks.Go(s.sender(p.waiting[p.firstUnsent()], nil))
	}
}

func (p *publishing) firstUnsent() int {
	return slices.IndexFunc(p.waiting, func(w *publishRequest) bool { return !w.sent })
}

// deliver gives a notification to a request that it was not meant for, or keeps it.
// Without room it is left to Republish. It needs mu.
func (s *session) deliver(n wire.Notification) {
	switch p := &s.publishing; {
	case len(p.waiting) > 0:
		next := max(p.firstUnsent(), 0)
		w := p.waiting[next]
		p.waiting = slices.Delete(p.waiting, next, next+1)
		w.reply(w.AnswerPublish(n, w.acknowledgements))
	case !n.KeepAlive && s.ctx.Err() == nil && p.room.takeUpTo(maxOverdraft, len(n.Encoded)):
		p.kept = append(p.kept, n)
	}
}

func (p *publishing) keptOf(subscription uint32) []wire.Notification {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.kept), func(n wire.Notification) bool { return n.Subscription != subscription })
}

func (s *session) inherit(missed []wire.Notification) {
	s.publishing.mu.Lock()
	defer s.publishing.mu.Unlock()
	s.publishing.dismiss()
	for _, n := range missed {
		s.deliver(n)
	}
}

// dismiss ends the requests whose answer the client would not take. It needs mu.
func (p *publishing) dismiss() {
	now := time.Now()
	p.waiting = slices.DeleteFunc(p.waiting, func(w *publishRequest) bool {
		switch {
		case w.conn.ctx.Err() != nil:
		case w.conn != p.conn.Load():
			w.fault(ua.StatusBadSecureChannelIDInvalid, "the session has moved to another channel")
		case !w.expires.IsZero() && now.After(w.expires):
			w.fault(ua.StatusBadTimeout, "nothing was published within the request's timeout")
		default:
			return false
		}
		return true
	})
}

// forget needs mu.
func (p *publishing) forget(which func(wire.Notification) bool) {
	p.kept = slices.DeleteFunc(p.kept, func(n wire.Notification) bool {
		if !which(n) {
			return false
		}
		p.room.Give(len(n.Encoded))
		return true
	})
}

func (p *publishing) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.forget(func(wire.Notification) bool { return true })
}

// republish sees to it that a notification which the client fetches itself does not come a second time.
func (s *session) republish(x *exchange) error {
	subscription, sequence := x.Uint32(), x.Uint32()
	if err := s.subscriptions.check(subscription); err != nil {
		return err
	}
	return s.pass(x, func(response *wire.Response) {
		// asyncua answers with an empty message 0 for one that it lacks. Clients would ask without end, and from the start.
		if response.Uint32() != sequence {
			response.Raw = x.Fault(ua.StatusBadMessageNotAvailable, "the device does not have that message")
			return
		}
		p := &s.publishing
		p.mu.Lock()
		defer p.mu.Unlock()
		if x.conn.ctx.Err() == nil {
			p.forget(func(n wire.Notification) bool { return n.Subscription == subscription && n.Sequence == sequence })
		}
	})
}
