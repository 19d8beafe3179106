// Package gate is the one pipeline that every door calls. It has the mutex, and all that waits.
//
//	Enter    price     the request becomes items
//	         line      it takes its place; a stop cancels what it must
//	Finish   line      it waits for earlier requests to the same bits
//	         the link  current values, scale factors and interlocks are read
//	         price     each item gets its row of the table, the request its verdict
//	         commit    its record, and its charge or hold, become one entry of the state
//	         the link  a charged write waits for the disk, and is sent once
//	         history   what it may have left in the device is noted
//
// An envelope and a whole recipe take shorter ways to the same commit.
//
// Nothing waits for a disk or a device under the mutex. Entries reach the journal under it,
// so the audit has them in the order in which they were decided.
package gate

import (
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"reeflexd/budgets"
	"reeflexd/decide/holds"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/history"
	"reeflexd/internal/gate/line"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/record"
	"reeflexd/internal/gate/state"
	"reeflexd/mapping"
	"reeflexd/ot"
	"reeflexd/store"
)

// Journal is the disk. Neither method waits for it.
type Journal interface {
	Append(store.Entry, store.Urgency) store.Commit
	Health() store.Health
}

// Clock tells the time.
type Clock func() holds.Instant

// SystemClock goes on from the uptime that the store held.
func SystemClock(uptime time.Duration) Clock {
	started := time.Now()
	return func() holds.Instant {
		now := time.Now()
		return holds.Instant{
			Wall:   now.UTC().Truncate(time.Millisecond),
			Uptime: holds.Span(uptime + now.Sub(started)),
		}
	}
}

// Gate decides, records and forwards.
type Gate struct {
	clock   Clock
	journal Journal
	config  atomic.Pointer[config.Config]
	// secretKey makes the digests that stand for the secrets in envelopes. It never changes.
	secretKey []byte
	feed      record.Feed
	lastRead  lastRead
	others    atomic.Pointer[Devices]
	// succession is nil on a single box.
	succession *succession
	// unfinished counts the recipes whose end is not yet recorded.
	unfinished sync.WaitGroup

	// mu guards the rest.
	mu mutex
	// state changes only by entries, and by forgetting what has ended. Disabled is its disabled points, as they lie in the configuration in force.
	state    *state.State
	disabled map[string]state.DisabledBits
	history  *history.Set
	// observed is the ledger of the devices that only observe. It is not stored.
	observed budgets.Ledger
	devices  map[string]*device
	// entered counts requests. Watching has those that are reading other devices, and have no verdict yet.
	entered  uint64
	watching map[*passage]bool
	runs     []*Run
	closing  bool
	// remapped has the pending holds that a reload has yet to end, from the oldest.
	remapped []string
	// freezing is the commit of the last change to the freeze, until that is known to be on disk.
	freezing store.Commit
	// rates has each client's rate of changes.
	rates   map[string]*rate.Limiter
	repeats *record.Repeats
	tally   record.Tally
	swept   holds.Instant
}

type device struct {
	line   line.Line[*passage]
	errors record.DeviceErrors
	// silentSince is set while it does not answer the reads for other devices' rules.
	silentSince *holds.Span
}

// New makes a gate that goes on from what the store held.
func New(cfg *config.Config, kept store.State, journal Journal, clock Clock) (*Gate, error) {
	return Resume(cfg, kept, journal, clock, func(string, int) *mapping.Pack { return nil })
}

// Resume is New for a gateway that keeps its packs, so that a change made while it was down is recorded with its diff.
func Resume(cfg *config.Config, kept store.State, journal Journal, clock Clock, oldPacks record.OldPacks) (*Gate, error) {
	g := &Gate{
		clock: clock, journal: journal, swept: clock(), watching: map[*passage]bool{},
		devices: map[string]*device{}, rates: map[string]*rate.Limiter{}, repeats: record.NewRepeats(), tally: record.NewTally(),
	}
	g.config.Store(cfg)
	g.lastRead.devices = map[string]*packReadings{}
	for name := range cfg.Devices {
		g.devices[name] = &device{errors: record.DeviceErrors{}}
	}
	if err := g.restore(kept, oldPacks); err != nil {
		return nil, fmt.Errorf("the store %w: %w", store.ErrDamaged, err)
	}
	return g, nil
}

// Config returns the configuration in force.
func (g *Gate) Config() *config.Config { return g.config.Load() }

// Identify implements ot.Gate.
func (g *Gate) Identify(device string, from netip.Addr) (ot.Client, bool) {
	cfg := g.Config()
	return identified(cfg, cfg.ClientOf(device, from), device, from)
}

// IdentifyHolder is Identify for a client that has proved a certificate its own. Its address names nobody.
func (g *Gate) IdentifyHolder(device, fingerprint string, from netip.Addr) (ot.Client, bool) {
	cfg := g.Config()
	return identified(cfg, cfg.Holder(fingerprint), device, from)
}

func identified(cfg *config.Config, client *config.Client, device string, from netip.Addr) (ot.Client, bool) {
	if client != nil {
		return ot.Client{Name: client.Name, From: from}, true
	}
	d := cfg.Devices[device]
	return ot.Client{From: from}, d != nil && d.Mode == config.Observe
}

// view is what pricing may look at. Observing asks for the ledger of the devices that only observe.
func (g *Gate) view(now holds.Instant, observing bool) price.View {
	v := price.View{Now: now, State: g.state, Ledger: g.state.Ledger(), Frozen: g.state.Freeze() != nil, Disabled: g.disabled, Disk: g.journal.Health()}
	for _, r := range g.runs {
		v.Runs = append(v.Runs, r.Call)
		for _, s := range r.Steps {
			v.Reserved = append(v.Reserved, s.Reserved...)
		}
	}
	if observing {
		v.Ledger, v.Reserved = &g.observed, nil
	}
	return v
}

// sweepEvery is also the most that a crash can set the charges' clock back.
const sweepEvery = time.Minute

// Tick ends what has run out, and records counts that are due. Call it every second.
func (g *Gate) Tick() {
	g.lockToAge()
	defer g.mu.Unlock()
	e := g.state.NewEntry(g.clock())
	e.Holds.Age()
	g.ageGrants(e)
	g.ageTrips(e)
	g.repeats.Count(e, record.RepeatPeriod)
	g.saveHistories(e)
	for _, d := range g.devices {
		d.errors.Age(e.Now)
	}
	// An idle gateway writes nothing: the uptime is saved only while it ages a charge, a limit or a trip.
	saveUptime := false
	if e.Now.Uptime-g.swept.Uptime >= holds.Span(sweepEvery) {
		g.swept, saveUptime = e.Now, !g.state.Ledger().Empty() || g.history.Ages(g.swept.Uptime) || g.hasTimedTrip()
		g.state.Sweep(e.Now.Uptime.Duration())
		g.observed.Sweep(e.Now.Uptime.Duration())
	}
	if saveUptime || !e.Empty() {
		g.write(e, store.Later)
	}
	g.state.SweepHolds(e.Now)
}
