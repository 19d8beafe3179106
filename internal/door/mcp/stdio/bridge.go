// Package stdio carries MCP between a host's pipes and a gateway's HTTP port. It decides nothing, and never sends a call twice.
package stdio

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"reeflexd/ot"
)

const (
	// restartLimit is how long a request waits for a gateway that is away. A write must not arrive long after it was meant.
	restartLimit = 5 * time.Second
	retryEvery   = 250 * time.Millisecond
	// lastAnswersLimit is how long answers are waited for once the host has closed its end.
	lastAnswersLimit = 5 * time.Second
	// maxUnderWay is above what the gateway takes from one client.
	maxUnderWay = 256
)

var errTooMany = errors.New("too many requests are under way, so nothing was sent")

type bridge struct {
	gateway *Gateway
	warn    func(error)
	// session only lets the gateway tell which call a cancellation means. It keeps nothing, so a restart loses nothing.
	session string
	// open ends when the host closes its end.
	open      context.Context
	listening sync.Once
	calls     sync.WaitGroup
	places    chan struct{}

	writing sync.Mutex
	out     io.Writer

	mu sync.Mutex
	// version is the one that initialize has agreed on.
	version string
	cancels map[string]context.CancelFunc
}

// Serve returns when in ends. It tells warn of each request that it had to answer itself.
func Serve(ctx context.Context, gateway *Gateway, in io.Reader, out io.Writer, warn func(error)) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	open, closed := context.WithCancel(ctx)
	b := &bridge{
		gateway: gateway, warn: warn, session: rand.Text(), open: open, out: out,
		places: make(chan struct{}, maxUnderWay), cancels: map[string]context.CancelFunc{},
	}
	for line := range lines(in) {
		if m, err := parse(line); err != nil {
			b.write(failure(nil, parseError, err))
		} else {
			b.start(ctx, m)
		}
	}
	closed()
	defer time.AfterFunc(lastAnswersLimit, cancel).Stop()
	b.calls.Wait()
}

func (b *bridge) write(message jsontext.Value) {
	b.writing.Lock()
	defer b.writing.Unlock()
	_, _ = b.out.Write(append(message, '\n')) // A host that has left closes the other pipe too.
}

func (b *bridge) fail(m *message, err error) {
	if b.warn(err); m.asks() {
		b.write(failure(m.ID, internalError, err))
	}
}

// start lets a message go its own way, since a call can wait for an operator.
func (b *bridge) start(ctx context.Context, m *message) {
	select {
	case b.places <- struct{}{}:
	default:
		b.fail(m, errTooMany)
		return
	}
	carry := b.carry
	switch m.Method {
	case "subscriptions/listen":
		ctx, carry = b.open, b.subscribe
	case "notifications/initialized":
		b.listening.Do(func() { b.calls.Go(b.listen) })
	case "notifications/cancelled":
		carry = b.cancel
	}
	ctx, cancel := context.WithCancel(ctx)
	b.mu.Lock()
	defer b.mu.Unlock()
	if m.asks() {
		b.cancels[string(m.ID)] = cancel
	}
	b.calls.Go(func() {
		defer cancel()
		if err := carry(ctx, m); err != nil && ctx.Err() == nil {
			b.fail(m, err)
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.cancels, string(m.ID))
		<-b.places
	})
}

// header repeats what the transport wants said outside a message.
func (b *bridge) header(m *message) http.Header {
	b.mu.Lock()
	defer b.mu.Unlock()
	header := http.Header{}
	for name, value := range map[string]string{
		"Mcp-Session-Id": b.session, "Mcp-Method": m.Method, "Mcp-Name": textOf(member(m.Params, "name")),
		"Mcp-Protocol-Version": cmp.Or(textOf(member(m.Params, "_meta", "io.modelcontextprotocol/protocolVersion")), b.version),
	} {
		if isWord(value) {
			header.Set(name, value)
		}
	}
	return header
}

// carry waits out a restart, but only while nothing of the message has left.
func (b *bridge) carry(ctx context.Context, m *message) error {
	for began := time.Now(); ; {
		err := b.deliver(ctx, m)
		if !errors.Is(err, errAway) || time.Since(began) >= restartLimit || ctx.Err() != nil || !ot.Pause(b.open, retryEvery) {
			return err
		}
	}
}

func (b *bridge) deliver(ctx context.Context, m *message) error {
	response, err := b.gateway.ask(ctx, http.MethodPost, b.header(m), m.text)
	if err != nil {
		return err
	}
	answered := false
	err = receive(response, func(answer *message) {
		if answered = answered || answer.answers(); m.Method == "initialize" {
			b.mu.Lock()
			b.version = textOf(member(answer.Result, "protocolVersion"))
			b.mu.Unlock()
		}
		b.write(answer.text)
	})
	if err == nil && m.asks() && !answered {
		return errLost
	}
	return err
}

// cancel tells the gateway before it hangs up, since a recipe goes on when its caller only leaves.
func (b *bridge) cancel(ctx context.Context, m *message) error {
	ctx, done := context.WithTimeout(ctx, connectLimit)
	defer done()
	response, err := b.gateway.ask(ctx, http.MethodPost, b.header(m), m.text)
	if err == nil {
		err = receive(response, func(*message) {})
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if hangUp := b.cancels[string(member(m.Params, "requestId"))]; hangUp != nil {
		hangUp()
	}
	return err
}
