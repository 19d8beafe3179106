// Package mqtt is the door through which operators see holds and answer them.
//
//	door.go       stays connected; with the broker down, it does nothing else
//	session.go    one connection: tells the news, and reads what arrives
//	news.go       follows the gate's feed
//	decisions.go  publishes decisions, as fast as the broker takes them
//	holds.go      publishes requests and results
//	retained.go   keeps the broker's retained messages what they should be
//	answers.go    proves who sent an answer or a freeze, and hands it to the gate
//	refusals.go   says, and records, why not
//
// The broker is not trusted. It can hide a request or an answer, but not make one.
package mqtt

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate"
	"reeflexd/internal/mqtt/broker"
	"reeflexd/internal/view"
	"reeflexd/ot"
	"reeflexd/store"
)

// Host is what the door needs of the daemon.
type Host interface {
	Status() view.Status
	// Flush commits whatever the gate has recorded so far.
	Flush() store.Commit
}

// Door is the gateway's MQTT client.
type Door struct {
	gate    *gate.Gate
	gateway Gateway
	host    Host
	log     *slog.Logger
	health  atomic.Pointer[ot.Health]
	missed  atomic.Int64

	// The rest belongs to the goroutine of Start, and outlives a connection.

	// challenge is new at each start, freeze and unfreeze.
	challenge string
	// open has the holds whose end operators have yet to hear of, as they were last told.
	open map[string]holds.Status
	// digests saves building a request again for each answer that names it.
	digests map[string]string
	// Refusals are published at these rates, so that strangers cannot use up those of people who signed.
	strangers, signers *rate.Limiter
}

// New makes the door of a gate whose configuration has a broker.
func New(g *gate.Gate, host Host, log *slog.Logger) *Door {
	cfg := g.Config()
	d := &Door{
		gate: g, gateway: Gateway{cfg.Site, cfg.Gateway}, host: host, log: log,
		challenge: rand.Text(), open: map[string]holds.Status{}, digests: map[string]string{},
		strangers: rate.NewLimiter(refusalsPerSecond, refusalBurst), signers: rate.NewLimiter(refusalsPerSecond, refusalBurst),
	}
	d.health.Store(&ot.Health{})
	for _, h := range g.Holds() {
		if h.Ending == holds.Restarted && time.Now().Before(h.Deadline.Wall) {
			d.open[h.ID] = holds.Approved
		}
	}
	return d
}

// Start connects in the background, until the function that it returns is called.
func (d *Door) Start() (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		broker.Stay(ctx, func() {
			if err := d.connect(ctx); ctx.Err() == nil {
				d.report(ot.Health{Problem: err.Error()})
			}
		})
	})
	return func() error {
		cancel()
		running.Wait()
		return nil
	}
}

func (d *Door) connect(ctx context.Context) error {
	cfg, g := d.gate.Config().MQTT, d.gateway
	conn, err := broker.Dial(ctx, &cfg.Settings, broker.Session{
		ClientID: cfg.ClientID, MaxPayload: MaxAnswer, Will: new(d.will()),
		Filters: []string{g.Topic(ResolveTopic), g.Topic(FreezeTopic), g.Topic(RequestTopic), g.Topic(StatusTopic)},
	})
	if err != nil {
		return err
	}
	return d.serve(ctx, conn)
}

func (d *Door) will() broker.Message {
	return broker.Message{Topic: d.gateway.Topic(StatusTopic), Payload: audit.Encode(offline{Gateway: d.gateway}), Retained: true}
}

// Health is the state of the connection.
func (d *Door) Health() *view.Broker {
	return &view.Broker{URL: d.gate.Config().MQTT.URL, Health: *d.health.Load()}
}

// report logs a change of health once, however often it is found again.
func (d *Door) report(now ot.Health) {
	switch before := d.health.Swap(&now); {
	case *before == now:
	case now.Problem == "":
		d.log.Info("connected to the broker")
	default:
		d.log.Warn("operators are not reached over MQTT; `reeflexd holds` still works", "cause", now.Problem)
	}
}
