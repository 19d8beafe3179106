package replay

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"pgregory.net/rapid"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/check"
	"reeflexd/internal/check/property"
	"reeflexd/internal/config"
	"reeflexd/internal/gate"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/recipe"
	"reeflexd/mapping"
	"reeflexd/ot"
	"reeflexd/store"
)

const recipes = `
[recipes.fire]
description = "Opens the damper, lights the burner, and starts the fan"
card = { points = ["damper", "burner", "fan"], verbs = ["set"] }
params = [{ name = "level", type = "integer", range = [0, 100] }]
steps = [{ write = "damper", value = 40 }, { write = "burner", param = "level" }, { write = "fan", value = 20 }]

[recipes.cycle]
description = "Stops the drive, sets its speed, lights the lamp, and starts it"
card = { points = ["drive", "speed", "lamp"], verbs = ["set", "mode"] }
params = [{ name = "level", type = "integer", unit = "%", range = [0, 100] }]
steps = [{ write = "drive", value = "stopped" }, { write = "speed", param = "level" }, { write = "lamp", value = "on" }, { write = "drive", value = "running" }]
`

// A latePlant is a site whose device shows each write some time later, and whose journal can be started from.
type latePlant struct {
	*site
	state store.State
	lag   time.Duration
	// pace is the time that a read takes, and fate what becomes of the next write.
	pace    time.Duration
	fate    ot.Outcome
	pending []lateWrite
	shown   map[ot.Address]ot.Value
}

type lateWrite struct {
	ot.Write
	due holds.Span
}

func plantPack(t rapid.TB, text string) *mapping.Pack {
	pack, err := mapping.LoadFS(fstest.MapFS{"p/pack.toml": {Data: []byte(text)}}, "p")
	if err != nil {
		t.Fatal(err)
	}
	return pack
}

func newLatePlant(t rapid.TB, pack *mapping.Pack) *latePlant {
	p := &latePlant{site: newSite(t), state: store.State{Tables: map[store.Table]map[string][]byte{}}, fate: ot.Acknowledged}
	p.shown = map[ot.Address]ot.Value{holding(10): ot.Word(0x047E), holding(100): ot.Word(550)}
	d := &config.Device{Name: "plant", Upstream: "plant", Environment: decide.Production, Mode: config.Enforce, Pack: pack, Timeout: time.Hour}
	p.config.Devices, p.config.Recipes = map[string]*config.Device{"plant": d}, map[string]*config.Recipe{}
	for _, recipe := range pack.Recipes {
		p.config.Recipes[recipe.Name] = &config.Recipe{Recipe: recipe, Devices: []*config.Device{d}}
	}
	p.config.HTTP.MaxSessions, p.config.HoldTTL, p.config.Clients = 100, time.Minute, map[string]*config.Client{}
	for _, name := range []string{"agent", "scada", "optimiser"} {
		p.config.Clients[name] = &config.Client{Name: name, Write: config.AllOf("plant"), Budgets: budgets.Defaults(), WritesPerSecond: budgets.Unlimited}
	}
	p.config.Clients["agent"].Budgets.AllSessions = 2
	scada := p.config.Clients["scada"]
	scada.Standing, scada.Budgets.PhysicalEnvelope, scada.Budgets.PhysicalWrites = scada.Write, 10, 30
	optimiser := &p.config.Clients["optimiser"].Budgets
	optimiser.PhysicalEnvelope, optimiser.PhysicalWrites = budgets.Unlimited, budgets.Unlimited
	p.records, p.state.Uptime = nil, time.Second
	p.start()
	return p
}

func holding(index uint16) ot.Address { return ot.Address{Area: ot.Holding, Index: index} }

func (p *latePlant) start() {
	var err error
	p.now = holds.Instant{Wall: p.now.Wall.Add(time.Second), Uptime: holds.Span(p.state.Uptime)}
	if p.gate, err = gate.New(p.config, p.state, p, func() holds.Instant { return p.now }); err != nil {
		p.t.Fatal(err)
	}
}

func (p *latePlant) Append(e store.Entry, urgency store.Urgency) store.Commit {
	p.state.Uptime, p.state.Charges = max(p.state.Uptime, e.Uptime), append(p.state.Charges, e.Charges...)
	for _, c := range e.Changes {
		if p.state.Tables[c.Table] == nil {
			p.state.Tables[c.Table] = map[string][]byte{}
		}
		if p.state.Tables[c.Table][c.Key] = c.Value; c.Value == nil {
			delete(p.state.Tables[c.Table], c.Key)
		}
	}
	return p.site.Append(e, urgency)
}

func (p *latePlant) cell(at ot.Address) ot.Value {
	if value, set := p.shown[at]; set {
		return value
	} else if at.Area == ot.Coil || at.Area == ot.Discrete {
		return ot.Bit(false)
	}
	return ot.Word(0)
}

func (p *latePlant) Read(_ context.Context, _ ot.Lane, spans []ot.Span, values []ot.Value) error {
	for p.now = p.now.Add(p.pace); len(p.pending) > 0 && p.pending[0].due <= p.now.Uptime; p.pending = p.pending[1:] {
		w := p.pending[0]
		if w.Keep != 0 {
			w.Value = ot.Word(uint16(p.cell(w.Address).Uint())&w.Keep | uint16(w.Value.Uint())&^w.Keep)
		}
		// It keeps its setpoint to half a degree, and works to the remote one.
		if w.Address == holding(100) {
			w.Value = ot.Word(uint16(w.Value.Uint()) / 5 * 5)
		} else if w.Address == holding(131) {
			p.shown[ot.Address{Area: ot.Input}] = w.Value
		}
		p.shown[w.Address] = w.Value
	}
	for _, span := range spans {
		for i := range span.Cells {
			values[0], values = p.cell(span.Next(i)), values[1:]
		}
	}
	return nil
}

func (p *latePlant) Fits([]ot.Write) error          { return nil }
func (p *latePlant) Link(writes []ot.Write) ot.Link { return lateLink{p, writes} }

type lateLink struct {
	*latePlant
	writes []ot.Write
}

func (l lateLink) Send(_ context.Context, _ ot.Lane, claim func() bool) (ot.Outcome, error) {
	fate := l.fate
	if l.fate, l.now = ot.Acknowledged, l.now.Add(l.pace); fate == ot.NotSent || !claim() {
		return ot.NotSent, ot.ErrUnreachable
	}
	for _, w := range l.writes {
		if fate != ot.DeviceRefused {
			l.pending = append(l.pending, lateWrite{w, l.now.Uptime + holds.Span(l.lag)})
		}
	}
	return fate, nil
}

// send returns the id of a hold, if there is one.
func (p *latePlant) send(client string, register uint16, words ...uint16) string {
	request := &ot.Request{Client: ot.Client{Name: client}, Device: "plant", Ability: "modbus/write"}
	for i, word := range words {
		request.Writes = append(request.Writes, ot.Write{Address: holding(register).Next(i), Value: ot.Word(word)})
	}
	request.Link = p.Link(request.Writes)
	return p.gate.Enter(context.Background(), request).Finish().HoldID
}

func (p *latePlant) cook(client, name string, level int64, onStep func(int)) recipe.Result {
	// A recipe reads every 100 ms while it waits.
	defer func(pace time.Duration) { p.pace = pace }(p.pace)
	p.pace = 100 * time.Millisecond
	return recipe.Run(context.Background(), p.gate, recipe.Call{
		Client: ot.Client{Name: client}, Device: "plant", Recipe: name, Arguments: mapping.Arguments{"level": ot.Integer(ot.Int64, level)}, OnStep: onStep,
	}, p)
}

func plantText(t *testing.T) string {
	text, err := os.ReadFile("../../../testdata/packs/plant/pack.toml")
	check.Must(t, err)
	return string(text) + recipes
}

func pick[T any](t *rapid.T, label string, among ...T) T {
	return rapid.SampledFrom(among).Draw(t, label)
}

func usedOf(g *gate.Gate) (text string) {
	for _, gauge := range g.Usage().Gauges {
		if gauge.Used > 1e-9 {
			text += fmt.Sprintf("%s%s %s %.6f; ", gauge.Session, gauge.Point, gauge.Dimension, gauge.Used)
		}
	}
	return text
}

func TestAPackChangesNothingInItsOwnTrafficWithALateDevice(t *testing.T) {
	text := plantText(t)
	text += dial
	pack, reworded := plantPack(t, text), plantPack(t, strings.Replace(text, `"1.0.0"`, `"1.0.1"`, 1))
	story := func(t *rapid.T) {
		p, ctx := newLatePlant(t, pack), context.Background()
		p.lag, p.pace = pick(t, "lag", 0, 150*time.Millisecond, 2*time.Second), 7*time.Millisecond
		clockStep := pick(t, "step of the clock", -2*time.Hour, 2*time.Hour)
		// ask sends a request, has its hold answered, and repeats it as a cyclic client does.
		ask := func(t *rapid.T, cycles int, request func(client string) string) {
			client := pick(t, "client", "agent", "scada")
			p.fate = pick(t, "fate", ot.Acknowledged, ot.Acknowledged, ot.Acknowledged, ot.Unanswered, ot.NotSent, ot.DeviceRefused)
			choice := pick(t, "answer", "", gate.Approve, gate.Approve, gate.Reject, gate.AcceptOffer)
			if _, err := p.gate.Resolve(ctx, lead, request(client), choice); err == nil {
				request(client)
			}
			for period := pick(t, "period", 100*time.Millisecond, 2*time.Second); cycles > 0; cycles-- {
				p.wait(period)
				request(client)
			}
		}
		wire := func(register uint16, choices ...[]uint16) func(*rapid.T) {
			return func(t *rapid.T) {
				var words []uint16
				for _, among := range choices {
					words = append(words, pick(t, "word", among...))
				}
				ask(t, pick(t, "repeats", 0, 0, 1, 25), func(client string) string { return p.send(client, register, words...) })
			}
		}
		trial, _ := p.config.WithPacks(map[string]*mapping.Pack{"plant": reworded})
		r := newReplay(trial, Options{Found: func(f Finding) error { return errors.New(f.String()) }})
		t.Repeat(map[string]func(*rapid.T){
			// The charges must agree as well, since a verdict shows a difference in them only at a limit.
			"": func(t *rapid.T) {
				for ; len(p.records) > 0; p.records = p.records[1:] {
					if err := r.play(p.records[0]); err != nil {
						t.Fatalf("%v\n%s", err, p.records[0].Body)
					}
				}
				defer func(now holds.Instant) { r.now = now }(r.now)
				if r.now = p.now; usedOf(r.gate) != usedOf(p.gate) {
					t.Fatalf("the replay has charged\n%s\nand the gate\n%s", usedOf(r.gate), usedOf(p.gate))
				}
			},
			"setpoint":  wire(100, []uint16{500, 502, 600, 900}),
			"fan":       wire(101, []uint16{0, 10, 20, 30, 45}),
			"word":      wire(0, []uint16{0, 1, 2, 3}),
			"drive":     wire(10, []uint16{0x047E, 0x047F}),
			"carrying":  wire(10, []uint16{0x047E, 0x047F}, []uint16{0, 10, 100}),
			"burner":    wire(110, []uint16{0, 10}),
			"damper":    wire(111, []uint16{20, 35}),
			"unread":    wire(130, []uint16{40, 50}),
			"remote":    wire(131, []uint16{5, 10}),
			"pump":      wire(160, []uint16{0, 1}),
			"feed":      wire(161, []uint16{0, 10}),
			"belt":      wire(180, []uint16{0, 1}),
			"belt stop": wire(181, []uint16{1}),
			"dial":      wire(150, []uint16{10, 50, 90}),
			"unread run": func(t *rapid.T) {
				for range pick(t, "length", 1, 2, 6) {
					p.send("optimiser", 150, pick[uint16](t, "value", 10, 50, 90))
				}
			},
			"order": func(t *rapid.T) {
				values := map[string]ot.Value{pick(t, "point", "lamp", "run", "fan", "speed"): ot.Integer(ot.Int64, pick[int64](t, "value", 0, 1))}
				ask(t, pick(t, "repeats", 0, 3), func(client string) string {
					return p.gate.WritePoints(ctx, price.InUnits{Client: ot.Client{Name: client}, Device: "plant", Values: values}, p).HoldID
				})
			},
			"recipe": func(t *rapid.T) {
				recipe, level := pick(t, "recipe", "fire", "cycle"), pick[int64](t, "level", 10, 30, 90)
				step, register := pick(t, "step", -1, 0, 1), pick[uint16](t, "meanwhile", 100, 101)
				ask(t, 0, func(client string) string {
					return p.cook(client, recipe, level, func(i int) {
						if i == step {
							p.send(client, register, 700)
						}
					}).HoldID
				})
			},
			"envelope": func(t *rapid.T) {
				s, _ := decide.Parse(fmt.Appendf(nil, `{"agent":{"session_id":%q},"action":{"verb":"set"},"target":{"environment":"production"},
					"magnitude":{"physical":{"envelope_fraction":0.9}},"axes":{"reversibility":"reversible","blast_radius":"single","externality":"physical"}}`,
					pick(t, "session", "a", "b", "agent/production")))
				if _, err := p.gate.Decide(ot.Client{Name: "agent"}, s); err != nil {
					t.Fatal(err)
				}
			},
			"by hand": func(t *rapid.T) { p.shown[holding(pick[uint16](t, "register", 0, 11, 101, 150, 161))] = ot.Word(0) },
			"wait":    func(t *rapid.T) { p.wait(pick(t, "time", time.Second, 10*time.Second, 31*time.Minute)) },
			"clock":   func(*rapid.T) { p.now.Wall = p.now.Wall.Add(clockStep) },
			"freeze": func(t *rapid.T) {
				if act := pick(t, "act", p.gate.Freeze, p.gate.Unfreeze, p.gate.Unfreeze, p.gate.Unfreeze); act(ctx, lead) != nil {
					t.Fatal("the operator was refused")
				}
			},
			"restart": func(t *rapid.T) {
				if !pick(t, "crash", false, true) {
					p.gate.Stop()
				}
				p.start()
			},
		})
	}
	property.Check(t, func(t *rapid.T) { rapid.SyncTest(t, story) })
}

func TestAChangedPackStillShowsInRecipesAndOnALateDevice(t *testing.T) {
	text := plantText(t)
	p := newLatePlant(t, plantPack(t, text))
	p.approve(p.cook("agent", "fire", 90, nil).HoldID)
	run := p.cook("agent", "fire", 90, nil)
	check.Equal(t, "the approved recipe ran", run.Done(), true)
	p.wait(2 * time.Hour)
	p.lag = 2 * time.Second
	p.send("scada", 101, 30)
	p.send("scada", 101, 10)
	p.gate.Stop()

	for want, edit := range map[string][2]string{
		"": {"", ""},
		"allow → hold  scada: plant.fan from 30 to 10 % needs approval: a step of 20 %": {"max_step = 25", "max_step = 15"},
		"hold → deny  agent: plant.burner from 0 to 90 is outside":                      {"range = [0, 100]\ninterlocks", "range = [0, 50]\ninterlocks"},
	} {
		findings, _ := p.replayWith("plant", plantPack(t, strings.Replace(strings.TrimSuffix(text, recipes), edit[0], edit[1], 1)))
		check.Equal(t, fmt.Sprintf("%q has %q", findings, want), strings.Contains(strings.Join(findings, "\n"), want), true)
		check.Equal(t, "there are findings", len(findings) > 0, want != "")
	}
}
