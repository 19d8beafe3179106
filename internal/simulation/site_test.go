package simulation

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reeflexd/internal/check"
)

const recipeText = `
[recipes.%s]
description = "A simulated recipe"
card = { points = ["drive", "speed", "temp", "fan", "door", "pump"], verbs = ["set", "mode"] }
params = [{ name = "to", type = "integer", range = [%d, %d] }]
steps = [%s]
`

func appendRecipes(pack []byte) []byte {
	for _, name := range recipeNames {
		var steps []string
		for _, c := range recipes[name] {
			switch {
			case c.awaited():
				steps = append(steps, fmt.Sprintf(`{ wait = %q, equals = %d, timeout = "20s" }`, c.name(), c.value))
			case c.value == argument:
				steps = append(steps, fmt.Sprintf(`{ write = %q, param = "to" }`, c.name()))
			default:
				steps = append(steps, fmt.Sprintf(`{ write = %q, value = %d }`, c.name(), c.value))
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
holds = { ttl = "%s", approval_ttl = "%s" }
people.lead.roles = ["operator"]
people.deputy.roles = ["operator"]
people.guest.roles = ["viewer"]
`

const clientText = `
[clients.%s]
from = ["192.0.2.%d"]
writes_per_second = %d
write = [%s]
standing = [%s]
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

// packText has the facts of the table points, as a pack's author would write them.
const packText = `format = 1
pack = %q
version = "1.0.0"
author = "controls team"
description = "A simulated oven"
settle = "10s"
modbus = { addressing = "wire", word_order = "high-first" }

[points]
drive = { holding = 0, type = "uint16", verb = "mode", values = { stopped = 0, running = 1, coasting = 2 }, safe = ["stopped", "coasting"], carries = ["speed"], interlocks = [{ point = "door", equals = 0 }] }
speed = { holding = 1, type = "uint16", verb = "set", range = [0, 1000], max_step = 600 }
temp = { holding = 2, type = "uint16", verb = "set", range = [200, %d], max_step = 250, max_travel = { amount = 800, per = "5m" } }
fan = { holding = 3, type = "uint16", verb = "set", range = [0, 100], safe = 0, stops = [], interlocks = [{ point = "door", equals = 0 }] }
watchdog = { holding = 4, type = "uint16", heartbeat = true }
dose = { holding = 5, type = "uint16", verb = "actuate", values = { small = 1, medium = 2, large = 3 }, max_writes = { amount = 2, per = "5m" }, interlocks = [{ point = "fan", max = 50 }] }
trip = { holding = 6, type = "uint16", verb = "override", safety_function = true }
temp_tenths = { holding = 8, type = "uint16", same_as = "temp", scale = 0.1 }
door = { holding = 9, type = "uint16" }
working = { holding = 10, type = "uint16" }
flow = { holding = 11, type = "uint16", verb = "set", range = [0, 1000], max_step = 200, current_from = "working" }
commit = { holding = 12, type = "uint16", verb = "actuate", values = { now = 1 }, readable = false, reversibility = "reversible" }
program = { holding = 13, type = "uint16", verb = "mode", values = { none = 0, bread = 1, cake = 2 }, approvals = 2, max_writes = { amount = 3, per = "5m" } }
heating = { holding = 14, type = "uint16", verb = "mode", values = { idle = 0, top = 1, bottom = 2 } }
start = { holding = 15, type = "uint16", verb = "actuate", values = { now = 1 }, readable = false, max_writes = { amount = 3, per = "5m" } }
halt = { holding = 16, type = "uint16", verb = "actuate", values = { now = 1 }, readable = false, safe = ["now"], stops = ["start", "program", "heating"] }
enable = { holding = 17, type = "uint16", verb = "mode", values = { off = 0, on = 1 }, safe = ["off"], stops = [], keepalive = "20s" }
ceiling = { holding = 18, type = "uint16", verb = "set", range = [0, 100], readable = false, keepalive = "20s" }
pulse = { holding = 19, type = "uint16", heartbeat = true }
pump = { holding = 20, type = "uint16", bits = [0, 0], verb = "mode", values = { off = 0, on = 1 }, safe = ["off"], stops = [] }
level = { holding = 20, type = "uint16", bits = [4, 7], verb = "set", range = [0, 10] }
`

// listOf names, on every device, the points that can be written and that match.
func listOf(matches func(register int) bool) string {
	var names []string
	for _, device := range deviceNames {
		for register, p := range points {
			if p.verb != readOnly && register != tempTenths && matches(register) {
				names = append(names, fmt.Sprintf("%q", device+"."+p.name))
			}
		}
	}
	return strings.Join(names, ", ")
}

func writeSite(t *testing.T) (dir string) {
	dir = t.TempDir()
	for _, e := range editions {
		text := fmt.Appendf(nil, gatewayText, e.window, e.writes, e.envelope, maxDeletions, holdTTL, approvalTTL)
		for i, client := range knownClients {
			text = fmt.Appendf(text, clientText, e.nameOf(client), i+1, writeRate,
				listOf(func(register int) bool { return e.permits(client, register) }),
				listOf(func(register int) bool { return standing(client, register) }))
		}
		for i, name := range deviceNames {
			text = fmt.Appendf(text, deviceText, name, i+1, e.pack, timeout)
		}
		check.Must(t, os.WriteFile(filepath.Join(dir, e.file), text, 0o600))
		check.Must(t, os.MkdirAll(filepath.Join(dir, e.pack), 0o700))
		pack := appendRecipes(fmt.Appendf(nil, packText, e.pack, e.hottest))
		check.Must(t, os.WriteFile(filepath.Join(dir, e.pack, "pack.toml"), pack, 0o600))
	}
	return dir
}
