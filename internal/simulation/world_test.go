package simulation

import (
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"reeflexd/budgets"
	"reeflexd/internal/check"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/state"
	"reeflexd/store"
)

// A world is one episode. One goroutine makes every choice. All others are parked
// at a device or the disk, and it waits until they are again before it goes on.
type world struct {
	*model
	box
	edition edition
	devices map[string]*device

	requests  []*request
	runs      []*run
	envelopes []*envelope
	acts      []*act
	// held has the latest that were told to try again.
	held []held
	// unused has the ids of approvals that may still be.
	unused []string
	focus  focus
	// pace is the longest that an event takes.
	pace time.Duration
}

func newWorld(t *testing.T, site, dir string, seed uint64) *world {
	m := newModel()
	w := &world{
		model: m, box: newBox(t, site, dir, seed, m.diary),
		edition: editions[0], devices: map[string]*device{}, pace: 10 * time.Millisecond,
	}
	for _, name := range deviceNames {
		w.devices[name] = w.newDevice()
		w.install(name, &w.devices[name].plant)
	}
	w.refocus()
	return w
}

var mix = []struct {
	share int
	do    func(*world)
}{
	{330, (*world).write}, {30, (*world).callRecipe}, {50, (*world).ask}, {90, (*world).retry}, {15, (*world).hangUp}, {60, (*world).refocus},
	{25, (*world).repeat}, {30, (*world).turnBack}, {15, (*world).startAndStop}, {8, (*world).carry}, {12, (*world).outstep},
	{8, (*world).shareAWord}, {4, (*world).testALock}, {4, (*world).stopAtThePanel}, {2, (*world).cookTwice}, {3, (*world).cookInHaste},
	{6, (*world).keepAlive}, {4, (*world).haltAndGoOn}, {3, (*world).flood}, {2, (*world).askAndAsk},
	{90, (*world).answerHold}, {10, (*world).grant}, {10, (*world).reload}, {6, (*world).freeze}, {8, (*world).disablePoint}, {65, (*world).release},
	{5, (*world).checkBudgets}, {30, (*world).changeDisk}, {40, (*world).changeDevice}, {10, (*world).moveDoor}, {10, (*world).usePanel},
	{80, (*world).idle}, {6, (*world).setClock}, {12, (*world).crash}, {2, (*world).restart},
}

func (w *world) run() {
	var deck []func(*world)
	for _, kind := range mix {
		for range kind.share {
			deck = append(deck, kind.do)
		}
	}
	w.start()
	w.sendNow("scada", w.focus.device, cell{drive, 0}, cell{speed, 0})
	for range episodeLength {
		if w.breached[*until] {
			break
		}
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

// settle lets an event run out, and then a moment pass.
func (w *world) settle() {
	w.pass(w.upTo(w.pace))
}

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
	w.advance(d)
	w.enterSteps()
	w.forward()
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
	for range 150 {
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
	w.wait(w.upTo(pick(w, []time.Duration{timeout / 2, 2 * timeout, 20 * time.Second, time.Minute})))
}

func (w *world) wait(d time.Duration) {
	w.log("%s pass", d)
	w.pass(d)
	w.gate.Tick()
}

func (w *world) setClock() {
	jump := w.upTo(2*time.Hour) - time.Hour
	w.note("clock: set", "by %s", jump)
	w.skew.Add(int64(jump))
	w.clockSet(jump)
}

func (w *world) load(e edition) *config.Config {
	cfg, err := config.Load(filepath.Join(w.site, e.file))
	check.Must(w.t, err)
	// The daemon registers a recipe after its dry runs, which are no part of the gate.
	for _, recipe := range cfg.Recipes {
		recipe.DryRuns = nil
	}
	return cfg
}

func (w *world) start() store.State { return w.boot(w.load(w.edition)) }

// kill leaves the store's file as it is at this moment, and lets no more reach a device.
func (w *world) kill() {
	w.killed()
	w.disk.cut()
	// The daemon's end is theirs, which a caller's is not.
	go w.gate.StopRecipes()
	for _, r := range w.runs {
		r.leave()
	}
	time.Sleep(5 * timeout)
	synctest.Wait()
	w.stayDown(5 * timeout)
	w.requests, w.runs, w.envelopes, w.acts = nil, nil, nil, nil
}

func (w *world) crash() {
	// Go on a little with a new write, or few crashes would find one between its boundaries.
	if w.oneIn(2) {
		w.drain()
	}
	name := pick(w, deviceNames)
	w.send(w.anyClient(), name, []cell{{speed, (w.devices[name].inForce[speed] + 20) % 1000}})
	w.settle()
	w.serveUpTo(6)
	w.note("crashes", "")
	for _, boundary := range w.boundaries() {
		w.note("crash: "+boundary, "")
	}
	w.reboot(pick(w, []time.Duration{time.Second, time.Hour}))
}

func (w *world) crashAtOnce() {
	w.note("crashes", "")
	w.reboot(time.Second)
}

func (w *world) restart() { w.restartWithin(time.Hour) }

func (w *world) restartAtOnce() { w.restartWithin(time.Second) }

func (w *world) restartWithin(longest time.Duration) {
	w.drain()
	w.note("restarts", "")
	w.gate.Stop()
	w.settle()
	// A store whose disk has been failing tries again only after a while.
	for w.drain(); len(w.disk.pending) > 0; w.drain() {
		w.pass(timeout / 4)
	}
	now := w.clock()
	cfg := w.gate.Config()
	live := w.spell(w.liveState(), cfg, now)
	w.expectState("rebuilt from its entries", live, w.spell(w.disk.rebuilt(), cfg, now))
	w.reboot(longest)
	reopened, err := state.Open(w.disk.opened)
	check.Must(w.t, err)
	w.expectState("opened from the store", live, w.spell(reopened, cfg, now))
}

func (w *world) reboot(longest time.Duration) {
	uptime, down := w.clock().Uptime.Duration(), w.upTo(longest)
	w.kill()
	time.Sleep(down)
	w.stayDown(down)
	if w.oneIn(4) {
		next := pick(w, editions)
		w.reloaded(w.edition, next)
		w.edition = next
	}
	kept, byName, stored := w.start(), map[budgets.Account]float64{}, map[account]float64{}
	for _, c := range kept.Charges {
		byName[c.Account] += c.Amount
	}
	// A client that was renamed has charges under both names, and all of them under the later.
	for named, amount := range byName {
		of := accountOf(named.Client, named.Scope, named.Dimension)
		stored[of] = max(stored[of], amount)
	}
	w.restarted(uptime-kept.Uptime, stored, w.latchesShown())
}

// boundaries says how far each write under way has come.
func (w *world) boundaries() (at []string) {
	for _, r := range w.requests {
		switch c := r.call.Load(); {
		case r.bill == nil || r.bare() || r.over:
		case c == nil && !w.disk.has(r.bill.ID):
			at = append(at, "before the commit")
		case c == nil:
			at = append(at, "committed, gate not told")
		case c.kind != answering:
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
