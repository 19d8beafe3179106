package opcua

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"time"

	"reeflexd/ot"
	"reeflexd/ot/opcua/channel"
	"reeflexd/ot/opcua/pki"
	"reeflexd/ot/peers"
)

const (
	productURI  = "urn:reeflexd"
	defaultPort = "4840"
	maxResponse = 32 << 20
	// upstreamTimeoutMillis is how long a device should keep a session of a gateway that has vanished.
	upstreamTimeoutMillis = 30_000
	dialTimeout           = 10 * time.Second
	// connectTimeout allows for the slow RSA of small controllers, at each step of a login.
	connectTimeout = 2 * time.Minute
)

// hostPort returns the TCP address in an opc.tcp URL.
func hostPort(endpoint string) (string, error) {
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "opc.tcp" || u.Hostname() == "" || u.User != nil {
		return "", errors.New("it is not of the form opc.tcp://HOST:PORT")
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort)), nil
}

// connect makes a session. The addresses that the device announces are never
// used: the gateway connects only where it is configured to.
func (p *plant) connect(ctx context.Context, locales []string) (*upstream, error) {
	if p.NoUpstream != nil {
		return nil, p.NoUpstream
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	u, err := p.reach(ctx)
	for err == nil {
		if err = p.begin(ctx, u, locales); err == nil {
			return u, nil
		}
		if !isFull(err) {
			break
		}
		orphan, found := p.deviceSessions.takeOrphan()
		if !found {
			break
		}
		p.closeOrphan(ctx, u.remote, orphan)
		u, err = p.dial(ctx, u.remote)
	}
	return nil, err
}

// begin makes a session on a channel, or closes the channel.
func (p *plant) begin(ctx context.Context, u *upstream, locales []string) error {
	err := p.logIn(ctx, u, locales)
	if err == nil {
		err = u.readTable(ctx)
	}
	if errors.Is(err, ot.ErrUnreachable) {
		err = context.Cause(u.ctx)
	}
	if err != nil {
		u.closeSession()
		return fmt.Errorf("logging in: %w", err)
	}
	return nil
}

func (p *plant) dial(ctx context.Context, remote channel.Remote) (*upstream, error) {
	address, err := hostPort(p.Upstream)
	if err != nil {
		return nil, err
	}
	guards := peers.Guards{p.Guard}
	socket, peer, err := guards.Dial(ctx, net.Dialer{Timeout: dialTimeout}, address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	// With lingering, the kernel would go on sending a write after Close, and after the daemon's death.
	if err := socket.(*net.TCPConn).SetLinger(0); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	began := time.Now()
	remote.MaxMessage = maxResponse
	s := newSocket(socket)
	c, err := channel.Open(s, p.Identity, remote)
	if err != nil {
		return nil, refusedUnlessSilent(ctx, err)
	}
	p.busy.markIfSlow(began)
	u := newUpstream(c, remote, &p.busy)
	u.socket, u.timeout, u.auditTypes = s, p.Timeout, &p.auditTypes
	p.channels.add(u)
	p.tasks.Go(u.receive)
	p.tasks.Go(func() { guards.Watch(u.ctx, peer, u.lose) })
	return u, nil
}

func refusedUnlessSilent(ctx context.Context, err error) error {
	if ctx.Err() != nil || errors.Is(err, os.ErrDeadlineExceeded) {
		return ot.ErrSilent
	}
	return channelRefused{inPlainWords(err)}
}

func (p *plant) trusted(chain []byte) (*pki.Certificate, error) {
	certificate, err := pki.Parse(chain)
	if err != nil {
		return nil, fmt.Errorf("the device's certificate cannot be used: %w", err)
	}
	return certificate, p.checkTrust(certificate)
}

func (p *plant) checkTrust(certificate *pki.Certificate) error {
	at, err := url.Parse(p.Upstream)
	if err != nil {
		return err
	}
	if err := p.Store.Check(pki.Device(p.Name), certificate, at.Hostname()); err != nil {
		return fmt.Errorf("the device's %w", err)
	}
	return nil
}
