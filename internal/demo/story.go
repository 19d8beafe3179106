package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/simonvetter/modbus"

	"reeflexd/internal/audit"
)

// The oven's registers, and its setpoint in tenths of a degree.
const (
	setpoint  = 100
	tripLimit = 110

	firstStep = 570
	creepStep = 15
	// longestCreep is well past the budget, so that the story fails if nothing holds it.
	longestCreep = 20
)

// patience is how long the story waits for anything.
const patience = 10 * time.Second

// A story is a Modbus client, and what the gateway said of its last write.
type story struct {
	*Demo
	ctx   context.Context
	tuner *modbus.ModbusClient
	value uint16
	last  *audit.Record
}

// Play tells the story. Each verdict that it prints is the gateway's own.
func (d *Demo) Play(ctx context.Context) error {
	tuner, err := dialOven(d.gateway.Addr("oven"))
	if err != nil {
		return err
	}
	defer tuner.Close()
	fmt.Fprintf(d.out, "An optimiser, \"tuner\", writes to a simulated oven through reeflexd at %s.\n", d.gateway.Addr("oven"))
	s := &story{Demo: d, ctx: ctx, tuner: tuner, value: firstStep}
	err = play(d.out, []scene{
		{"A small step inside the safe range passes.", func() error { return s.expect(setpoint, firstStep, nil) }},
		{"A value outside the range is denied.", func() error { return s.expect(setpoint, 920, modbus.ErrIllegalDataValue) }},
		{"Raising the trip limit is an override, and is denied.", func() error { return s.expect(tripLimit, 200, modbus.ErrIllegalDataAddress) }},
		{"Small steps add up, until the budget holds one.", s.creep},
		{"An operator gets the request over MQTT, and signs an approval.", s.approve},
		{"The tuner sends the same write again, and it passes, once.", s.retry},
		{"The tuner turns to a reactor, over encrypted OPC UA. Its budget is the same, so this needs approval too.", s.heatReactor},
		{"Stopping the reactor is safe, and passes whatever the budget.", s.idleReactor},
	})
	for len(s.feed.Records()) > 0 {
		<-s.feed.Records()
	}
	return err
}

func dialOven(address string) (*modbus.ModbusClient, error) {
	tuner, err := modbus.NewClient(&modbus.ClientConfiguration{URL: "tcp://" + address, Timeout: patience})
	if err != nil {
		return nil, err
	}
	return tuner, tuner.Open()
}

type scene struct {
	title string
	play  func() error
}

func play(out io.Writer, scenes []scene) error {
	for i, scene := range scenes {
		fmt.Fprintf(out, "\n%d. %s\n", i+1, scene.title)
		if err := scene.play(); err != nil {
			return fmt.Errorf("scene %d of the demo: %w", i+1, err)
		}
	}
	return nil
}

// write returns the answer on the wire, having printed the gateway's decision.
func (s *story) write(register, value uint16) error {
	answer := s.tuner.WriteRegister(register, value)
	if err := s.tell(audit.Decision); err != nil {
		return err
	}
	if answer != nil {
		indent(s.out, "The tuner sees a Modbus exception: "+answer.Error()+".")
	}
	return answer
}

func (s *story) expect(register, value uint16, want error) error {
	if answer := s.write(register, value); !errors.Is(answer, want) {
		return fmt.Errorf("the tuner was answered %q, not %q", fmt.Sprint(answer), fmt.Sprint(want))
	}
	return nil
}

func (s *story) creep() error {
	for range longestCreep {
		s.value += creepStep
		switch answer := s.write(setpoint, s.value); {
		case errors.Is(answer, modbus.ErrServerDeviceBusy):
			return nil
		case answer != nil:
			return answer
		}
	}
	return errors.New("no step was held")
}

func (s *story) retry() error {
	if err := s.expect(setpoint, s.value, nil); err != nil {
		return err
	}
	now, err := s.tuner.ReadRegister(setpoint, modbus.HOLDING_REGISTER)
	if err != nil {
		return err
	}
	indent(s.out, fmt.Sprintf("The oven's setpoint now reads %.1f degC.", float64(now)/10))
	return nil
}

func (s *story) tell(kind audit.Kind) error {
	return s.tellUntil(func(r *audit.Record) bool { return r.Kind == kind })
}

// tellUntil prints the next record that matches.
func (s *story) tellUntil(matches func(*audit.Record) bool) error {
	for timeout := time.After(patience); ; {
		select {
		case s.last = <-s.feed.Records():
			if matches(s.last) {
				indent(s.out, s.last.Sentence())
				return nil
			}
		case <-timeout:
			return errors.New("the gateway recorded nothing")
		case <-s.ctx.Done():
			return s.ctx.Err()
		}
	}
}

// indent prints a paragraph under a scene's title, folded for a terminal.
func indent(out io.Writer, text string) {
	const width = 100
	line := "  "
	for word := range strings.FieldsSeq(text) {
		if len(line)+len(word) >= width {
			fmt.Fprintln(out, line)
			line = "    "
		}
		line += " " + word
	}
	fmt.Fprintln(out, line)
}
