//go:build interop

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"reeflexd/ot"
	ut "reeflexd/ot/opcua/opcuatest"
	"reeflexd/ot/sim"
)

const repeatEvery = 100 * time.Millisecond

// A conduct is how a client of the shift behaves, and what has become of its writes.
type conduct struct {
	name string

	mu    sync.Mutex
	fault sim.Fault
	// faulty is set while it is meant to misbehave. A controller that an operator has put on hold is stuck, and is not faulty.
	faulty bool
	// restart makes a controller begin anew, with no outputs.
	restart bool
	passed  int
	// refused has the holds and refusals of its ordinary traffic.
	refused []refusedWrite
}

type refusedWrite struct {
	what       string
	sent, back time.Time
}

func (c *conduct) set(fault sim.Fault, faulty bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.restart = c.restart || c.faulty && !faulty
	c.fault, c.faulty = fault, faulty
}

func (c *conduct) next() (fault sim.Fault, restart bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	restart, c.restart = c.restart, false
	return c.fault, restart
}

// write counts the answer to one write. A lost connection and a device's timeout are neither a hold nor a refusal.
func (c *conduct) write(what string, send func() error) error {
	c.mu.Lock()
	sent, ordinary := time.Now(), !c.faulty && !c.restart
	c.mu.Unlock()
	err := send()
	c.mu.Lock()
	defer c.mu.Unlock()
	if ordinary = ordinary && !c.faulty; ordinary && err == nil {
		c.passed++
	} else if ordinary && isVerdict(err) {
		c.refused = append(c.refused, refusedWrite{fmt.Sprintf("%s: %s was %v", c.name, what, err), sent, time.Now()})
	}
	return err
}

func isVerdict(err error) bool { return errors.Is(err, sim.ErrHeld) || errors.Is(err, sim.ErrDenied) }

func (c *conduct) passes() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.passed
}

// A scanner is the Modbus side of a site's controller. As in a PLC, the program sets outputs, and the scanner sends them over and over.
type scanner struct {
	*conduct
	ctx     context.Context
	address string
	master  *sim.Master
	outputs []output
}

type output struct {
	unit  uint8
	words []uint16
}

func (s *scanner) control(site *sim.Site) {
	defer s.hangUp()
	var controller *sim.Controller
	var stepped time.Time
	for ticks := time.Tick(repeatEvery); s.ctx.Err() == nil; <-ticks {
		fault, restart := s.next()
		if controller == nil || restart {
			s.outputs = nil
			controller, _ = site.Control(s) // A read fails only when the shift is over.
		}
		if controller != nil && time.Since(stepped) >= sim.Cycle {
			if stepped = time.Now(); controller.Step(fault) != nil {
				return
			}
		}
		for _, o := range s.outputs {
			_ = s.write(fmt.Sprint("the write of ", int16(o.words[0]), " to unit ", o.unit), func() error { // It is counted, and repeated.
				return s.use(func() error { return s.master.Write(o.unit, 0, o.words) })
			})
		}
	}
}

// Read tries until it has an answer.
func (s *scanner) Read(unit uint8, area ot.Area, first, count uint16) (words []uint16, err error) {
	for ; s.ctx.Err() == nil; time.Sleep(repeatEvery) {
		if s.use(func() error { words, err = s.master.Read(unit, area, first, count); return err }) == nil {
			return words, nil
		}
	}
	return nil, s.ctx.Err()
}

func (s *scanner) Write(unit uint8, _ uint16, words []uint16) error {
	if i := slices.IndexFunc(s.outputs, func(o output) bool { return o.unit == unit }); i >= 0 {
		s.outputs[i].words = words
	} else {
		s.outputs = append(s.outputs, output{unit, words})
	}
	return nil
}

func (s *scanner) use(request func() error) (err error) {
	if s.master == nil {
		if s.master, err = sim.Dial(s.address); err != nil {
			s.master = nil
			return err
		}
	}
	if err = request(); err != nil && !isVerdict(err) {
		s.hangUp()
	}
	return err
}

func (s *scanner) hangUp() {
	if s.master != nil {
		_ = s.master.Close() // It may be broken already.
		s.master = nil
	}
}

// A uaAgent is asyncua, logged in as one client.
type uaAgent struct{ *uaWriter }

func (p *mixedPlant) startAgent(user string) uaAgent {
	a := uaAgent{&uaWriter{peer: asyncua.start(p.t, "writer", ut.Identity("client", 2048), "opc.tcp://"+p.sharedAddress("line", "127.0.0.1"), user)}}
	a.await("ready")
	return a
}

// set takes a number with a point for a Double.
func (a uaAgent) set(node, value string) error {
	switch answer := a.send("Reactor."+node, value); answer {
	case "Good":
		return nil
	case "BadRequestNotComplete", "BadTooManyOperations":
		return sim.ErrHeld
	case "BadOutOfRange", "BadTypeMismatch", "BadUserAccessDenied", "BadRequestNotAllowed", "BadOperationAbandoned", "BadResourceUnavailable":
		return sim.ErrDenied
	default:
		return errors.New(answer)
	}
}

// optimise moves the reactor's setpoint a little every few seconds, and repeats it. It writes nothing while it is paused.
func (a uaAgent) optimise(ctx context.Context, c *conduct, paused *sync.Mutex) {
	began, step := time.Now(), 0
	for ticks := time.Tick(repeatEvery); ctx.Err() == nil; <-ticks {
		if fault, _ := c.next(); fault == sim.Healthy && time.Since(began) > 6*time.Second {
			began, step = time.Now(), step+1
		}
		value := []string{"40.6", "41.9", "43.1", "42.2", "41.3"}[step%5]
		paused.Lock()
		_ = c.write("the setpoint "+value, func() error { return a.set("TempSP", value) }) // It is counted, and repeated.
		paused.Unlock()
	}
}
