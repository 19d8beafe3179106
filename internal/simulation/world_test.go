package simulation

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"reeflexd/decide/holds"
	"reeflexd/internal/check"
	"reeflexd/internal/config"
	"reeflexd/internal/gate"
	"reeflexd/store"
)

// A world is one episode. One goroutine makes every choice. All others are parked
// at a device or the disk, and it waits until they are again before it goes on.
type world struct {
	*model
	t         *testing.T
	rand      *rand.Rand
	site, dir string

	gate    *gate.Gate
	clock   gate.Clock
	skew    atomic.Int64
	disk    *disk
	edition edition
	devices map[string]*device

	requests  []*request
	runs      []*run
	envelopes []*envelope
	acts      []*act
	// held has the latest that were told to try again.
	held []held
}

func newWorld(t *testing.T, site, dir string, seed uint64) *world {
	w := &world{
		model: newModel(), t: t, rand: rand.New(rand.NewPCG(seed, 0)), site: site, dir: dir,
		edition: editions[0], devices: map[string]*device{},
	}
	for _, name := range deviceNames {
		w.devices[name] = &device{values: [registers]int{temp: 50}}
	}
	return w
}

var mix = []struct {
	share int
	do    func(*world)
}{
	{350, (*world).write}, {40, (*world).callRecipe}, {60, (*world).ask}, {120, (*world).retry}, {15, (*world).hangUp},
	{110, (*world).answerHold}, {10, (*world).grant}, {10, (*world).reload}, {6, (*world).freeze}, {12, (*world).disablePoint}, {65, (*world).release},
	{40, (*world).changeDisk}, {40, (*world).changeDevice}, {15, (*world).moveDoor},
	{60, (*world).idle}, {10, (*world).setClock}, {15, (*world).crash}, {2, (*world).restart},
}

func (w *world) run() {
	var deck []func(*world)
	for _, kind := range mix {
		for range kind.share {
			deck = append(deck, kind.do)
		}
	}
	w.start()
	for range episodeLength {
		w.counts["operations"]++
		pick(w, deck)(w)
		w.settle()
		// Work that is left over meets the next operation half done.
		for !w.oneIn(5) && w.serve() {
		}
	}
	w.drain()
	_, err := w.disk.store.Verify()
	w.kill()
	check.Must(w.t, err)
}

func pick[T any](w *world, from []T) T { return from[w.rand.IntN(len(from))] }

func (w *world) oneIn(n int) bool { return w.rand.IntN(n) == 0 }

// upTo is random to the nanosecond, so that no two timers fall due together.
func (w *world) upTo(limit time.Duration) time.Duration {
	return 1 + time.Duration(w.rand.Int64N(int64(limit)))
}

// settle lets an event run out, and then a moment pass.
func (w *world) settle() {
	w.pass(w.upTo(10 * time.Millisecond))
}

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
	w.advance(d)
	w.disk.forward()
	w.collectRuns()
	w.collectAnswers()
	w.collectRulings()
	w.collectActs()
}

// serve lets a device or the disk take one step, and reports whether any would.
func (w *world) serve() bool {
	steps := slices.Concat(w.deviceSteps(), w.runSteps(), w.diskSteps())
	if len(steps) == 0 {
		return false
	}
	pick(w, steps)()
	w.settle()
	return true
}

func (w *world) serveUpTo(steps int) {
	for range w.rand.IntN(steps + 1) {
		w.serve()
	}
}

// drain mends the disk, and lets everything under way come to its end.
func (w *world) drain() {
	w.disk.state = sound
	for range 20 {
		for _, r := range w.runs {
			w.abandon(r)
		}
		for w.settle(); w.serve(); {
		}
		if len(w.requests)+len(w.runs)+len(w.envelopes)+len(w.acts) == 0 {
			return
		}
		w.pass(timeout / 2)
	}
	w.breach("promise 3", "%d requests, %d runs, %d envelopes and %d acts of operators never ended",
		len(w.requests), len(w.runs), len(w.envelopes), len(w.acts))
}

func (w *world) idle() {
	d := w.upTo(pick(w, []time.Duration{timeout / 2, 2 * timeout, 20 * time.Second, time.Minute}))
	w.log("%s pass", d)
	w.pass(d)
	w.gate.Tick()
}

func (w *world) setClock() {
	jump := w.upTo(2*time.Hour) - time.Hour
	w.note("clock: set", "by %s", jump)
	w.skew.Add(int64(jump))
	w.now.wall += jump
}

func (w *world) load(e edition) *config.Config {
	cfg, err := config.Load(filepath.Join(w.site, e.file))
	check.Must(w.t, err)
	// The daemon registers a recipe after its dry runs, which are no part of the gate.
	for _, recipe := range cfg.Recipes {
		recipe.Failure = ""
	}
	return cfg
}

func (w *world) start() store.State {
	var state store.State
	w.disk, state = openDisk(w.t, w.dir)
	system := gate.SystemClock(state.Uptime)
	w.clock = func() holds.Instant {
		now := system()
		now.Wall = now.Wall.Add(time.Duration(w.skew.Load()))
		return now
	}
	var err error
	w.gate, err = gate.New(w.load(w.edition), state, w.disk, w.clock)
	check.Must(w.t, err)
	return state
}

// kill leaves the store's file as it is at this moment, and lets no more reach a device.
func (w *world) kill() {
	w.disk.cut()
	for _, r := range w.runs {
		r.leave()
	}
	time.Sleep(5 * timeout)
	synctest.Wait()
	w.now.wall += 5 * timeout
	w.requests, w.runs, w.envelopes, w.acts = nil, nil, nil, nil
}

func (w *world) crash() {
	// Go on a little with a new write, or few crashes would find one between its boundaries.
	if w.oneIn(2) {
		w.drain()
	}
	name := pick(w, deviceNames)
	w.send(w.anyClient(), name, []cell{{speed, (w.devices[name].values[speed] + 1) % 100}})
	w.settle()
	w.serveUpTo(6)
	w.note("crashes", "")
	for _, boundary := range w.boundaries() {
		w.note("crash: "+boundary, "")
	}
	w.reboot()
}

func (w *world) restart() {
	w.drain()
	w.note("restarts", "")
	w.gate.Stop()
	w.settle()
	w.drain()
	w.reboot()
}

func (w *world) reboot() {
	uptime, down := w.clock().Uptime.Duration(), w.upTo(pick(w, []time.Duration{time.Second, time.Hour}))
	w.kill()
	time.Sleep(down)
	w.now.wall += down
	if w.oneIn(4) {
		w.edition = pick(w, editions)
	}
	state, stored := w.start(), map[account]float64{}
	for _, c := range state.Charges {
		stored[account{c.Client, c.Scope, string(c.Dimension)}] += c.Amount
	}
	w.restarted(uptime-state.Uptime, stored, w.latchesShown())
}

// boundaries says how far each write under way has come.
func (w *world) boundaries() (at []string) {
	for _, r := range w.requests {
		switch c := r.call.Load(); {
		case !r.wasRead || !r.charged():
		case c == nil && w.disk.decision(r.tag) == nil:
			at = append(at, "before the commit")
		case c == nil:
			at = append(at, "committed, gate not told")
		case c.kind == sending:
			at = append(at, "gate told, not sent")
		default:
			at = append(at, "sent, not answered")
		}
	}
	if w.disk.lacksOutcome() {
		at = append(at, "answered, outcome not committed")
	}
	return at
}
