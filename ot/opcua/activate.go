package opcua

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/gopcua/opcua/ua"

	"reeflexd/ot"
	"reeflexd/ot/opcua/channel"
	"reeflexd/ot/opcua/wire"
)

// Some clients, such as gopcua, try a refused login again with no pause. So beyond
// promptRefusals, and one more every promptEvery, a refusal comes only after refusalPause.
const (
	promptRefusals = 10
	promptEvery    = 10 * time.Second
	refusalPause   = 2 * time.Second
)

// activateSession logs a client in, or moves its session to a new channel
// (OPC 10000-4, ActivateSession). That takes a while, so it does not hold up
// the channel's other sessions.
func (c *connection) activateSession(x *exchange) error {
	if len(x.Raw) > maxGuestRequest {
		return wire.Errorf(ua.StatusBadEncodingLimitsExceeded, "a login has more than %d bytes", maxGuestRequest)
	}
	asked, err := x.ActivateSession()
	if err != nil {
		return err
	}
	s, nonce, err := c.takeNonce(x)
	if err != nil {
		return err
	}
	c.tasks.Go(func() {
		err := c.activate(s, asked, nonce)
		if err == nil {
			nonce = channel.Nonce()
		} else if !c.refusals.Allow() {
			ot.Pause(c.ctx, refusalPause)
		}
		c.mu.Lock()
		s.nonce = nonce
		c.activating--
		c.mu.Unlock()
		switch {
		case err == nil:
			x.answer(&ua.ActivateSessionResponse{ResponseHeader: x.Header(), ServerNonce: nonce})
		case errors.Is(err, ot.ErrUnreachable) || c.ctx.Err() != nil:
			x.fault(ua.StatusBadNoCommunication, "the gateway is not connected to the device: see `reeflexd status`")
		default:
			x.refuse(err)
		}
	})
	return nil
}

func (c *connection) takeNonce(x *exchange) (*session, []byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.sessions[x.Token]
	switch {
	case s == nil || s.conn != c && !s.mayMoveTo(c):
		return nil, nil, errNoSession
	case s.nonce == nil || c.activating >= maxUnactivated:
		return nil, nil, wire.Errorf(ua.StatusBadTCPServerTooBusy, "an earlier activation is still under way")
	}
	nonce := s.nonce
	s.nonce = nil
	c.activating++
	return s, nonce, nil
}

// mayMoveTo needs mu.
func (s *session) mayMoveTo(c *connection) bool {
	old := s.conn.channel
	switch {
	case s.login == nil || old.Security != c.channel.Security:
		return false
	case old.Security.Mode == Sign && s.login.kind == ua.UserTokenTypeAnonymous:
		// The token was readable, and nothing else would prove the user.
		return false
	}
	return old.Peer == nil || old.Peer.Fingerprint == c.channel.Peer.Fingerprint
}

func (c *connection) activate(s *session, asked wire.ActivateSession, nonce []byte) error {
	if !channel.Verify(c.channel.Security.Policy, c.channel.Peer, c.Identity.Certificate, nonce, asked.Signature) {
		return wire.Errorf(ua.StatusBadApplicationSignatureInvalid, "the client's signature is wrong")
	}
	login, err := c.logIn(asked, nonce)
	if err != nil {
		return err
	}
	first, err := c.seat(s, login)
	if err != nil {
		return err
	}
	var up *upstream
	if first {
		up, err = c.plant.open(s.ctx, asked.Locales)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err != nil:
		s.seated = ""
		return err
	case s.ctx.Err() != nil:
		return errNoSession
	case first:
		s.login, s.up, s.account = login, up, c.accountOf(login.client)
		s.line.backlog.chargeTo(s.account)
		s.publishing.room.chargeTo(s.account)
		context.AfterFunc(s.ctx, s.publishing.end)
		up.incoming.chargeTo(s.account)
		context.AfterFunc(up.ctx, func() { c.lose(s) })
	default:
		s.conn.count(-1)
	}
	s.conn, s.expires = c, time.Now().Add(s.timeout)
	s.publishing.conn.Store(c)
	c.count(+1)
	c.incoming.chargeTo(s.account)
	c.socket.unread.chargeTo(s.account)
	return nil
}

// seat finds a session its place at the device, unless it has one. The last
// place is kept for a client that has none, and a session whose connection
// broke gives way.
func (c *connection) seat(s *session, login *login) (first bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.login != nil {
		if s.login.client != login.client || s.login.kind != login.kind {
			return false, wire.Errorf(ua.StatusBadIdentityChangeNotSupported, "a session cannot change its user")
		}
		return false, nil
	}
	name := cmp.Or(login.client, c.from.String())
	for {
		free, absent := c.places(name)
		switch {
		case free > 0:
			s.seated = name
			return true, nil
		case absent == nil:
			return false, wire.Errorf(ua.StatusBadTooManySessions, "no session is free for %s: max_sessions is %d", name, c.MaxSessions)
		}
		c.end(absent)
	}
}

// places counts the places open to a client, and finds the session that would
// give way first. It needs mu.
func (f *front) places(name string) (free int, absent *session) {
	free = f.MaxSessions - 1
	kept := 0
	for _, s := range f.sessions {
		if s.seated == "" {
			continue
		}
		free--
		if s.seated == name {
			kept = 1
		}
		if s.conn.ctx.Err() != nil && (absent == nil || s.expires.Before(absent.expires)) {
			absent = s
		}
	}
	return free - kept, absent
}
