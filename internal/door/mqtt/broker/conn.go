package broker

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
)

const (
	// patience bounds a connection attempt, a write, and the wait for the answer to a ping.
	patience  = 10 * time.Second
	keepAlive = 15 * time.Second
	// goodbye is how long Close waits for a broker that may be gone.
	goodbye = 250 * time.Millisecond
	// inboxDepth is small, since a message for the operator's terminal can have megabytes.
	inboxDepth = 2
	// refusedCode in a SUBACK is no error to paho.
	refusedCode = 0x80
)

// Message is what is published or received.
type Message struct {
	Topic   string
	Payload []byte
	// Retained is set on receipt only if the message was stored before the subscription.
	Retained bool
}

// Session is what a client wants of a connection.
type Session struct {
	ClientID string
	Filters  []string
	// MaxPayload bounds memory: a longer payload arrives cut to MaxPayload+1 bytes.
	MaxPayload int
	Will       *Message
}

// Conn is one clean session. It never reconnects, so nothing that was queued
// at either end outlives the state that it was about.
type Conn struct {
	// Inbox has what arrives, in order. Until it is read, nothing more is.
	Inbox <-chan Message
	// Subscribed is closed once the broker has accepted every filter.
	Subscribed <-chan struct{}

	client paho.Client
	socket net.Conn
	life   context.Context
	fail   context.CancelCauseFunc
}

// Dial connects and subscribes. Its context bounds only the attempt.
func Dial(ctx context.Context, settings *Settings, session Session) (*Conn, error) {
	route, err := settings.route()
	if err != nil {
		return nil, err
	}
	inbox, subscribed := make(chan Message, inboxDepth), make(chan struct{})
	c := &Conn{Inbox: inbox, Subscribed: subscribed}
	if c.socket, err = route.open(ctx); err != nil {
		return nil, err
	}
	c.life, c.fail = context.WithCancelCause(context.Background())
	c.client = paho.NewClient(c.options(session, inbox).SetUsername(settings.Username).SetPassword(route.password))
	defer context.AfterFunc(ctx, func() { c.socket.Close() })()
	if token := c.client.Connect(); token.Wait() && token.Error() != nil {
		c.socket.Close()
		return nil, fmt.Errorf("the broker did not accept the connection: %w", token.Error())
	}
	c.subscribe(session.Filters, subscribed)
	return c, nil
}

func (r route) open(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", r.address())
	if err != nil {
		return nil, err
	}
	if conn = prompt(conn.(*net.TCPConn)); r.tls == nil {
		return conn, nil
	}
	secure := tls.Client(conn, r.tls)
	if err := secure.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, fmt.Errorf("the TLS handshake failed: %w", err)
	}
	return secure, nil
}

func (c *Conn) options(session Session, inbox chan<- Message) *paho.ClientOptions {
	const mqtt311 = 4
	options := paho.NewClientOptions().AddBroker("tcp://already-open").
		SetCustomOpenConnectionFn(func(*url.URL, paho.ClientOptions) (net.Conn, error) {
			return bound(c.socket, session.MaxPayload), nil
		}).
		SetLogger(slog.New(slog.DiscardHandler)). // Its own logger formats each line before it drops it.
		SetProtocolVersion(mqtt311).SetClientID(session.ClientID).SetCleanSession(true).SetAutoReconnect(false).
		SetKeepAlive(keepAlive).SetConnectTimeout(patience).SetPingTimeout(patience).SetWriteTimeout(patience).
		SetConnectionLostHandler(func(_ paho.Client, err error) { c.fail(fmt.Errorf("the connection was lost: %w", err)) }).
		SetDefaultPublishHandler(func(_ paho.Client, m paho.Message) {
			select {
			case inbox <- Message{m.Topic(), m.Payload(), m.Retained()}:
			case <-c.Done():
			}
		})
	if will := session.Will; will != nil {
		options.SetBinaryWill(will.Topic, will.Payload, 1, will.Retained)
	}
	return options
}

// subscribe asks for QoS 0. A clean session gets nothing again anyway, and at QoS 1 a broker
// sends a few messages a round trip and drops what overflows its queue, so a flood would push out the rest.
func (c *Conn) subscribe(filters []string, subscribed chan<- struct{}) {
	qos := map[string]byte{}
	for _, filter := range filters {
		qos[filter] = 0
	}
	token := c.client.SubscribeMultiple(qos, nil).(*paho.SubscribeToken)
	// Retained messages may come before the SUBACK, so the caller must be free to read them.
	go func() {
		if !c.await(token) {
			return
		}
		for filter, code := range token.Result() {
			if code == refusedCode {
				c.fail(fmt.Errorf("the broker refused the subscription to %s", filter))
				return
			}
		}
		close(subscribed)
	}()
}

// Subscribe adds a filter, or renews one. A refusal ends the connection.
func (c *Conn) Subscribe(filter string) { c.subscribe([]string{filter}, make(chan struct{})) }

// await reports whether the broker has acknowledged. If it fails to, the connection ends.
func (c *Conn) await(token paho.Token) bool {
	select {
	case <-token.Done():
		if err := token.Error(); err != nil {
			c.fail(fmt.Errorf("the connection was lost: %w", err))
		}
	case <-c.Done():
	}
	return c.Err() == nil
}

// Publish sends at QoS 1, and returns a function that waits for the broker's acknowledgement.
// A failure ends the connection, and so needs no handling of its own.
func (c *Conn) Publish(m Message) (acknowledged func() bool) {
	token := c.client.Publish(m.Topic, 1, m.Retained, m.Payload)
	if token.Error() != nil {
		c.await(token)
	}
	return func() bool { return c.await(token) }
}

// Done is closed when the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.life.Done() }

// Err says why the connection ended.
func (c *Conn) Err() error { return context.Cause(c.life) }

// Close ends the session, and the broker forgets the will.
func (c *Conn) Close() {
	c.fail(net.ErrClosed)
	c.client.Disconnect(uint(goodbye.Milliseconds()))
	c.socket.Close()
}

// Abandon hangs up without a word, so that the broker publishes the will.
func (c *Conn) Abandon() {
	c.fail(net.ErrClosed)
	c.socket.Close()
}
