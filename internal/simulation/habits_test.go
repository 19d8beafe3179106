package simulation

import (
	"fmt"
	"time"

	"reeflexd/budgets"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate"
)

// A habit is a few operations that belong together, and that chance alone would seldom put in a row.

// clearTheWay mostly mends what would refuse a client before the habit has come to its point.
func (w *world) clearTheWay(client, device string) {
	if w.oneIn(4) {
		return
	}
	w.log("the disk and %s are mended", device)
	w.devices[device].mood = honest
	w.movedElsewhere(device, cell{door, 0})
	w.drain()
	w.release()
	w.settle()
	w.topUp(audit.TopUp{
		Client: w.edition.nameOf(client), Seconds: 1 + w.rand.Int64N(10), Travel: map[string]float64{device + ".temp": 400},
		Budgets: map[budgets.Dimension]float64{budgets.PhysicalWrites: 6, budgets.PhysicalEnvelope: 2},
	})
	w.promptly()
}

// promptly serves all that is under way, in next to no time.
func (w *world) promptly() {
	defer func(pace time.Duration) { w.pace = pace }(w.pace)
	w.pace = 100 * time.Microsecond
	w.settle()
	for steps := 0; steps < 50 && w.serve(); steps++ {
	}
}

func (w *world) sendNow(client, device string, cells ...cell) *request {
	r := w.send(client, device, cells)
	w.promptly()
	return r
}

// heldAs is empty while the request has no answer yet, as on a disk that hangs.
func (r *request) heldAs() string {
	if !over(r.done) {
		return ""
	}
	return r.holdID
}

// insist has a write approved if it is held, and sends it again after a while.
func (w *world) insist(client, device string, wait time.Duration, cells ...cell) {
	if r := w.sendNow(client, device, cells...); r.heldAs() != "" && w.resolve(r.holdID, gate.Approve) {
		w.pass(wait)
		w.sendNow(client, device, cells...)
	}
}

// repeat is a client that writes the same again and again, while life goes on.
func (w *world) repeat() {
	client, device, cells := pick(w, knownClients), w.focus.device, w.anyCells(w.focus.device, pick(w, w.focus.registers))
	period := pick(w, []time.Duration{100 * time.Millisecond, 100 * time.Millisecond, 2 * time.Second, 7 * time.Second, keepalive + time.Second})
	w.clearTheWay(client, device)
	if w.oneIn(6) {
		w.devices[device].mood = pick(w, []mood{mute, lossy})
	}
	w.insist(client, device, 0, cells...)
	for range 1 + w.rand.IntN(8) {
		w.wait(period)
		if w.oneIn(4) {
			pick(w, []func(){w.write, w.write, w.stop, w.stop, w.usePanel, w.freeze, w.restartAtOnce})()
			w.promptly()
		}
		w.sendNow(client, device, cells...)
	}
}

// stop is any client's stop of what is in focus.
func (w *world) stop() {
	for _, register := range w.focus.registers {
		if safe := points[register].safe; safe != nil {
			w.send(pick(w, knownClients), w.focus.device, []cell{{register, pick(w, safe)}})
			return
		}
	}
}

// turnBack follows a write with one that goes by what the device still shows.
func (w *world) turnBack() {
	client, device, register := pick(w, []string{"tuner", "scada"}), w.focus.device, pick(w, w.focus.registers)
	w.clearTheWay(client, device)
	d := w.devices[device]
	was := cell{register, d.inForce[primary(register)]}
	next := cell{register, w.valueFor(d, register)}
	w.insist(client, device, 0, next)
	if w.oneIn(3) {
		pick(w, []func(){w.freeze, w.disablePoint, w.restartAtOnce, w.crashAtOnce})()
	}
	switch low, high := w.edition.bounds(register); {
	case register >= pump && w.oneIn(2):
		was.register = pump + level - register
		was.value = w.valueFor(d, was.register)
	case primary(register) == temp && w.oneIn(2):
		was = cell{temp + tempTenths - register, (was.value + next.value) / 2}
	case register == flow && w.oneIn(2):
		w.wait(settle + timeout)
		was.value = d.shown[working]
	case w.oneIn(2):
		was.value = min(max(2*was.value-next.value, low), high)
	}
	w.sendNow(pick(w, []string{client, "agent"}), device, was)
}

// testALock doses while the fan may be too fast for that, or cannot be read.
func (w *world) testALock() {
	device := w.focus.device
	w.clearTheWay("scada", device)
	w.sendNow("scada", device, cell{fan, 0})
	if w.wait(settle + timeout); w.oneIn(2) {
		w.insist("scada", device, 0, cell{fan, 60})
	} else {
		w.devices[device].mood = refusing
	}
	w.insist("scada", device, 0, cell{dose, 1})
}

// keepAlive renews a value on a device that may not answer, and through a short or a long restart.
func (w *world) keepAlive() {
	device, kept := w.focus.device, pick(w, []cell{{enable, 1}, {ceiling, w.rand.IntN(50)}})
	w.clearTheWay("scada", device)
	w.devices[device].mood = pick(w, []mood{honest, mute})
	w.insist("scada", device, 0, kept)
	for range 3 {
		if w.wait(2 * time.Second); w.oneIn(3) {
			w.restartWithin(pick(w, []time.Duration{time.Second, time.Hour}))
		}
		w.promptly()
		w.sendNow("scada", device, kept)
	}
}

// haltAndGoOn writes a mode again that its stop has ended, and that the device may still show.
func (w *world) haltAndGoOn() {
	device, begin := w.focus.device, cell{heating, 1 + w.rand.IntN(2)}
	w.clearTheWay("scada", device)
	w.insist("scada", device, 0, begin)
	w.wait(w.upTo(2 * settle))
	w.sendNow("scada", device, begin)
	w.sendNow(pick(w, []string{"tuner", "scada"}), device, cell{halt, 1})
	w.sendNow("scada", device, begin)
}

// cookInHaste calls a recipe whose wait is for a point that has just been written.
func (w *world) cookInHaste() {
	device := w.focus.device
	w.clearTheWay("scada", device)
	w.sendNow("scada", device, cell{pump, 0})
	w.wait(settle + timeout)
	w.insist("scada", device, 0, cell{pump, 1})
	for range 2 {
		r := w.cook(pick(w, knownClients), device, "heat", w.anyArgument())
		if w.promptly(); over(r.done) && r.result.HoldID != "" && w.resolve(r.result.HoldID, gate.Approve) {
			w.cook(r.client, device, "heat", r.argument)
			w.promptly()
		}
	}
}

// stopAtThePanel is somebody who stops what a client has just started, and goes on starting.
func (w *world) stopAtThePanel() {
	device, begin := w.focus.device, pick(w, []cell{{drive, 1}, {pump, 1}, {enable, 1}})
	w.clearTheWay("scada", device)
	w.sendNow("scada", device, begin)
	w.movedElsewhere(device, cell{begin.register, 0})
	w.wait(w.upTo(settle))
	w.sendNow("scada", device, begin)
}

// cookTwice asks for the very same run again, after its approval has been used.
func (w *world) cookTwice() {
	device, to := w.focus.device, w.anyArgument()
	for round := range 3 {
		w.movedElsewhere(device, cell{drive, 0})
		w.movedElsewhere(device, cell{speed, 0})
		w.wait(2 * settle)
		w.clearTheWay("tuner", device)
		r := w.cook("tuner", device, "start", to)
		if w.promptly(); round == 0 && over(r.done) && r.result.HoldID != "" {
			w.resolve(r.result.HoldID, gate.Approve)
		}
	}
}

// shareAWord writes the fields of the packed word one by one, to a device that may not answer.
func (w *world) shareAWord() {
	device := w.focus.device
	d := w.devices[device]
	w.clearTheWay("scada", device)
	for range 4 {
		if d.mood = honest; w.oneIn(3) {
			d.mood = pick(w, []mood{mute, lossy})
		}
		field := pick(w, []cell{{pump, 0}, {pump, 1}, {level, w.rand.IntN(3)}})
		w.sendNow("scada", device, field)
		w.wait(pick(w, []time.Duration{timeout / 10, timeout, timeout}) + w.upTo(timeout))
		w.promptly()
	}
}

// startAndStop sends a stop on the heels of a start, or between its approval and its retry.
func (w *world) startAndStop() {
	client, device := pick(w, []string{"tuner", "scada"}), w.focus.device
	begin := pick(w, []cell{{start, 1}, {heating, 1}, {heating, 2}, {program, 1}, {commit, 1}})
	end := pick(w, []cell{{halt, 1}, {drive, 0}})
	w.clearTheWay(client, device)
	cycles := pick(w, []int{0, 0, 5})
	cycle := func(n int) {
		for range n {
			w.sendNow("scada", device, end)
			w.pass(100 * time.Millisecond)
		}
	}
	cycle(cycles)
	if r := w.send(client, device, []cell{begin}); client != "scada" {
		if w.promptly(); r.heldAs() == "" || !w.resolve(r.holdID, gate.Approve) {
			return
		}
		w.settle()
		cycle(w.rand.IntN(2))
		w.send(client, device, []cell{begin})
	}
	w.settle()
	w.serveUpTo(3)
	cycle(1 + w.rand.IntN(2))
	w.sendNow(client, device, begin)
}

// carry is a stop with a speed that might not pass alone, and then a start.
func (w *world) carry() {
	client, device := pick(w, []string{"tuner", "scada"}), w.focus.device
	w.clearTheWay(client, device)
	w.sendNow("scada", device, cell{drive, 0}, cell{speed, pick(w, []int{0, 0, 100})})
	w.insist("scada", device, 0, cell{speed, 50 + w.rand.IntN(100)})
	switch w.rand.IntN(3) {
	case 0:
		w.disable(device, speed)
	case 1:
		if r := w.sendNow(client, device, cell{drive, 1}); r.heldAs() != "" {
			w.resolve(r.holdID, gate.Approve)
		}
	}
	for w.settle(); ; w.pass(100 * time.Millisecond) {
		if w.sendNow("scada", device, cell{drive, 0}, cell{speed, pick(w, []int{400, 1000})}); w.oneIn(2) {
			break
		}
	}
	if w.oneIn(4) {
		w.restartAtOnce()
	}
	w.insist(client, device, 0, cell{drive, 1})
}

// outstep asks for too large a step, and waits for the approval or goes round the rejection.
func (w *world) outstep() {
	client, device, register := pick(w, knownClients), w.focus.device, pick(w, []int{temp, flow, flow})
	w.clearTheWay(client, device)
	low, high := w.edition.bounds(register)
	from, way := w.devices[device].inForce[register], 1
	if from > (low+high)/2 {
		way = -1
	}
	far := func(step int) cell { return cell{register, min(max(from+way*step, low), high)} }
	if w.oneIn(2) {
		w.sendNow(client, device, far(100))
		w.insist(client, device, w.upTo(3*time.Second), far(400))
	} else if r := w.sendNow(client, device, far(300)); r.heldAs() != "" && w.resolve(r.holdID, gate.Reject) {
		if w.promptly(); client == "tuner" && w.oneIn(2) {
			w.rename()
		} else if w.oneIn(3) {
			pick(w, []func(){w.reload, w.restartAtOnce})()
		}
		w.promptly()
		w.sendNow(client, device, far(pick(w, []int{100, 100, -100})))
	}
}

// flood is a client that goes beyond its write rate, or a busy one that must stay within it.
func (w *world) flood() {
	const client = "scada"
	device := w.focus.device
	w.clearTheWay(client, device)
	switch w.rand.IntN(3) {
	case 0:
		w.sendNow(client, device, cell{pump, 1})
		for range 2 * writeRate {
			w.sendNow(client, device, cell{pump, 1}, cell{level, 15})
		}
		w.sendNow(client, device, cell{pump, 0})
	case 1:
		for i := range 5 * writeRate {
			w.sendNow(client, device, cell{drive, i % 2 * 2})
		}
	default:
		for i := range writeRate - 3 {
			for _, name := range deviceNames {
				w.sendNow(client, name, cell{watchdog, i})
				w.sendNow(client, name, cell{pulse, i})
			}
			w.pass(80 * time.Millisecond)
		}
	}
}

// askAndAsk is an adapter that takes a new session for each ask, or that never answers its holds.
func (w *world) askAndAsk() {
	client, broad := pick(w, knownClients), w.oneIn(2)
	w.clearTheWay(client, w.focus.device)
	for i := range maxPending + 2 {
		p := &plea{action: action{"delete", "logs", maxDeletions - 2, "recoverable", "single"}, client: client, session: fmt.Sprint("session ", w.attempts)}
		if broad {
			p.action = action{"update", fmt.Sprint("table ", i), 1, "irreversible", "broad"}
		}
		w.submit(p)
		w.promptly()
	}
	w.sendNow(client, w.focus.device, cell{heating, 1 + w.rand.IntN(2)})
}
