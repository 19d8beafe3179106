package simulation

import (
	"context"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"

	"reeflexd/ot"
)

// A request is an attempt on its way through the gate, and its own ot.Link.
type request struct {
	*attempt
	berth
	// tag is the message, or the stated reason. It is unique, so that the request's record can be found.
	tag     string
	inUnits bool
	message ot.Request
	leave   context.CancelFunc
	done    chan struct{}
	answer  answer
	// holdID is set if it was told to try again.
	holdID string
}

func tagOf(id int) string { return fmt.Sprintf("%08x", id) }

func (r *request) writes() (writes []ot.Write) {
	for _, c := range r.cells {
		w := ot.Write{Address: ot.Address{Area: ot.Holding, Index: uint16(min(c.register, pump))}, Value: ot.Word(raw(c))}
		switch {
		case c.register >= pump && len(r.cells) == 1:
			w.Keep = ^fieldMasks[c.register]
		case c.register == level:
			if w.Value, writes = ot.Word(raw(r.cells[0])|raw(c)), nil; r.inUnits {
				w.Keep = ^(fieldMasks[pump] | fieldMasks[level])
			}
		}
		writes = append(writes, w)
	}
	return writes
}

func (w *world) anyClient() string {
	if w.oneIn(30) {
		return "stranger"
	}
	return pick(w, clientNames[:3])
}

// write sends one register, a block, or the packed word: whole, or one field under a mask.
func (w *world) write() {
	name := pick(w, deviceNames)
	first := pick(w, []int{drive, drive, drive, speed, speed, temp, temp, tempTenths, fan, fan, watchdog, dose, pump, pump, level, w.rand.IntN(registers)})
	end := pump
	if first >= pump {
		end = registers
	}
	end = min(first+pick(w, []int{1, 1, 1, 2, 2, 3, 5}), end)
	var cells []cell
	for register := first; register < end; register++ {
		cells = append(cells, cell{register, w.valueFor(register, w.devices[name].values[primary(register)])})
	}
	w.send(w.anyClient(), name, cells)
}

func (w *world) valueFor(register, current int) int {
	low, high := w.edition.bounds(register)
	switch n := w.rand.IntN(20); {
	case n == 0 && register != pump:
		return high + 1
	case n < 5:
		return current
	case n < 7:
		return low
	case n < 10 || high < 10:
		return low + w.rand.IntN(high-low+1)
	}
	return min(max(current+w.rand.IntN(31)-15, low), high)
}

func (w *world) retry() {
	if len(w.held) == 0 {
		w.write()
		return
	}
	pick(w, w.held).again()
}

// A held is a request, a run or an envelope that was told to try again.
type held struct {
	name, holdID string
	again        func()
}

func (w *world) noteHeld(name fmt.Stringer, holdID string, again func()) {
	const remembered = 3
	if holdID != "" {
		w.held = append(w.held[max(len(w.held)+1-remembered, 0):], held{name.String(), holdID, again})
	}
}

// resend repeats a request that was held: mostly as it was, or else as another client or with another value.
func (w *world) resend(r *request) {
	client, cells := r.client, slices.Clone(r.cells)
	switch w.rand.IntN(8) {
	case 0:
		client = w.anyClient()
	case 1:
		c := &cells[w.rand.IntN(len(cells))]
		c.value = w.valueFor(c.register, c.value)
	case 2, 3:
		w.putBack(r.device, r.told)
	}
	w.send(client, r.device, cells)
}

// putBack is another master, which lets the very same move be asked for again.
func (w *world) putBack(device string, told map[int]int) {
	for register := range registers {
		if value, known := told[register]; known && register != door {
			w.devices[device].values[primary(register)] = value
		}
	}
}

// identify lets an unknown client go on, as if a door had forgotten to turn it away.
func (w *world) identify(client, device string) ot.Client {
	known, _ := w.gate.Identify(device, netip.AddrFrom4([4]byte{192, 0, 2, byte(1 + slices.Index(clientNames, client))}))
	return known
}

func (w *world) newRequest(client, device string, cells []cell) *request {
	r := &request{attempt: w.entered(client, device, cells, w.edition), berth: berth{killed: w.disk.killed}, done: make(chan struct{})}
	r.tag, w.requests = tagOf(r.id), append(w.requests, r)
	return r
}

// send goes by the wire or in units, which makes no difference to a verdict or an approval.
func (w *world) send(client, device string, cells []cell) {
	r := w.newRequest(client, device, cells)
	if r.inUnits = w.oneIn(4); r.inUnits {
		w.order(r)
		return
	}
	message := binary.BigEndian.AppendUint32(nil, uint32(r.id))
	r.message = ot.Request{Client: w.identify(client, device), Device: device, Ability: "modbus/write", Writes: r.writes(), Raw: message, Link: r}
	var ctx context.Context
	ctx, r.leave = context.WithTimeout(context.Background(), timeout)
	passage := w.gate.Enter(ctx, &r.message)
	go func() {
		defer close(r.done)
		result := passage.Finish()
		r.answer = answer{forwarded: result.Answer == ot.Forwarded, silent: result.Answer == ot.Silent, rule: result.Rule, outcome: string(result.Outcome)}
		if result.Answer == ot.Held {
			r.holdID = result.HoldID
		}
	}()
}

func (w *world) hangUp() {
	if len(w.requests) == 0 {
		w.write()
		return
	}
	r := pick(w, w.requests)
	w.note("client: left", "%s", r)
	r.left = true
	r.leave()
}

func (w *world) collectAnswers() {
	w.requests = slices.DeleteFunc(w.requests, func(r *request) bool {
		if !over(r.done) {
			return false
		}
		if r.course == nil {
			r.leave()
		}
		r.deviceFailed = r.deviceFailed || r.timedOut
		w.answered(r.attempt, r.answer)
		w.noteHeld(r, r.holdID, func() { w.resend(r) })
		return true
	})
}
