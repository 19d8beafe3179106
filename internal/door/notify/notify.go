// Package notify tells people of holds, denials, trips, freezes and faults. It looks at the gateway
// once a second, as a person would, so no decision waits for it and nothing queues up.
//
//	events.go   what is so now
//	denials.go  what has been refused, which only the records say
//	memory.go   since when, and who has been told
//	outbox.go   when a target gets its next message
//	message.go  its words, and formats.go its form
//	post.go     one attempt to send it
package notify

import (
	"bytes"
	"context"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/disk"
	"reeflexd/internal/door/view"
)

const (
	lookEvery = time.Second
	// stopLimit is how long a stop waits for the messages under way, and then for the disk.
	stopLimit = time.Second
)

// Notifier serves all [notify.NAME] of the configuration in force.
type Notifier struct {
	source Source
	log    *slog.Logger
	health atomic.Pointer[[]view.Target]

	// The rest is Run's alone.
	memory   memory
	outboxes map[string]*outbox
	results  chan result
	underWay int
	// late has the denials from before this start, once they are read.
	late chan []*audit.Record
	// origin is who speaks, as of the latest look.
	origin Origin
}

type result struct {
	outbox *outbox
	cases  []*openCase
	err    error
}

// New makes a notifier that does nothing before Run.
func New(source Source, log *slog.Logger) *Notifier {
	n := &Notifier{source: source, log: log, outboxes: map[string]*outbox{}, results: make(chan result), late: make(chan []*audit.Record, 1)}
	n.followConfig(source.Config().Notify)
	n.publish()
	return n
}

// Health reports on each target.
func (n *Notifier) Health() []view.Target { return *n.health.Load() }

// Run returns soon after its context ends, whatever servers and the disk do.
func (n *Notifier) Run(ctx context.Context) {
	path := filepath.Join(n.source.Config().StateDir, fileName)
	var err error
	if n.memory, err = loadMemory(path, time.Now()); err != nil {
		n.log.Warn("what was notified before this start is not known, so some messages may come again", "cause", err)
	}
	// The disk has a goroutine of its own, so that one which hangs can be told of.
	latest, saved := make(chan []byte, 1), make(chan struct{})
	go n.keepSaved(path, audit.Encode(n.memory), latest, saved)
	sending, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopLimit, abort) })()

	defer n.source.Denials.Close()
	if len(n.source.Config().Notify) > 0 {
		go func() { n.late <- lateDenials(n.source.Records) }()
	}

	n.look(time.Now())
	for looks, stop := time.Tick(lookEvery), ctx.Done(); stop != nil || n.underWay > 0; {
		if ctx.Err() == nil {
			n.dispatch(sending, time.Now())
		}
		select {
		case <-stop:
			stop, looks = nil, nil
		case <-looks:
			n.look(time.Now())
		case r := <-n.results:
			if n.underWay--; r.err == nil || ctx.Err() == nil {
				n.settle(r, time.Now())
			}
		}
		select {
		case <-latest:
		default:
		}
		latest <- audit.Encode(n.memory)
	}
	close(latest)
	select {
	case <-saved:
	case <-time.After(stopLimit):
	}
}

func (n *Notifier) keepSaved(path string, onDisk []byte, latest <-chan []byte, done chan<- struct{}) {
	defer close(done)
	failing := false
	for content := range latest {
		if bytes.Equal(content, onDisk) {
			continue
		}
		err := disk.Replace(path, content)
		if err == nil {
			onDisk = content
		} else if !failing {
			n.log.Warn("what was notified cannot be saved, so some messages may come again after a restart", "cause", err)
		}
		failing = err != nil
	}
}

func (n *Notifier) look(now time.Time) {
	cfg := n.source.Config()
	n.followConfig(cfg.Notify)
	n.memory.noteDenials(n.newDenials(), now)
	if n.memory.followTargets(cfg.Notify, now); len(cfg.Notify) == 0 {
		clear(n.memory.Cases)
		clear(n.memory.Denials)
		return
	}
	status := n.source.Status()
	events, replaced := holdEvents(n.source.Holds(), now)
	n.memory.follow(slices.Concat(events, tripEvents(n.source.Trips()), statusEvents(status), n.memory.denialEvents()), replaced, now)
	n.origin = OriginOf(cfg, status.HTTP)
}

func (n *Notifier) newDenials() (records []*audit.Record) {
	if len(n.late) > 0 {
		records = <-n.late
	}
	feed := n.source.Denials.Records()
	for range len(feed) {
		records = append(records, <-feed)
	}
	return records
}

// followConfig lets a target that a reload may have mended try at once.
func (n *Notifier) followConfig(targets []*config.Target) {
	next := map[string]*outbox{}
	for _, t := range targets {
		o := n.outboxes[t.Name]
		if o == nil {
			o = &outbox{Target: view.Target{Name: t.Name}}
		}
		if o.target != t {
			o.target, o.retryAt, o.pause = t, time.Time{}, 0
		}
		if next[t.Name] = o; t.URL == nil {
			o.Problem = errNoURL.Error()
		} else if o.Problem == errNoURL.Error() {
			o.Problem = ""
		}
	}
	n.outboxes = next
}

func (n *Notifier) dispatch(ctx context.Context, now time.Time) {
	for _, o := range n.outboxes {
		if o.target.URL == nil {
			continue
		}
		if cases := o.take(n.memory.due(o.target, now), now); cases != nil {
			n.underWay++
			target, m := o.target, n.origin.message(o.target, cases, now)
			go func() { n.results <- result{o, cases, post(ctx, target, m)} }()
		}
	}
	n.publish()
}

func (n *Notifier) settle(r result, now time.Time) {
	o, before := r.outbox, r.outbox.Target
	switch o.settle(r.cases, r.err, now); {
	case o.Dropped > before.Dropped:
		n.log.Error("notifications are given up", "target", o.Name, "events", o.Dropped-before.Dropped, "cause", o.Problem)
	case o.Problem != "" && o.Problem != before.Problem:
		n.log.Warn("a notification cannot be sent, and is tried again", "target", o.Name, "cause", o.Problem)
	case o.Problem == "" && before.Problem != "":
		n.log.Info("notifications are sent again", "target", o.Name)
	}
}

func (n *Notifier) publish() {
	var health []view.Target
	for _, name := range slices.Sorted(maps.Keys(n.outboxes)) {
		health = append(health, n.outboxes[name].Target)
	}
	n.health.Store(&health)
}
