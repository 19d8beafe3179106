package replay

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"pgregory.net/rapid"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/check/property"
	"reeflexd/internal/config"
	"reeflexd/internal/gate"
	"reeflexd/mapping"
	"reeflexd/mappings"
	"reeflexd/ot"
	"reeflexd/store"
)

// A site is a real gate with an oven and a drive, whose audit and registers are in memory.
type site struct {
	t       rapid.TB
	config  *config.Config
	gate    *gate.Gate
	now     holds.Instant
	records []store.Record
	cells   map[string]ot.Value
}

var lead = gate.Act{Person: "lead"}

func packOf(t rapid.TB, name string, edits ...string) *mapping.Pack {
	text, _ := fs.ReadFile(mappings.FS, name+"/pack.toml")
	pack, err := mapping.LoadFS(fstest.MapFS{"p/pack.toml": {Data: []byte(strings.NewReplacer(edits...).Replace(string(text)))}}, "p")
	if err != nil {
		t.Fatal(err)
	}
	return pack
}

func newSite(t rapid.TB) *site {
	s := &site{t: t, now: holds.Instant{Wall: time.Unix(1e9, 0)}, cells: map[string]ot.Value{"oven holding 100": ot.Word(500)}}
	s.config = &config.Config{
		Policy: decide.NewPolicy(nil, nil), HoldTTL: time.Hour, ApprovalTTL: time.Hour,
		People:  map[string]*config.Person{"lead": {Name: "lead", Roles: []config.Role{config.Operator}}},
		Devices: map[string]*config.Device{}, Clients: map[string]*config.Client{},
	}
	for _, name := range []string{"oven", "drive"} {
		s.config.Devices[name] = &config.Device{
			Name: name, Upstream: name, Environment: decide.Production, Mode: config.Enforce, Pack: packOf(t, name), Timeout: time.Hour,
		}
		s.config.Clients[name] = &config.Client{Name: name, Write: config.AllOf(name), Budgets: budgets.Defaults(), WritesPerSecond: budgets.Unlimited}
	}
	var err error
	if s.gate, err = gate.New(s.config, store.State{}, s, func() holds.Instant { return s.now }); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *site) Append(e store.Entry, _ store.Urgency) store.Commit {
	for _, body := range e.Records {
		s.records = append(s.records, store.Record{Link: store.Link{Seq: uint64(len(s.records) + 1)}, Body: body})
	}
	return s
}

func (s *site) Health() store.Health { return store.Health{} }
func (s *site) Err() error           { return nil }

func (s *site) Done() <-chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}

type link struct {
	*site
	request *ot.Request
}

func (l link) Read(_ context.Context, _ ot.Lane, spans []ot.Span, values []ot.Value) error {
	for _, span := range spans {
		for i := range span.Cells {
			value, set := l.cells[l.request.Device+" "+span.Next(i).String()]
			if !set {
				value = map[bool]ot.Value{true: ot.Word(0), false: ot.Bit(false)}[span.Area == ot.Holding || span.Area == ot.Input]
			}
			values[0], values = value, values[1:]
		}
	}
	return nil
}

func (l link) Send(_ context.Context, _ ot.Lane, claim func() bool) (ot.Outcome, error) {
	claim()
	for _, w := range l.request.Writes {
		l.cells[l.request.Device+" "+w.String()] = w.Value
	}
	return ot.Acknowledged, nil
}

func (s *site) write(device string, register uint16, words ...uint16) ot.Result {
	request := &ot.Request{Client: ot.Client{Name: device}, Device: device, Ability: "modbus/write"}
	for i, word := range words {
		request.Writes = append(request.Writes, ot.Write{Address: ot.Address{Area: ot.Holding, Index: register}.Next(i), Value: ot.Word(word)})
	}
	request.Link = link{s, request}
	defer s.wait(time.Second)
	return s.gate.Enter(context.Background(), request).Finish()
}

func (s *site) wait(d time.Duration) {
	s.now = s.now.Add(d)
	s.gate.Tick()
}

func (s *site) approve(id string) {
	if _, err := s.gate.Resolve(context.Background(), lead, id, gate.Approve); err != nil {
		s.t.Fatal(err)
	}
}

// replay returns the findings and the summary under an oven pack with some text replaced.
func (s *site) replay(edits ...string) (findings []string, summary Summary) {
	s.gate.Stop()
	return s.replayWith("oven", packOf(s.t, "oven", edits...))
}

func (s *site) replayWith(device string, pack *mapping.Pack) (findings []string, summary Summary) {
	trial, _ := s.config.WithPacks(map[string]*mapping.Pack{device: pack})
	summary, err := Run(context.Background(), trial, func(yield func(store.Record, error) bool) {
		for i := 0; i < len(s.records) && yield(s.records[i], nil); i++ {
		}
	}, Options{InForce: s.config, Found: func(f Finding) error {
		findings = append(findings, f.String())
		return nil
	}})
	if err != nil {
		s.t.Fatal(err)
	}
	return findings, summary
}

func (s *site) expect(edits []string, summary Summary, findings ...string) {
	s.t.Helper()
	got, gotSummary := s.replay(edits...)
	matches := gotSummary == summary && len(got) == len(findings)
	for i := 0; matches && i < len(got); i++ {
		matches = strings.HasPrefix(got[i], findings[i])
	}
	if !matches {
		s.t.Fatalf("got %+v\n%s", gotSummary, strings.Join(got, "\n"))
	}
}

func TestUnderThePackInForceNoVerdictChanges(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		s, ctx := newSite(t), context.Background()
		one := func(label string, words ...uint16) uint16 { return rapid.SampledFrom(words).Draw(t, label) }
		send := func(device string, register uint16, words ...uint16) {
			result := s.write(device, register, words...)
			choice := rapid.SampledFrom([]gate.Choice{"", gate.Approve, gate.Approve, gate.Reject, gate.AcceptOffer}).Draw(t, "answer")
			if _, err := s.gate.Resolve(ctx, lead, result.HoldID, choice); err == nil {
				s.write(device, register, words...)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"setpoint": func(*rapid.T) { send("oven", 100, one("sp", 200, 490, 500, 510, 900, 901)) },
			"block":    func(*rapid.T) { send("oven", 100, one("sp", 490, 500), one("fan", 0, 20, 40)) },
			"word":     func(*rapid.T) { send("oven", 0, one("bits", 0, 8, 16, 24, 1)) },
			"drive":    func(*rapid.T) { send("drive", 0, one("word", 0x047E, 0x047F), one("speed", 0, 2000, 20000)) },
			"door":     func(t *rapid.T) { s.cells["oven discrete 0"] = ot.Bit(rapid.Bool().Draw(t, "open")) },
			"wait":     func(*rapid.T) { s.wait(time.Duration(one("minutes", 1, 20, 61)) * time.Minute) },
			"freeze": func(t *rapid.T) {
				if act := rapid.SampledFrom([]func(context.Context, gate.Act) error{s.gate.Freeze, s.gate.Unfreeze, s.gate.Unfreeze}).Draw(t, "act"); act(ctx, lead) != nil {
					t.Fatal("the operator was refused")
				}
			},
		})
		if findings, _ := s.replay(); len(findings) > 0 {
			t.Fatal(strings.Join(findings, "\n"))
		}
	})
}

func TestANarrowerRangeDeniesSomeWritesAndMakesTheOthersDearer(t *testing.T) {
	s := newSite(t)
	for _, raw := range []uint16{600, 500, 600, 700} {
		s.write("oven", 100, raw)
	}
	s.expect([]string{"[20.0, 90.0]", "[40.0, 65.0]"}, Summary{Requests: 4, Tighter: 2},
		"allow → hold  oven: oven.temp_sp from 50 to 60 degC needs approval: the session's physical_envelope budget is 1 per 1h, with 0.8 used",
		"allow → deny  oven: oven.temp_sp from 60 to 70 degC is outside the safe range [40, 65] degC")
}

func TestAHoldThatIsNoLongerNeededIsListedAndChargedOnce(t *testing.T) {
	s := newSite(t)
	s.approve(s.write("oven", 101, 60).HoldID)
	s.write("oven", 101, 60)
	s.write("oven", 101, 80)
	s.expect([]string{"max_step = 25", ""}, Summary{Requests: 3, Looser: 1}, "hold → allow  oven: oven.fan_speed from 0 to 60 %")
}

func TestAValueThatWasNeverReadIsNamedAndNotGuessed(t *testing.T) {
	s := newSite(t)
	s.write("oven", 101, 10)
	s.write("oven", 101, 30)
	s.write("oven", 102, 1)
	s.expect([]string{
		"range = [0, 100]", "range = [0, 20]", "max_step = 25",
		`interlocks = [{ point = "temperature", max = 80 }]` + "\n[points.extra]\nholding = 102\ntype = 'int16'\nverb = 'set'\nrange = [0, 9]",
	}, Summary{Requests: 3, Tighter: 1, Looser: 1, Unknown: 1},
		"allow → unknown  oven: the new pack needs the value of temperature, which was never read",
		"allow → deny  oven: oven.fan_speed from 10 to 30 % is outside",
		"deny → allow  oven: oven.extra to 1")
}

func TestRepeatsThatWereFreeRunIntoANewLimit(t *testing.T) {
	s := newSite(t)
	for range 30 {
		s.write("oven", 100, 500)
	}
	s.expect([]string{"range = [20.0, 90.0]", "range = [20.0, 90.0]\nmax_writes = { amount = 5, per = '1h' }"},
		Summary{Requests: 30, Tighter: 25}, "allow → hold  oven, 25 times: oven.temp_sp at 50 degC needs approval: the max_writes")
}

func TestChargesDoNotAgeWhileTheDaemonIsDown(t *testing.T) {
	s := newSite(t)
	s.write("oven", 100, 900)
	s.now.Wall = s.now.Wall.Add(24 * time.Hour)
	s.Append(store.Entry{Records: [][]byte{audit.Encode(audit.Record{Time: s.now.Wall, Kind: audit.Start})}}, store.Soon)
	if result := s.write("oven", 100, 500); result.Answer != ot.Held {
		t.Fatalf("the gate answered %+v", result)
	}
	s.expect(nil, Summary{Requests: 2})
}

func TestAFreezeWhoseRecordWasArchivedStillCounts(t *testing.T) {
	s := newSite(t)
	if err := s.gate.Freeze(context.Background(), lead); err != nil {
		t.Fatal(err)
	}
	s.records = nil
	s.write("oven", 100, 510)
	s.expect(nil, Summary{Requests: 1})
}

func TestRecentEntriesAreKeptAndOldOnesForgotten(t *testing.T) {
	var r recent[bool]
	for i := range 2*generation + 1 {
		r.put(fmt.Sprint(i), true)
	}
	if r.get("0") || !r.get(fmt.Sprint(generation)) || len(r.young)+len(r.old) > 2*generation {
		t.Errorf("it keeps %d and %d", len(r.young), len(r.old))
	}
}

func BenchmarkReplay(b *testing.B) {
	const requests = 5000
	s := newSite(b)
	s.config.Clients["oven"].Budgets = budgets.Limits{Window: time.Hour, PhysicalWrites: budgets.Unlimited, PhysicalEnvelope: budgets.Unlimited}
	for i := range requests {
		s.write("oven", 100, uint16(300+i%500))
	}
	for b.Loop() {
		s.replay()
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*requests), "µs/request")
}
