package dryrun

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/check/property"
	"reeflexd/mapping"
	"reeflexd/ot"
)

func seeded(t *rapid.T) *rand.Rand { return rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)) }

const registers = 7

func anyWord(random *rand.Rand) ot.Value {
	switch random.IntN(8) {
	case 0:
		return ot.Word(uint16(random.IntN(9)<<4 | random.IntN(9)))
	case 1:
		return ot.Word([]uint16{0x4000, 0x4080, 0x4100, 0x0200}[random.IntN(4)])
	case 2, 3, 4:
		return ot.Word(uint16(random.IntN(2) * 2))
	}
	return ot.Word(uint16(random.IntN(10)))
}

// anyBlock leaves many of its registers as they are, as clients do.
func anyBlock(random *rand.Rand, d *device) (writes []ot.Write) {
	first := random.IntN(registers - 2)
	for i := first; i <= min(first+random.IntN(2)*random.IntN(4), registers-1); i++ {
		w := ot.Write{Address: ot.Address{Area: ot.Holding, Index: uint16(i)}, Value: anyWord(random)}
		switch random.IntN(8) {
		case 0, 1, 2:
			w.Value = d.cell(w.Address)
		case 3:
			w.Value = ot.Word(uint16(d.cell(w.Address).Uint())&0xFFF0 | uint16(random.IntN(9)))
		}
		writes = append(writes, w)
	}
	return writes
}

// anyBatch writes to, or calls, one or two of a pack's nodes and methods.
func anyBatch(random *rand.Rand, d *device) (writes []ot.Write) {
	for range 1 + random.IntN(2)*random.IntN(2) {
		g := &generator{device: d, point: d.pack.Points[random.IntN(len(d.pack.Points))], random: random}
		value := pick(g, []ot.Value{g.usual(g.point), g.usual(g.point), d.raw(g.point), pick(g, g.edges(g.point))})
		if length := g.point.Length; length != nil && random.IntN(2) == 0 {
			value = ot.Array(value.Type(), slices.Concat(g.usual(g.point).Items(), g.usual(g.point).Items())[:length.Max])
		}
		writes = append(writes, g.point.Writes(value)...)
	}
	return writes
}

// A step is a request, and the registers and the time that it meets.
type step struct {
	cells  map[ot.Address]ot.Value
	now    holds.Instant
	writes []ot.Write
}

func (s step) String() string {
	text := fmt.Sprintf("\nat %s from %v:", s.now.Uptime.Duration(), s.cells)
	for _, w := range s.writes {
		text += fmt.Sprintf(" %s=%s", w.Address, w.Value)
	}
	return text
}

// A trial is a site, and a run of requests there.
type trial struct {
	environment decide.Environment
	limits      budgets.Limits
	frozen      bool
	steps       []step
}

func (tr *trial) testGate(t rapid.TB, pack *mapping.Pack) *testGate {
	b := newTestGate(newDevice(pack).alone(), tr.environment, tr.limits)
	if tr.frozen && b.freeze() != nil {
		t.Fatal("cannot freeze")
	}
	return b
}

// worst is the worst verdict that a fresh gate gives to some steps.
func (tr *trial) worst(t rapid.TB, pack *mapping.Pack, steps ...step) decide.Decision {
	b, worst := tr.testGate(t, pack), decide.Allow
	for _, s := range steps {
		b.only().cells, b.now = maps.Clone(s.cells), s.now
		worst = min(worst, b.send(b.only().pack.Name, s.writes).Decision)
	}
	return worst
}

// loosening looks for a run of requests that only the new pack allows, or a request that it holds and the old one denies.
func loosening(t rapid.TB, random *rand.Rand, old, proposed *mapping.Pack) bool {
	tr := &trial{
		environment: []decide.Environment{decide.Production, decide.Staging}[random.IntN(2)], frozen: random.IntN(8) == 0,
		limits: budgets.Limits{Window: time.Hour, PhysicalWrites: float64(2 + random.IntN(24)), PhysicalEnvelope: 0.25 * float64(1+random.IntN(8))},
	}
	scout := tr.testGate(t, proposed)
	for i := range registers {
		scout.only().cells[ot.Address{Area: ot.Holding, Index: uint16(i)}] = anyWord(random)
	}
	anyRequest := anyBlock
	if proposed.Nodes {
		anyRequest = anyBatch
		for _, point := range proposed.Points {
			scout.only().cells[point.Address] = zeroOf(point)
		}
	}
	for range 18 {
		s := step{maps.Clone(scout.only().cells), scout.now, anyRequest(random, scout.only())}
		switch verdict := scout.send(scout.only().pack.Name, s.writes).Decision; {
		case verdict == decide.Allow:
			tr.steps = append(tr.steps, s)
		case verdict == decide.RequireApproval && tr.worst(t, old, s) == decide.Deny && tr.worst(t, proposed, s) != decide.Deny:
			t.Logf("in %s, %v is held, and was denied", tr.environment, s)
			return true
		}
		scout.now = scout.now.Add(time.Duration(random.IntN(2)*random.IntN(20)) * time.Minute)
	}
	if tr.worst(t, old, tr.steps...) == decide.Allow || tr.worst(t, proposed, tr.steps...) != decide.Allow {
		return false
	}
	t.Logf("in %s with %+v, only the new pack allows all of %v", tr.environment, tr.limits, tr.steps)
	return true
}

// movesByItself reports whether a write to one point changes another that can be written.
func movesByItself(pack *mapping.Pack) bool {
	return slices.ContainsFunc(pack.Points, func(p *mapping.Point) bool { return p.CurrentFrom != nil && !p.CurrentFrom.ReadOnly() })
}

// becomesMode is tighter only while a point holds what it was sent: the gate takes a set's stray reading for a ramp, and a mode's for a change.
func becomesMode(d mapping.Difference) bool {
	return slices.ContainsFunc(d.Changes, func(c mapping.Change) bool { return c.What == "verb" && c.From == "set" && c.To == "mode" })
}

func TestWheneverTheNewPackLetsMoreThroughTheDiffSaysLooser(t *testing.T) {
	checked := 0
	property.Check(t, func(t *rapid.T) {
		s, old := anyPack(t)
		for range 6 {
			next, proposed := s.edited(t)
			difference := mapping.Diff(old, proposed)
			if difference.Looser || movesByItself(old) && becomesMode(difference) {
				continue
			}
			checked++
			for random, tries := seeded(t), 0; tries < 12; tries++ {
				if loosening(t, random, old, proposed) {
					t.Fatalf("the diff says only %v\nold:\n%s\nnew:\n%s", difference.Changes, s, next)
				}
			}
		}
	})
	if checked < 50 {
		t.Errorf("only %d changes were called tighter or neutral, so the property says little", checked)
	}
}

func TestTheSearchFindsLooseningsThatAreEasyToMiss(t *testing.T) {
	for name, c := range map[string]struct {
		start           int
		point, key, now string
	}{
		"a narrower range of a point that is never read":   {2, "a", "range", "[4, 8]"},
		"fewer values of a point that is never read":       {2, "b", "values", "{ off = 0, on = 2 }"},
		"an actuate that becomes an override":              {1, "b", "verb", "'override'"},
		"a read-only point that moves beside a set":        {1, "e", "holding", "3"},
		"a narrower range of an array whose length varies": {3, "b", "range", "[4, 8]"},
		"a narrower range of an argument":                  {3, "a", "args", "[{ name = 'x', type = 'int16', range = [4, 8] }]"},
		"a stop that no longer carries":                    {0, "a", "carries", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := sketchOf(starts[c.start])
			old, _ := load(s.String())
			s[c.point][c.key] = c.now
			if c.now == "'override'" {
				s[c.point]["reversibility"] = "'irreversible'"
			}
			proposed, err := load(s.String())
			if err != nil {
				t.Fatal(err)
			}
			found, random := false, rand.New(rand.NewPCG(1, 0))
			for tries := 0; !found && tries < 20_000; tries++ {
				found = loosening(t, random, old, proposed)
			}
			if !found || !mapping.Diff(old, proposed).Looser {
				t.Errorf("found = %v, and the diff says %v", found, mapping.Diff(old, proposed).Changes)
			}
		})
	}
}

func (b *testGate) only() (d *device) {
	for _, d = range b.site.devices {
		break
	}
	return d
}
