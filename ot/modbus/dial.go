package modbus

import (
	"context"
	"errors"
	"fmt"
	"net"

	"reeflexd/ot/internal/kernel"
	"reeflexd/ot/peers"
)

// A dialer makes each connection to one upstream.
type dialer func(context.Context, peers.Guards) (wire, peers.Peer, error)

// dialerFor needs a bus for an RTU line.
func dialerFor(d Device, b *bus, patience patience) dialer {
	if d.NoUpstream != nil {
		return func(context.Context, peers.Guards) (wire, peers.Peer, error) { return nil, peers.Peer{}, d.NoUpstream }
	}
	if !d.RTU {
		return func(ctx context.Context, guards peers.Guards) (wire, peers.Peer, error) {
			return dialMBAP(ctx, d, guards, patience)
		}
	}
	return func(ctx context.Context, guards peers.Guards) (w wire, peer peers.Peer, err error) {
		var p port
		if d.Serial != nil {
			p, peer, err = d.Serial.open(d.Upstream, guards)
		} else {
			p, peer, err = dialTCP(ctx, d.Upstream, guards)
		}
		if err == nil {
			w, err = newRTUWire(p, b)
		}
		return w, peer, err
	}
}

func dialMBAP(ctx context.Context, d Device, guards peers.Guards, patience patience) (wire, peers.Peer, error) {
	s, peer, err := dialTCP(ctx, d.Upstream, guards)
	if err != nil {
		return nil, peer, err
	}
	w := &tcpWire{socket: s}
	if d.UpstreamTLS != nil {
		if w.tunnel, err = d.UpstreamTLS.connect(ctx, s, patience.handshake); err != nil {
			s.Close()
			return nil, peer, fmt.Errorf("TLS with %s: %w", d.Upstream, err)
		}
	}
	w.frames.stream, w.frames.halfFrame = w.tunnel.over(s), patience.halfFrame
	return w, peer, nil
}

func dialTCP(ctx context.Context, address string, guards peers.Guards) (*socket, peers.Peer, error) {
	dialer := net.Dialer{Timeout: dialTimeout, KeepAliveConfig: net.KeepAliveConfig{
		Enable: true, Idle: probeAfter, Interval: probeEvery, Count: int((deadPeerAfter - probeAfter) / probeEvery),
	}}
	conn, peer, err := guards.Dial(ctx, dialer, address)
	if err != nil {
		return nil, peer, err
	}
	s, err := kernel.NewSocket(conn.(*net.TCPConn))
	if err != nil {
		return nil, peer, err
	}
	// With lingering, the kernel would go on sending after Close.
	if err = errors.Join(s.SetPatience(deadPeerAfter), s.SetLinger(0)); err != nil {
		return nil, peer, errors.Join(err, s.Close())
	}
	return s, peer, nil
}
