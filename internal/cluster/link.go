package cluster

import (
	"context"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/hashicorp/raft"

	"reeflexd/internal/config"
	"reeflexd/ot"
	"reeflexd/ot/port"
)

const (
	// linkPatience bounds a connection's start, and one exchange.
	linkPatience = 3 * time.Second
	// protocol changes only if members of two releases cannot work together.
	protocol = "reeflexd-cluster/1"
)

var errOtherKey = errors.New("it has another key in key_file")

// A purpose is what a connection is for.
type purpose string

const (
	forRaft   purpose = "raft"
	forReport purpose = "report"
	forJoin   purpose = "join"
	forMerge  purpose = "merge"
	forCopy   purpose = "copy"
)

// A greeting starts each connection. Its answer is why it is refused, or an empty text.
type greeting struct {
	From    string  `json:"from"`
	To      string  `json:"to"`
	Cluster string  `json:"cluster"`
	Purpose purpose `json:"purpose"`
}

// A link is a member's port, and its way to the others. Raft knows a member by name alone, so each finds the others by its own configuration.
type link struct {
	*config.Cluster
	port *port.Port
	tls  *tls.Config
	// ctx ends every connection.
	ctx     context.Context
	cancel  context.CancelFunc
	serving sync.WaitGroup
	// id is that of the cluster, or empty until this member's raft runs.
	id      func() string
	forRaft chan net.Conn
}

func newLink(cfg *config.Cluster, id func() string) (*link, error) {
	secured, err := tlsFrom(cfg.Key)
	if err != nil {
		return nil, err
	}
	l := &link{Cluster: cfg, port: port.Open(cfg.Members[cfg.Member]), tls: secured, id: id, forRaft: make(chan net.Conn)}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l, nil
}

// tlsFrom derives one key pair from the secret. Each end proves that it has the private half, and no clock plays a part.
func tlsFrom(secret []byte) (*tls.Config, error) {
	seed, err := hkdf.Key(sha256.New, secret, nil, "reeflexd cluster key", ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	key, template := ed25519.NewKeyFromSeed(seed), &x509.Certificate{}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return &tls.Config{
		MinVersion: tls.VersionTLS13, NextProtos: []string{protocol}, SessionTicketsDisabled: true,
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		ClientAuth:   tls.RequireAnyClientCert, InsecureSkipVerify: true, //nolint:gosec // VerifyConnection checks the key itself.
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !key.Public().(ed25519.PublicKey).Equal(state.PeerCertificates[0].PublicKey) {
				return errOtherKey
			}
			return nil
		},
	}, err
}

// A connection ends with its link.
type connection struct {
	*tls.Conn
	release func() bool
}

func (l *link) own(secured *tls.Conn) *connection {
	c := &connection{secured, context.AfterFunc(l.ctx, func() { secured.NetConn().Close() })}
	c.allow(linkPatience)
	return c
}

// Close sends no farewell, which a peer that has stopped reading would hold up.
func (c *connection) Close() error {
	c.release()
	return c.NetConn().Close()
}

// allow sets the time for the next exchange.
func (c *connection) allow(patience time.Duration) {
	_ = c.SetDeadline(time.Now().Add(patience)) // A connection that is closed fails by itself.
}

// maxMessage is above the most that a member can have to merge.
const maxMessage = 64 << 20

func send[T any](w io.Writer, message T) error {
	body, err := json.Marshal(message, anyText)
	if err == nil {
		_, err = w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...))
	}
	return err
}

func receive[T any](r io.Reader) (message T, err error) {
	var length uint32
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return message, err
	} else if length > maxMessage {
		return message, fmt.Errorf("a message of %d bytes is too long", length)
	}
	body := make([]byte, length)
	if _, err = io.ReadFull(r, body); err == nil {
		err = json.Unmarshal(body, &message, anyText)
	}
	return message, err
}

// answer ends an exchange that can only succeed or fail.
func answer(w io.Writer, result error) error {
	if result != nil {
		return errors.Join(result, send(w, result.Error()))
	}
	return send(w, "")
}

// A refusal is what another member has answered.
type refusal string

func (r refusal) Error() string { return string(r) }

func awaitAnswer(r io.Reader) error {
	why, err := receive[string](r)
	if why != "" {
		return refusal(why)
	}
	return err
}

func (l *link) dial(member string, why purpose) (*connection, error) {
	address, listed := l.Members[member]
	if !listed {
		return nil, fmt.Errorf("%s is not in members", member)
	}
	plain, err := (&net.Dialer{Timeout: linkPatience}).DialContext(l.ctx, "tcp", address.String())
	if err != nil {
		return nil, err
	}
	c := l.own(tls.Client(plain, l.tls))
	if err = send(c, greeting{l.Member, member, l.id(), why}); err == nil {
		err = awaitAnswer(c)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// serve gives raft its connections, and the others to handle.
func (l *link) serve(handle func(*connection, greeting)) {
	var waiting handshakes
	l.serving.Go(func() {
		for l.ctx.Err() == nil {
			plain, err := l.port.Accept()
			if err != nil {
				ot.Pause(l.ctx, tick)
				continue
			}
			greeted := waiting.add(plain)
			l.serving.Go(func() { l.admit(l.own(tls.Server(plain, l.tls)), greeted, handle) })
		}
	})
}

func (l *link) admit(c *connection, greeted func(), handle func(*connection, greeting)) {
	g, err := receive[greeting](c)
	if greeted(); err == nil {
		err = answer(c, l.check(g))
	}
	switch {
	case err != nil:
	case g.Purpose != forRaft:
		handle(c, g)
	case c.SetDeadline(time.Time{}) == nil:
		select {
		case l.forRaft <- c:
			return
		case <-l.ctx.Done():
		}
	}
	c.Close()
}

func (l *link) check(g greeting) error {
	_, listed := l.Members[g.From]
	switch id := l.id(); {
	case g.To != l.Member:
		return fmt.Errorf("the member at that address is %s", l.Member)
	case !listed, g.From == l.Member:
		return fmt.Errorf("it has no other member %s in its members", g.From)
	case g.Purpose == forRaft && (id == "" || id != g.Cluster):
		// The logs of two clusters have the same numbers for other entries.
		return errors.New("it is not in this cluster")
	}
	return nil
}

// The next four make a link a raft.StreamLayer.

func (l *link) Dial(member raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	c, err := l.dial(string(member), forRaft)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (l *link) Accept() (net.Conn, error) {
	select {
	case c := <-l.forRaft:
		return c, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *link) Addr() net.Addr { return memberAddr(l.Member) }

func (l *link) Close() error {
	l.cancel()
	return l.port.Close()
}

type memberAddr string

func (memberAddr) Network() string  { return "member" }
func (a memberAddr) String() string { return string(a) }
