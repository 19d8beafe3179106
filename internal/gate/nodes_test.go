package gate

import (
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"reeflexd/internal/check"
	"reeflexd/internal/gate/price"
	"reeflexd/mapping"
	"reeflexd/ot"
)

const nodesDevice = `[devices.line]
protocol = "opcua"
listen = "127.0.0.100:4840"
upstream = "opc.tcp://127.0.0.1:2"
environment = "production"
mode = "enforce"
pack = "line"
timeout = "20s"

[clients.tuner]`

const nodesPack = `format = 1
pack = "line"
version = "1.0.0"

[points]
zones = { node = "nsu=urn:line;s=Zones", type = "float64", length = 2, verb = "set", range = [0, 100], max_step = 10 }
speed = { node = "nsu=urn:line;s=Job", member = "Speed", type = "float64", verb = "set", range = [0, 100], safe = 0, stops = [] }
name  = { node = "nsu=urn:line;s=Job", member = "Name", type = "string", verb = "set", max_length = 32 }
notes = { node = "nsu=urn:line;s=Job", member = "Notes", type = "string", verb = "set", max_length = 2000 }
curve = { node = "nsu=urn:line;s=Job", member = "Curve", type = "float64", length = 2, verb = "set", range = [0, 100] }
`

// nodes is a device of nodes and members, which may round and may show its writes late.
type nodes struct {
	*rig
	has, shows map[ot.Address]ot.Value
	rounds     bool
}

func floats(numbers ...float64) ot.Value {
	var items []ot.Value
	for _, n := range numbers {
		items = append(items, ot.Real(ot.Float64, n))
	}
	return ot.Array(ot.Float64, items)
}

func newNodes(t *testing.T) *nodes {
	t.Parallel()
	r := newRig(t)
	check.Must(t, os.Mkdir(filepath.Join(r.dir, "packs/line"), 0o700))
	check.Must(t, os.WriteFile(filepath.Join(r.dir, "packs/line/pack.toml"), []byte(nodesPack), 0o600))
	r.edit("reeflexd.toml", "[clients.tuner]", nodesDevice)
	r.edit("reeflexd.toml", `write = ["plant.*"]`, `write = ["line.*"]`)
	r.restart()
	n := &nodes{rig: r}
	n.has = map[ot.Address]ot.Value{
		n.at("zones"): floats(10, 20), n.at("speed"): ot.Real(ot.Float64, 50), n.at("name"): ot.Text("old"), n.at("notes"): ot.Text(""), n.at("curve"): floats(1, 2),
	}
	n.shows = n.has
	return n
}

func (n *nodes) at(point string) ot.Address {
	return n.Config().Devices["line"].Pack.Point(point).Address
}

func (n *nodes) lag() { n.shows = maps.Clone(n.has) }

func (n *nodes) Fits([]ot.Write) error { return nil }

func (n *nodes) Link(writes []ot.Write) ot.Link { return nodesLink{n, writes} }

func (n *nodes) Read(_ context.Context, _ ot.Lane, spans []ot.Span, values []ot.Value) error {
	for i, span := range spans {
		values[i] = n.shows[span.Address]
		if elements, ranged := mapping.ElementsAt(span.Address); ranged {
			values[i] = ot.Array(ot.Float64, n.shows[span.WholeNode()].Items()[elements.First:elements.Last+1])
		}
	}
	return nil
}

type nodesLink struct {
	*nodes
	writes []ot.Write
}

// Send writes a kept member back as it was read, as the relay does.
func (l nodesLink) Send(_ context.Context, _ ot.Lane, claim func() bool) (ot.Outcome, error) {
	if !claim() {
		return ot.NotSent, ot.ErrWithdrawn
	}
	for _, w := range l.writes {
		if elements, ranged := mapping.ElementsAt(w.Address); ranged {
			items := slices.Clone(l.has[w.WholeNode()].Items())
			if items[elements.First] = w.Value.Items()[0]; l.rounds {
				items[elements.First] = ot.Real(ot.Float64, math.Round(items[elements.First].Float()))
			}
			l.has[w.WholeNode()] = ot.Array(ot.Float64, items)
		} else if l.has[w.Address] = w.Value; w.Keep != 0 {
			l.has[w.Address] = l.shows[w.Address]
		}
	}
	return ot.Acknowledged, nil
}

// zone writes one element, and returns the rule.
func (n *nodes) zone(index int, value float64) string {
	at := n.at("zones")
	at.Member = fmt.Sprintf("Value[%d]", index)
	writes := []ot.Write{{Address: at, Value: floats(value)}}
	result := n.Enter(n.t.Context(), &ot.Request{Client: ot.Client{Name: "tuner"}, Device: "line", Ability: "opcua/write", Writes: writes, Link: n.Link(writes)}).Finish()
	_, rule, _ := strings.Cut(result.Rule, "/")
	return rule
}

func (n *nodes) member(point, value string) string {
	asked := price.InUnits{Client: ot.Client{Name: "tuner"}, Device: "line", Values: map[string]ot.Value{point: ot.Text(value)}}
	_, rule, _ := strings.Cut(string(n.WritePoints(n.t.Context(), asked, n).Rule), "/")
	return rule
}

func TestElementsThatADeviceRoundsAreRepeatedInTurnForFree(t *testing.T) {
	n := newNodes(t)
	n.rounds = true
	check.Equal(t, "the first moves", n.zone(0, 15.3)+" "+n.zone(1, 25.3), "default_allow default_allow")
	for _, pause := range []time.Duration{100 * time.Millisecond, 100 * time.Millisecond, time.Minute, 100 * time.Millisecond} {
		n.wait(pause)
		check.Equal(t, "the repeats", n.zone(0, 15.3)+" "+n.zone(1, 25.3), "unchanged unchanged")
	}
	n.has[n.at("zones")] = floats(15, 60)
	check.Equal(t, "the repeats after a change by others", n.zone(0, 15)+" "+n.zone(1, 25.3), "unchanged point_limit")
}

func TestARepeatIsFreeWhileAnArrayRamps(t *testing.T) {
	n := newNodes(t)
	n.lag()
	check.Equal(t, "the move", n.zone(0, 20), "default_allow")
	for _, shown := range []float64{12, 14, 16, 18} {
		n.shows[n.at("zones")] = floats(shown, 20)
		n.wait(20 * time.Second)
		check.Equal(t, "the repeat", n.zone(0, 20), "repeated")
	}
	check.Equal(t, "the changes elsewhere", n.Tally().ChangedElsewhere["line"], 0)
	n.shows[n.at("zones")] = floats(13, 20)
	check.Equal(t, "the repeat after a move back", n.zone(0, 20), "default_allow")
}

func TestAnApprovalCoversASmallerStepOfAnArray(t *testing.T) {
	n := newNodes(t)
	check.Equal(t, "the move", n.zone(0, 90), "point_limit")
	_, err := n.Resolve(t.Context(), lead, n.Holds()[0].ID, Choice("approve"))
	check.Must(t, err)
	n.has[n.at("zones")] = floats(40, 20)
	check.Equal(t, "the smaller move", n.zone(0, 90), "approved_resubmission")
}

func TestAnElementsStepLeavesOutTheRampOfAnother(t *testing.T) {
	n := newNodes(t)
	n.lag()
	check.Equal(t, "the large move", n.zone(0, 90), "point_limit")
	_, err := n.Resolve(t.Context(), lead, n.Holds()[0].ID, Choice("approve"))
	check.Must(t, err)
	check.Equal(t, "the approved move", n.zone(0, 90), "approved_resubmission")
	n.shows[n.at("zones")] = floats(40, 20)
	check.Equal(t, "a small step of the other element", n.zone(1, 28), "default_allow")
	check.Equal(t, "a second one, before the first has shown", n.zone(1, 36), "point_limit")
	check.Equal(t, "a small step of the ramping one", n.zone(0, 85), "point_limit")
}

func TestRepeatedElementsLeaveTheRateOfChangesAlone(t *testing.T) {
	n := newNodes(t)
	n.edit("reeflexd.toml", "[clients.tuner]", "[clients.tuner]\nwrites_per_second = 2")
	n.restart()
	rules := []string{n.zone(0, 15), n.zone(0, 15), n.member("speed", "60"), n.member("speed", "70")}
	check.Equal(t, "the rules", strings.Join(rules, " "), "default_allow unchanged default_allow rate_limit")
}

func TestAWriteInUnitsKeepsATextAndAnArrayThatAreNotShownYet(t *testing.T) {
	n := newNodes(t)
	n.lag()
	check.Equal(t, "the rules", n.member("name", "new")+" "+n.member("curve", "3, 4")+" "+n.member("speed", "60"), "default_allow default_allow default_allow")
	n.crash()
	check.Equal(t, "the stop", n.member("speed", "0"), "safe_value")
	check.Equal(t, "what the device has", fmt.Sprint(n.has[n.at("name")].Text(), " ", n.has[n.at("curve")]), "new [3, 4]")
}

func TestTheDescriptionOfALongTextIsNeverWrittenInItsPlace(t *testing.T) {
	n := newNodes(t)
	n.lag()
	check.Equal(t, "the rules", n.member("notes", strings.Repeat("x", 1500))+" "+n.member("speed", "60"), "default_allow in_doubt")
}
