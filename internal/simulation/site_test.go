package simulation

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"reeflexd/internal/check"
)

// The holding registers of each device. The last two are fields of one, whose number is that of pump.
const (
	drive = iota
	speed
	temp
	fan
	watchdog
	dose
	trip
	unmapped
	tempTenths
	door
	pump
	level
	registers
)

const (
	timeout      = time.Second
	approvalTTL  = time.Minute
	pointWindow  = 5 * time.Minute
	maxStep      = 25
	maxTravel    = 80
	maxDoses     = 2
	maxDeletions = 8
)

var (
	pointNames  = [registers]string{"drive", "speed", "temp", "fan", "watchdog", "dose", "trip", "unmapped", "temp", "door", "pump", "level"}
	deviceNames = []string{"north", "south"}
	clientNames = []string{"tuner", "agent", "scada", "stranger"}
)

// ownName is the name of a register's point, where pointNames has that of the point whose alias it is.
func ownName(register int) string {
	if register == tempTenths {
		return "temp_tenths"
	}
	return pointNames[register]
}

// An edition is one of the configurations that reloads and restarts choose from.
type edition struct {
	file, pack       string
	window           time.Duration
	writes, envelope float64
	hottest          int
	agentHasFan      bool
}

var editions = []edition{
	{"a.toml", "wide", 5 * time.Minute, 10, 2, 90, true},
	{"b.toml", "wide", 2 * time.Minute, 14, 1, 90, false},
	{"c.toml", "narrow", 8 * time.Minute, 8, 3, 70, true},
}

func (e edition) permits(client string, register int) bool {
	if client == "agent" {
		return register <= temp || register == tempTenths || register == level || register == fan && e.agentHasFan
	}
	return client != "stranger"
}

func (e edition) bounds(register int) (low, high int) {
	switch register {
	case drive, pump:
		return 0, 1
	case level:
		return 0, 10
	case temp, tempTenths:
		return 20, e.hottest
	case dose:
		return 1, 3
	}
	return 0, 100
}

func standing(client string, register int) bool { return client == "scada" && register <= speed }

// A recipe's step is a cell to write, or this, which waits for the door to be shut.
var awaitDoor = cell{door, 0}

// argument stands for the one argument of a recipe, which is between the two after it.
const argument, leastArgument, mostArgument = -2, 20, 70

var (
	recipeNames = []string{"start", "heat", "park"}
	recipes     = map[string][]cell{
		"start": {awaitDoor, {drive, 1}, {speed, argument}},
		"heat":  {{fan, 30}, {temp, 50}, awaitDoor, {temp, argument}},
		"park":  {{fan, 0}, {drive, 0}, {speed, argument}},
	}
)

const recipeText = `
[recipes.%s]
description = "A simulated recipe"
card = { points = ["drive", "speed", "temp", "fan", "door"], verbs = ["set", "mode"] }
params = [{ name = "to", type = "integer", range = [%d, %d] }]
steps = [%s]
`

func appendRecipes(pack []byte) []byte {
	for _, name := range recipeNames {
		var steps []string
		for _, c := range recipes[name] {
			switch {
			case c == awaitDoor:
				steps = append(steps, `{ wait = "door", equals = 0, timeout = "20s" }`)
			case c.value == argument:
				steps = append(steps, fmt.Sprintf(`{ write = %q, param = "to" }`, pointNames[c.register]))
			default:
				steps = append(steps, fmt.Sprintf(`{ write = %q, value = %d }`, pointNames[c.register], c.value))
			}
		}
		pack = fmt.Appendf(pack, recipeText, name, leastArgument, mostArgument, strings.Join(steps, ", "))
	}
	return pack
}

const gatewayText = `required_reviews = 0
state_dir = "state"
packs_dir = "."
budgets = { window = "%s", physical_writes = %v, physical_envelope = %v, deletions = %d }
holds = { ttl = "2m", approval_ttl = "%s" }
people.lead.roles = ["operator"]
people.guest.roles = ["viewer"]

[clients.tuner]
from = ["192.0.2.1"]
write = ["north.*", "south.*"]

[clients.agent]
from = ["192.0.2.2"]
write = ["north.drive", "north.speed", "north.temp", "south.drive", "south.speed", "south.temp", "north.level", "south.level"%s]

[clients.scada]
from = ["192.0.2.3"]
write = ["north.*", "south.*"]
standing = ["north.drive", "north.speed", "south.drive", "south.speed"]
`

// Nothing listens at, or connects to, these addresses.
const deviceText = `
[devices.%s]
protocol = "modbus"
listen = "127.0.0.1:502"
upstream = "tcp://127.0.0.1:1"
unit = %d
environment = "production"
pack = %q
timeout = "%s"
`

const packText = `format = 1
pack = %q
version = "1.0.0"
author = "controls team"
description = "A simulated oven"
modbus = { addressing = "wire", word_order = "high-first" }

[points]
drive = { holding = 0, type = "uint16", verb = "mode", values = { stopped = 0, running = 1 }, safe = ["stopped"], carries = ["speed"], interlocks = [{ point = "door", equals = 0 }] }
speed = { holding = 1, type = "uint16", verb = "set", range = [0, 100] }
temp = { holding = 2, type = "uint16", verb = "set", range = [20, %[2]d], max_step = %[3]d, max_travel = { amount = %[4]d, per = "%[6]s" } }
fan = { holding = 3, type = "uint16", verb = "set", range = [0, 100], safe = 0, interlocks = [{ point = "door", equals = 0 }] }
watchdog = { holding = 4, type = "uint16", heartbeat = true }
dose = { holding = 5, type = "uint16", verb = "actuate", values = { small = 1, medium = 2, large = 3 }, max_writes = { amount = %[5]d, per = "%[6]s" } }
trip = { holding = 6, type = "uint16", verb = "override", safety_function = true }
temp_tenths = { holding = 8, type = "uint16", same_as = "temp", scale = 0.1 }
door = { holding = 9, type = "uint16" }
pump = { holding = 10, type = "uint16", bits = [0, 0], verb = "mode", values = { off = 0, on = 1 }, safe = ["off"] }
level = { holding = 10, type = "uint16", bits = [4, 7], verb = "set", range = [0, 10] }
`

func writeSite(t *testing.T) (dir string) {
	dir = t.TempDir()
	for _, e := range editions {
		fans := ""
		if e.agentHasFan {
			fans = `, "north.fan", "south.fan"`
		}
		text := fmt.Appendf(nil, gatewayText, e.window, e.writes, e.envelope, maxDeletions, approvalTTL, fans)
		for i, name := range deviceNames {
			text = fmt.Appendf(text, deviceText, name, i+1, e.pack, timeout)
		}
		pack := fmt.Appendf(nil, packText, e.pack, e.hottest, maxStep, maxTravel, maxDoses, pointWindow)
		check.Must(t, os.WriteFile(filepath.Join(dir, e.file), text, 0o600))
		check.Must(t, os.MkdirAll(filepath.Join(dir, e.pack), 0o700))
		check.Must(t, os.WriteFile(filepath.Join(dir, e.pack, "pack.toml"), appendRecipes(pack), 0o600))
	}
	return dir
}
