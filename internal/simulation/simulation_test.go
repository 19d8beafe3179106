// Package simulation runs the real gate and store among simulated clients,
// operators, devices, a disk and a clock, and holds them against a model of the promises.
//
//	world_test.go      picks each event from the seed, and lets it run out before the next
//	site_test.go       the configurations and the pack
//	clients_test.go    habits_test.go    orders_test.go    recipes_test.go    adapters_test.go
//	operators_test.go    devices_test.go    disk_test.go
//	station_test.go    the same for a second site, with rules and limits over time; box_test.go is what both share
//	model_test.go      judges by what is truly in force; the model_ files import none of the product
package simulation

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
)

// episodeLength is the number of operations that one seed gives, from an empty store.
const episodeLength = 1000

var (
	firstSeed  = flag.Uint64("simulation.seed", 1, "the seed of the first episode; each further one has the next")
	operations = flag.Int("simulation.operations", quickRun(), "how many operations to simulate")
	until      = flag.String("simulation.until", "", "end an episode once this is broken, such as \"promise 3\"")
	showTrace  = flag.Bool("simulation.trace", false, "print every event")
)

// fullRun is enough operations to come across all that is expected.
const fullRun = 6 * episodeLength

// quickRun is shorter under the race detector, which makes each operation cost several times as much.
func quickRun() int {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return episodeLength
	}
	return fullRun
}

// expected has what a run must have come across, or it has proved little.
var expected = []string{
	"device saw: free write", "device saw: charged write", "device saw: approved write", "passed under a grant",
	"device saw: write that two people approved",
	"device saw: free write while frozen", "device saw: free write with a failing disk",
	"answer: reeflex.policy/cumulative_budget", "answer: reeflex.policy/frozen", "answer: reeflexd.ot/point_limit",
	"answer: reeflexd.ot/cancelled", "answer: reeflexd.ot/cannot_record", "answer: reeflexd.ot/interlock",
	"answer: reeflexd.ot/no_answer", "answer: reeflexd.ot/rejected", "device: lied", "operator: reloaded",
	"device saw: write in units", "device saw: step of a recipe", "run: started by an approval", "run: stopped by a stop",
	"answer: reeflexd.ot/disabled", "answer: reeflexd.ot/reserved", "answer: reeflexd.ot/recipe_outgrown",
	"ruling: reeflex.policy/session_delete_budget", "ruling: reeflex.policy/approved_resubmission", "ruling: reeflex.core/internal_error",
	"answer: reeflexd.ot/repeated", "answer: reeflexd.ot/in_doubt", "answer: reeflexd.ot/rate_limit", "record: changed elsewhere",
	"device: let a value lapse", "device: swallowed an answer", "device: moved by another master",
	"device saw: stop that stops something", "device saw: start with a carried value",
	"state: rebuilt from its entries", "state: opened from the store",
	"crash: before the commit", "crash: committed, gate not told", "crash: gate told, not sent",
	"crash: sent, not answered", "crash: answered, outcome not committed",
}

var expectedAtTheStation = []string{
	"answer: reeflexd.rule/two_of_three", "answer: reeflexd.rule/supply", "answer: reeflexd.rule/no_dry_run", "answer: reeflexd.rule/band",
	"answer: reeflexd.rule/no_deep_discharge", "answer: reeflexd.ot/point_limit", "answer: reeflexd.ot/tripped", "answer: reeflexd.ot/not_valid",
	"answer: reeflexd.ot/toward_safe", "device saw: write nearer to a broken rule", "device saw: approved write beyond rules",
	"trip: ran out", "trip: was reset", "device: let a value lapse", "crashes", "restarts", "operator: reloaded",
}

// spareEpisodes is how many more a full run may add, to come across what its own seeds did not.
const spareEpisodes = 40

// A stage is a site on which episodes are played.
type stage struct {
	write    func(*testing.T) (site string)
	play     func(t *testing.T, site, dir string, seed uint64) *diary
	expected []string
}

var (
	theOvens   = stage{writeSite, playOvens, expected}
	theStation = stage{writeStation, playStation, expectedAtTheStation}
)

func playOvens(t *testing.T, site, dir string, seed uint64) *diary {
	w := newWorld(t, site, dir, seed)
	w.run()
	return w.diary
}

func TestThePromisesHoldUnderFaults(t *testing.T) { theOvens.simulate(t, *operations) }

// One episode has most of what can happen at the station, so it gets more only when they are asked for.
func TestRulesAndLimitsHoldUnderFaults(t *testing.T) {
	length := episodeLength
	flag.Visit(func(f *flag.Flag) {
		if f.Name == "simulation.operations" {
			length = *operations
		}
	})
	theStation.simulate(t, length)
}

func (s stage) simulate(t *testing.T, length int) {
	t.Parallel()
	site, total := s.write(t), map[string]int{}
	var mu sync.Mutex
	play := func(t *testing.T, i int) {
		w := s.episode(t, site, *firstSeed+uint64(i))
		if i%(fullRun/episodeLength) == 0 && *until == "" && !*showTrace && !t.Failed() {
			s.replay(t, site, *firstSeed+uint64(i), w.trace)
		}
		mu.Lock()
		defer mu.Unlock()
		for what, n := range w.counts {
			total[what] += n
		}
	}
	episodes := (length + episodeLength - 1) / episodeLength
	t.Run("seed", func(t *testing.T) {
		for i := range episodes {
			t.Run(fmt.Sprint(*firstSeed+uint64(i)), func(t *testing.T) {
				t.Parallel()
				play(t, i)
			})
		}
	})
	for spare := 0; length >= fullRun && len(s.unseen(total)) > 0 && !t.Failed(); spare++ {
		if spare == spareEpisodes {
			t.Fatalf("the run never came across %q", s.unseen(total))
		}
		play(t, episodes+spare)
	}
	var table strings.Builder
	for _, what := range slices.Sorted(maps.Keys(total)) {
		fmt.Fprintf(&table, "\n%9d  %s", total[what], what)
	}
	t.Log(table.String())
}

func (s stage) unseen(counts map[string]int) []string {
	return slices.DeleteFunc(slices.Clone(s.expected), func(what string) bool { return counts[what] > 0 })
}

// replay plays a seed again, which must give the same events.
func (s stage) replay(t *testing.T, site string, seed uint64, first []string) {
	second := s.episode(t, site, seed).trace
	for at := range min(len(first), len(second)) {
		if first[at] != second[at] {
			t.Fatalf("seed %d parts after\n%s\ninto\n%s\nand\n%s", seed, before(first, at), first[at], second[at])
		}
	}
	if len(first) != len(second) {
		t.Fatalf("seed %d gave %d events, and then %d", seed, len(first), len(second))
	}
}

func (s stage) episode(t *testing.T, site string, seed uint64) (w *diary) {
	dir := stateDir(t)
	defer os.RemoveAll(dir)
	synctest.Test(t, func(t *testing.T) { w = s.play(t, site, dir, seed) })
	if *showTrace {
		t.Log("\n" + strings.Join(w.trace, "\n"))
	}
	for _, breach := range w.breaches {
		t.Errorf("%s\nreplay with -simulation.seed=%d -simulation.operations=%d -simulation.trace", breach, seed, episodeLength)
	}
	return w
}

// stateDir prefers memory, where a sync costs nothing. The simulation has its own slow disks.
func stateDir(t *testing.T) string {
	if dir, err := os.MkdirTemp("/dev/shm", "reeflexd-simulation"); err == nil {
		return dir
	}
	return t.TempDir()
}

func before(trace []string, at int) string { return strings.Join(trace[max(at-20, 0):at], "\n") }
