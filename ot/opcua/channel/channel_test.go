package channel

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gopcua/opcua/ua"

	"reeflexd/ot/opcua/pki"
	"reeflexd/ot/opcua/wire"
)

func identity(bits int) func() *pki.Identity {
	return sync.OnceValue(func() *pki.Identity {
		made, err := pki.NewIdentity(pki.Application{Name: "test"}, bits)
		if err != nil {
			panic(err)
		}
		return made
	})
}

var (
	small, large = identity(2048), identity(4096)
	encrypted    = Security{Policies[0], ua.MessageSecurityModeSignAndEncrypt}
	signed       = Security{Policies[0], ua.MessageSecurityModeSign}
	all          = slices.Concat(Securities(signed.Mode), Securities(encrypted.Mode), []Security{None})
)

func newServer(own *pki.Identity) *Server {
	return &Server{Identity: own, Offered: all, MaxMessage: 1 << 20, Admit: func(*pki.Certificate) error { return nil }}
}

// tap lets a test alter what a client writes.
type tap struct {
	net.Conn
	alter func([]byte) []byte
}

func (t *tap) Write(b []byte) (int, error) {
	if t.alter != nil {
		b = t.alter(slices.Clone(b))
	}
	return t.Conn.Write(b)
}

// pair is a client whose messages a server echoes.
type pair struct {
	*testing.T
	tap     tap
	client  *Client
	server  *Channel
	echoes  chan Message
	failure chan error
}

func connect(t *testing.T, security Security, client, server *pki.Identity) *pair {
	near, far := net.Pipe()
	p := &pair{T: t, tap: tap{Conn: near}, echoes: make(chan Message, 9), failure: make(chan error, 1)}
	accepted := make(chan *Channel, 1)
	go func() {
		c, err := newServer(server).Accept(far)
		accepted <- c
		for err == nil {
			var m Message
			if m, err = c.Receive(); err == nil {
				err = c.Send(context.Background(), m.RequestID, nil, m.Body)
			}
		}
		far.Close()
		p.failure <- err
	}()
	var err error
	if p.client, err = Open(&p.tap, client, Remote{Security: security, Certificate: server.Certificate, MaxMessage: 1 << 20}); err != nil {
		t.Fatal(err)
	}
	p.server = <-accepted
	go func() {
		defer close(p.echoes)
		for m, err := p.client.Receive(); err == nil; m, err = p.client.Receive() {
			p.echoes <- m
		}
	}()
	t.Cleanup(p.client.Close)
	return p
}

func (p *pair) send(body []byte) error {
	return p.client.Send(p.Context(), 7, nil, body[:len(body)/2], body[len(body)/2:])
}

func (p *pair) echo(size int) {
	p.Helper()
	body := bytes.Repeat([]byte("0123456"), size/7+1)[:size]
	err := p.send(body)
	if m := <-p.echoes; err != nil || m.RequestID != 7 || !bytes.Equal(m.Body, body) {
		p.Fatalf("%d bytes came back as %d: %v", size, len(m.Body), err)
	}
}

func (p *pair) fails(want ua.StatusCode) {
	p.Helper()
	if err := <-p.failure; wire.StatusOf(err, 0) != want {
		p.Fatalf("the server ended with %v, want %v", err, want)
	}
}

func TestMessagesOfEverySizeAroundAChunkArriveUnderEverySecurityAndKeySize(t *testing.T) {
	for _, security := range all {
		for _, keys := range [][2]*pki.Identity{{small(), small()}, {small(), large()}, {large(), small()}} {
			p := connect(t, security, keys[0], keys[1])
			room := p.client.tokens.forSending().seal.room(maxChunk - symmetricHeaderSize)
			for size := range 18 {
				p.echo(size)
				p.echo(room - 9 + size)
			}
			p.echo(3 * room)
		}
	}
}

func TestAReplayedOrAlteredChunkEndsTheChannel(t *testing.T) {
	flip := func(at int) func([]byte) []byte {
		return func(b []byte) []byte { b[at] ^= 1; return b }
	}
	for name, c := range map[string]struct {
		alter func([]byte) []byte
		want  ua.StatusCode
	}{
		"replayed": {func(b []byte) []byte { return slices.Concat(b, b) }, ua.StatusBadSecurityChecksFailed},
		"body":     {flip(30), ua.StatusBadSecurityChecksFailed},
		"channel":  {flip(8), ua.StatusBadTCPSecureChannelUnknown},
		"token":    {flip(13), ua.StatusBadSecureChannelTokenUnknown},
		"size":     {flip(7), ua.StatusBadTCPMessageTooLarge},
		"type":     {flip(0), ua.StatusBadTCPMessageTypeInvalid},
	} {
		for _, security := range []Security{signed, encrypted} {
			t.Run(fmt.Sprint(name, security.Mode), func(t *testing.T) {
				p := connect(t, security, small(), small())
				p.tap.alter = c.alter
				_ = p.send(make([]byte, 40))
				p.fails(c.want)
			})
		}
	}
}

func TestSequenceNumbersWrapOnlyNearTheEnd(t *testing.T) {
	p := connect(t, encrypted, small(), small())
	p.client.sent, p.server.received = math.MaxUint32-2, math.MaxUint32-2
	for range 5 {
		p.echo(1)
	}
	p.client.sent = 0
	_ = p.send(nil)
	p.fails(ua.StatusBadSecurityChecksFailed)
}

func (p *pair) chunk(kind string, requestID uint32, body []byte) {
	_ = p.client.sendSymmetric(kind, p.client.tokens.forSending(), requestID, &net.Buffers{body}, len(body))
}

func TestAnAbortedMessageIsDroppedButMixedMessagesEndTheChannel(t *testing.T) {
	p := connect(t, encrypted, small(), small())
	p.chunk("MSGC", 1, []byte("half"))
	p.chunk("MSGA", 1, make([]byte, 8))
	if m := <-p.echoes; len(m.Body) > 0 {
		t.Fatalf("%q was delivered", m.Body)
	}
	p.echo(9)
	p.chunk("MSGC", 2, nil)
	p.chunk("MSGF", 3, nil)
	p.fails(ua.StatusBadDecodingError)
}

func TestLimitsHoldInBothDirections(t *testing.T) {
	p := connect(t, None, small(), small())
	if err := p.send(make([]byte, 1<<20+1)); !errors.Is(err, ErrTooLarge) {
		t.Fatalf("got %v", err)
	}
	p.server.Limit(100)
	_ = p.send(make([]byte, 101))
	p.fails(ua.StatusBadTCPMessageTooLarge)

	p = connect(t, None, small(), small())
	for range maxChunks + 1 {
		p.chunk("MSGC", 1, nil)
	}
	p.fails(ua.StatusBadTCPMessageTooLarge)
}

func TestARenewedChannelLastsAndOneThatIsNotRenewedEnds(t *testing.T) {
	own := small()
	synctest.Test(t, func(t *testing.T) {
		p := connect(t, encrypted, own, own)
		for range 20 {
			time.Sleep(19 * time.Minute)
			p.echo(100)
		}
		time.Sleep(10 * time.Hour)
		p.echo(100)
		p.client.mu.Lock()
		p.client.renewal.Stop()
		p.client.mu.Unlock()
		time.Sleep(2 * time.Hour)
		if _, open := <-p.echoes; open || <-p.failure == nil {
			t.Fatal("the channel outlived its token")
		}
	})
}

func TestAnOldTokenServesUntilTheClientHasUsedTheNew(t *testing.T) {
	own := small()
	synctest.Test(t, func(t *testing.T) {
		p := connect(t, encrypted, own, own)
		old := p.client.tokens.forSending()
		time.Sleep(50 * time.Minute)
		<-p.client.Renewed
		if p.server.tokens.forSending().id != old.id || p.client.tokens.forSending().id == old.id {
			t.Fatal("the server must keep to the old token, and the client take the new")
		}
		p.echo(1)
		if p.client.tokens.find(old.id) == nil {
			t.Fatal("the client no longer accepts late answers with the old token")
		}
		_ = p.client.sendSymmetric("MSGF", old, 1, &net.Buffers{}, 0)
		p.fails(ua.StatusBadSecureChannelTokenUnknown)
	})
}

func TestAConnectionThatSaysNothingIsClosed(t *testing.T) {
	own := small()
	synctest.Test(t, func(t *testing.T) {
		_, far := net.Pipe()
		if _, err := newServer(own).Accept(far); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("got %v", err)
		}
	})
}

// script is a connection that says the given bytes, and hears nothing.
type script struct {
	net.Conn
	*bytes.Reader
}

func (s script) Read(b []byte) (int, error)      { return s.Reader.Read(b) }
func (s script) Write(b []byte) (int, error)     { return len(b), nil }
func (s script) Close() error                    { return nil }
func (s script) SetReadDeadline(time.Time) error { return nil }

func FuzzAServerSurvivesAnyBytes(f *testing.F) {
	for _, security := range []Security{None, encrypted} {
		var said []byte
		near, far := net.Pipe()
		go func() { _, _ = newServer(small()).Accept(far) }()
		c, err := Open(&tap{near, func(b []byte) []byte { said = append(said, b...); return b }}, small(),
			Remote{Security: security, Certificate: small().Certificate})
		if err != nil {
			f.Fatal(err)
		}
		far.Close()
		c.Close()
		f.Add(said)
	}
	f.Fuzz(func(t *testing.T, said []byte) {
		c, err := newServer(small()).Accept(script{Reader: bytes.NewReader(said)})
		if err == nil {
			// The channel's id is random, so its chunks can be reached only this way.
			c.id = 0
		}
		for err == nil {
			var m Message
			if m, err = c.Receive(); len(m.Body) > len(said) {
				t.Fatalf("%d bytes became %d", len(said), len(m.Body))
			}
		}
	})
}

func FuzzAClientSurvivesAnyBytes(f *testing.F) {
	var said []byte
	near, far := net.Pipe()
	go func() {
		_, _ = newServer(small()).Accept(&tap{far, func(b []byte) []byte { said = append(said, b...); return b }})
	}()
	c, err := Open(near, small(), Remote{Security: None})
	if err != nil {
		f.Fatal(err)
	}
	near.Close()
	c.Close()
	chunk := newFrame("MSGF", c.id, 1, 2, 1, 0).Bytes()
	f.Add(append(said, withSize(chunk, len(chunk))...))
	f.Fuzz(func(t *testing.T, said []byte) {
		c, err := Open(script{Reader: bytes.NewReader(said)}, small(), Remote{Security: None, MaxMessage: 100})
		if err == nil {
			defer c.Close()
		}
		for err == nil {
			var m Message
			if m, err = c.Receive(); len(m.Body) > 100 {
				t.Fatalf("a message of %d bytes passed the limit", len(m.Body))
			}
		}
	})
}
