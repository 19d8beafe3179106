package dryrun_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"reeflexd/internal/pack/dryrun"
	"reeflexd/mapping"
)

const everyKindOfNode = `format = 1
pack = "line"
version = "1"
[points]
trim = { node = "@Trim", type = "int8", scale = 0.5, verb = "set", range = [-10, 10], max_step = 3 }
state = { node = "@State", type = "string" }
product = { node = "@Product", type = "string", verb = "set", values = ["resin", "off", "bypass"], safe = "off", override = "bypass" }
batch = { node = "@Batch", type = "string", verb = "mode", interlocks = { point = "state", equals = "idle" } }
zones = { node = "@Zones", type = "float32", length = [2, 3], verb = "set", range = [0, 0.3], exclude = [[0.11, 0.12]], max_step = 0.1 }
curve = { node = "@Curve", type = "int32", length = 300, verb = "set", range = [0, 100], max_travel = { amount = 50, per = "1h" } }
names = { node = "@Names", type = "string", length = 2, verb = "set", values = ["a", "b"], override = "b" }
third = { node = "@Table", index_range = "2", type = "bool", verb = "mode" }
recipe = { node = "@Recipe", type = "structure", verb = "mode" }
clock = { node = "@Clock", type = "bytes", heartbeat = true }
[methods]
stop = { object = "@Mill", method = "@Stop", verb = "mode", safe = true }
speed = { object = "@Mill", method = "@Speed", verb = "set", args = [{ name = "rpm", type = "uint16", length = 2, range = [0, 900] }] }
[methods.dose]
object = "@Mill"
method = "@Dose"
verb = "actuate"
interlocks = { point = "product", equals = "resin" }
args = [
  { name = "litres", type = "float64", range = [0, 5] },
  { name = "pump", type = "int32", values = { main = 1, unguarded = 2 }, override = "unguarded" },
  { name = "batch", type = "string", any = true },
  { name = "data", type = "bytes" },
]
[[tests]]
name = "each kind of argument can be written down"
state = { product = "resin" }
writes = { dose = [1.5, "main", "B7", "0x01"] }
expect = "hold"
`

func TestTheGateAndTheOracleAgreeOnEveryKindOfNodeAndMethod(t *testing.T) {
	// An array of more than 65,535 elements takes long, so it gets only its edges.
	for _, c := range []struct {
		length         string
		samples, least int
	}{{"300", 60, 50}, {"70000", 0, 10}} {
		text := strings.NewReplacer("@", "nsu=urn:line;s=", "length = 300", "length = "+c.length).Replace(everyKindOfNode)
		pack, err := mapping.LoadFS(fstest.MapFS{"line/pack.toml": {Data: []byte(text)}}, "line")
		if err != nil {
			t.Fatal(err)
		}
		report, err := dryrun.Run(t.Context(), pack, dryrun.Options{Seed: 1, Samples: c.samples})
		if made := report.Generated; err != nil || report.Failed > 0 || min(made.Allowed, made.Held, made.Denied) < c.least {
			t.Fatalf("%v, %.3000v", err, fmt.Sprintf("%+v", report))
		}
	}
}
