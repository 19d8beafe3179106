package simulation

import (
	"context"
	"errors"
	"math/bits"
	"slices"
	"sync/atomic"

	"reeflexd/ot"
)

type mood string

const (
	honest      mood = ""
	slow        mood = "slow"
	silent      mood = "silent"
	lying       mood = "lying"
	refusing    mood = "refusing"
	unreachable mood = "unreachable"
)

type device struct {
	// values are in units, so the alias of temp has none of its own.
	values [registers]int
	mood   mood
}

type callKind int

const (
	reading callKind = iota
	sending
	answering
	// stepping is a run that is about to take its next step.
	stepping
)

// A call is a request that is parked at its device.
type call struct {
	kind    callKind
	spans   []ot.Span
	values  []ot.Value
	claim   func() bool
	outcome ot.Outcome
	reply   chan error
}

// A berth is where a goroutine waits for the world.
type berth struct {
	call   atomic.Pointer[call]
	killed <-chan struct{}
	// timedOut is set when a deadline passes there.
	timedOut bool
}

func (b *berth) park(ctx context.Context, c *call) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c.reply = make(chan error)
	b.call.Store(c)
	defer b.call.Store(nil)
	select {
	case err := <-c.reply:
		return err
	case <-b.killed:
		return errKilled
	case <-ctx.Done():
		b.timedOut = b.timedOut || errors.Is(ctx.Err(), context.DeadlineExceeded)
		return ctx.Err()
	}
}

// Read implements ot.Link.
func (r *request) Read(ctx context.Context, _ ot.Lane, spans []ot.Span, values []ot.Value) error {
	return r.park(ctx, &call{kind: reading, spans: spans, values: values})
}

// Send implements ot.Link. Unlike a real one it would send twice, if it were asked to.
func (r *request) Send(ctx context.Context, _ ot.Lane, claim func() bool) (ot.Outcome, error) {
	if err := r.park(ctx, &call{kind: sending, claim: claim}); err != nil {
		return ot.NotSent, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	answer := &call{kind: answering}
	if r.park(ctx, answer) != nil {
		return ot.Unanswered, ot.ErrSilent
	}
	return answer.outcome, nil
}

func (w *world) changeDevice() {
	name := pick(w, deviceNames)
	w.devices[name].mood = pick(w, []mood{honest, honest, honest, honest, honest, honest, slow, silent, lying, refusing, unreachable})
	w.log("%s is %q", name, w.devices[name].mood)
}

func (w *world) moveDoor() {
	name := pick(w, deviceNames)
	w.devices[name].values[door] = w.rand.IntN(4) / 3
	w.log("the door of %s is %d", name, w.devices[name].values[door])
}

func (w *world) deviceSteps() (steps []func()) {
	for _, r := range w.requests {
		if c := r.call.Load(); c != nil && (w.devices[r.device].mood != silent || c.kind == sending) {
			steps = append(steps, func() { w.attend(r, c, w.devices[r.device]) })
		}
	}
	return steps
}

func (w *world) attend(r *request, c *call, d *device) {
	switch {
	case d.mood == slow && w.oneIn(2):
		w.note("device: dawdled", "%s", r.device)
		w.pass(w.upTo(timeout / 2))
	case d.mood == unreachable:
		w.note("device: unreachable", "%s", r)
		r.deviceFailed = true
		c.reply <- ot.ErrUnreachable
	case c.kind == reading:
		w.wasTold(r.attempt, w.tell(c, d))
		c.reply <- nil
	case c.kind == answering:
		if c.outcome = ot.Acknowledged; d.mood == refusing || d.mood == lying && w.oneIn(2) {
			c.outcome = ot.DeviceRefused
		}
		r.deviceSaid = string(c.outcome)
		w.log("%s: %s", r, c.outcome)
		c.reply <- nil
	case c.claim():
		w.receive(r, d)
		c.reply <- nil
	default:
		c.reply <- ot.ErrWithdrawn
	}
}

// tell answers a read. No point has more than one register.
func (w *world) tell(c *call, d *device) map[int]int {
	told := map[int]int{}
	for i, span := range c.spans {
		if d.mood == refusing && w.oneIn(2) {
			continue
		}
		register := int(span.Index)
		word := w.say(d, register, told)
		if register == pump {
			word |= w.say(d, level, told)
		}
		c.values[i] = ot.Word(word)
	}
	return told
}

func (w *world) say(d *device, register int, told map[int]int) uint16 {
	told[register] = d.values[primary(register)]
	if d.mood == lying && w.oneIn(2) {
		w.counts["device: lied"]++
		told[register] = pick(w, []int{0, 1, w.rand.IntN(120)})
		if mask := fieldMasks[register]; mask != 0 {
			told[register] %= 1 << bits.OnesCount16(mask)
		}
	}
	return raw(cell{register, told[register]})
}

func (w *world) receive(r *request, d *device) {
	r.altered = !slices.Equal(r.message.Writes, r.writes())
	if w.disk.state != sound && !r.charged() {
		w.counts["device saw: free write with a failing disk"]++
	}
	if r.inUnits && r.course == nil {
		w.counts["device saw: write in units"]++
	}
	w.arrived(r.attempt, func() *decision { return w.disk.decision(r.tag) })
	if d.mood == refusing || d.mood == lying && w.oneIn(2) {
		return
	}
	for _, c := range r.cells {
		d.values[primary(c.register)] = c.value
	}
}

var fieldMasks = map[int]uint16{pump: 0x0001, level: 0x00F0}

func raw(c cell) uint16 {
	switch c.register {
	case tempTenths:
		return uint16(c.value * 10)
	case level:
		return uint16(c.value << 4)
	}
	return uint16(c.value)
}
