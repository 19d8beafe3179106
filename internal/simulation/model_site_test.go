package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"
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
	working
	flow
	commit
	program
	heating
	start
	halt
	enable
	ceiling
	pulse
	pump
	level
	registers
)

const (
	timeout      = time.Second
	settle       = 10 * time.Second
	keepalive    = 20 * time.Second
	cyclePause   = 3 * time.Second
	holdTTL      = 2 * time.Minute
	approvalTTL  = time.Minute
	pointWindow  = 5 * time.Minute
	writeRate    = 15
	maxDeletions = 8
	maxPending   = 20
	// allSessions is how many times its budget a client's sessions get together.
	allSessions = 10
)

type verb int

const (
	readOnly verb = iota
	set
	mode
	actuate
	override
	heartbeat
)

// A point is what the pack says of a register.
type point struct {
	name                          string
	verb                          verb
	low, high                     int
	maxStep, maxTravel, maxWrites int
	safe                          []int
	// concerns has what its stop concerns, beside itself.
	concerns              []int
	interlock             *interlock
	reversible            bool
	writeOnly, keepsAlive bool
	// twoPeople must approve each change, whoever asks.
	twoPeople bool
}

// An interlock is met while a register is no higher than most.
type interlock struct{ register, most int }

var points = [registers]point{
	drive:      {name: "drive", verb: mode, high: 2, safe: []int{0, 2}, concerns: []int{dose, commit, program, heating, start}, interlock: &interlock{door, 0}},
	speed:      {name: "speed", verb: set, high: 1000, maxStep: 600},
	temp:       {name: "temp", verb: set, low: 200, maxStep: 250, maxTravel: 800},
	fan:        {name: "fan", verb: set, high: 100, safe: []int{0}, interlock: &interlock{door, 0}},
	watchdog:   {name: "watchdog", verb: heartbeat, high: 100},
	dose:       {name: "dose", verb: actuate, low: 1, high: 3, maxWrites: 2, interlock: &interlock{fan, 50}},
	trip:       {name: "trip", verb: override, high: 100},
	unmapped:   {name: "unmapped", high: 100},
	tempTenths: {name: "temp_tenths", verb: set},
	door:       {name: "door", high: 1},
	working:    {name: "working", high: 1000},
	flow:       {name: "flow", verb: set, high: 1000, maxStep: 200},
	commit:     {name: "commit", verb: actuate, low: 1, high: 1, writeOnly: true, reversible: true},
	program:    {name: "program", verb: mode, high: 2, maxWrites: 3, twoPeople: true},
	heating:    {name: "heating", verb: mode, high: 2},
	start:      {name: "start", verb: actuate, low: 1, high: 1, maxWrites: 3, writeOnly: true},
	halt:       {name: "halt", verb: actuate, low: 1, high: 1, safe: []int{1}, concerns: []int{program, heating, start}, writeOnly: true},
	enable:     {name: "enable", verb: mode, high: 1, safe: []int{0}, keepsAlive: true},
	ceiling:    {name: "ceiling", verb: set, high: 100, writeOnly: true, keepsAlive: true},
	pulse:      {name: "pulse", verb: heartbeat, high: 100},
	pump:       {name: "pump", verb: mode, high: 1, safe: []int{0}},
	level:      {name: "level", verb: set, high: 10},
}

func primary(register int) int {
	if register == tempTenths {
		return temp
	}
	return register
}

// pointNamed takes a name such as north.temp.
func pointNamed(name string) (device string, register int) {
	device, name, _ = strings.Cut(name, ".")
	return device, slices.IndexFunc(points[:], func(p point) bool { return p.name == name })
}

// A cell is a value for a register, in units.
type cell struct{ register, value int }

func (c cell) String() string { return fmt.Sprintf("%s=%d", c.name(), c.value) }

func (c cell) point() *point { return &points[primary(c.register)] }

func (c cell) name() string { return c.point().name }

func (c cell) safe() bool { return slices.Contains(c.point().safe, c.value) }

func (c cell) beats() bool { return c.point().verb == heartbeat }

// concerns reports whether the cell is a stop that concerns a register.
func (c cell) concerns(register int) bool {
	return c.safe() && (register == c.register || slices.Contains(c.point().concerns, register))
}

var (
	deviceNames  = []string{"north", "south"}
	knownClients = []string{"tuner", "agent", "scada"}
)

// An edition is one of the configurations that reloads and restarts choose from.
type edition struct {
	file, pack       string
	window           time.Duration
	writes, envelope float64
	hottest          int
	agentHasFan      bool
	// tuner is the name that the first client goes by. The model knows it by its address.
	tuner string
}

var editions = []edition{
	{"a.toml", "wide", 5 * time.Minute, 16, 2, 900, true, "tuner"},
	{"b.toml", "wide", 2 * time.Minute, 20, 1, 900, false, "tuner"},
	{"c.toml", "narrow", 8 * time.Minute, 12, 3, 700, true, "tuner"},
	{"d.toml", "wide", 5 * time.Minute, 16, 2, 900, true, "optimiser"},
}

func (e edition) nameOf(client string) string {
	if client == "tuner" {
		return e.tuner
	}
	return client
}

func clientNamed(name string) string {
	if slices.ContainsFunc(editions, func(e edition) bool { return e.tuner == name }) {
		return "tuner"
	}
	return name
}

func (e edition) permits(client string, register int) bool {
	if client == "agent" {
		return slices.Contains([]int{drive, speed, temp, flow, heating, enable, level}, primary(register)) || register == fan && e.agentHasFan
	}
	return client != "stranger"
}

func (e edition) bounds(register int) (low, high int) {
	if primary(register) == temp {
		return points[temp].low, e.hottest
	}
	return points[register].low, points[register].high
}

func (e edition) span(register int) float64 {
	low, high := e.bounds(register)
	return float64(high - low)
}

// tolerance is the 1 % of its range by which a setpoint may be off.
func (e edition) tolerance(register int) float64 {
	if points[register].verb != set {
		return 0
	}
	return e.span(register) / 100
}

func standing(client string, register int) bool {
	return client == "scada" && slices.Contains([]int{drive, speed, program, heating, start, enable, pump}, register)
}

// argument stands for the one argument of a recipe, which is between the two after it.
const argument, leastArgument, mostArgument = -2, 200, 700

// awaited tells a recipe's waits from its writes.
func (c cell) awaited() bool { return c.register == door || c.register == pump }

var (
	recipeNames = []string{"start", "heat", "park"}
	recipes     = map[string][]cell{
		"start": {{door, 0}, {drive, 1}, {speed, argument}},
		"heat":  {{fan, 30}, {temp, 500}, {pump, 0}, {temp, argument}},
		"park":  {{fan, 0}, {drive, 0}, {speed, argument}},
	}
)
