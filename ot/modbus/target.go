package modbus

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"reeflexd/ot"
)

// Target reads and writes a device in a client's turn. It is nil for an unknown name.
func (r *Relay) Target(device string, client ot.Client) ot.Target {
	if d := r.devices[device]; d != nil {
		return reader{device: d, client: client}
	}
	return nil
}

const splitAdvice = "a request passes whole or not at all, so write them separately, or use a recipe"

// Fits implements ot.Source.
func (r reader) Fits(writes []ot.Write) error {
	first := writes[0].Address
	if first.Area == ot.Function {
		return errors.New("a vendor function has no value to write; it can only be sent over Modbus")
	}
	for i, w := range writes {
		if w.Address != first.Next(i) {
			return fmt.Errorf("%s and %s are not one block, so no Modbus request can carry both; %s", writes[i-1].Address, w.Address, splitAdvice)
		}
	}
	if most := r.device.maxWrite(first.Area); len(writes) > most {
		return fmt.Errorf("the values take %d cells, and a Modbus request carries %d; %s", len(writes), most, splitAdvice)
	}
	return nil
}

func (d *device) maxWrite(area ot.Area) int {
	switch {
	case holdsBits(area):
		return maxWriteBits
	case d.WriteWith == readWrite:
		return maxReadWriteRegisters
	}
	return maxWriteRegisters
}

// Link implements ot.Target.
func (r reader) Link(writes []ot.Write) ot.Link { return &composed{write{reader: r}, writes} }

// composed is a write whose message the gateway makes.
type composed struct {
	write
	writes []ot.Write
}

// Send implements ot.Link.
func (c *composed) Send(ctx context.Context, lane ot.Lane, claim func() bool) (ot.Outcome, error) {
	cells := block{c.writes[0].Area, int(c.writes[0].Index), len(c.writes)}
	if cells.area != ot.Coil && cells.area != ot.Holding {
		return ot.NotSent, fmt.Errorf("%s cannot be written over Modbus", c.writes[0].Address)
	}
	data, err := c.data(ctx, lane, cells)
	if err != nil {
		return ot.NotSent, err
	}
	c.ctx, c.request.Raw = ctx, c.device.writePDU(cells, data)
	outcome, err := c.write.Send(ctx, lane, claim)
	if outcome == ot.DeviceRefused {
		err = c.whyRefused()
	}
	return outcome, err
}

func (c *composed) whyRefused() error {
	code, _ := exceptionIn(c.reply)
	if code == illegalFunction {
		return fmt.Errorf("the device has no function %d (exception 01); its write_with chooses another", c.request.Raw[0])
	}
	return fmt.Errorf("the device answered with exception %02X", uint8(code))
}

// data has the cells as they travel. Many devices lack the mask write, so bits that
// are kept are read first: still in the gate's turn, and as late as can be.
func (c *composed) data(ctx context.Context, lane ot.Lane, cells block) ([]byte, error) {
	data := make([]byte, cells.size())
	if slices.ContainsFunc(c.writes, func(w ot.Write) bool { return w.Keep != 0 }) {
		var err error
		c.begin(ctx)
		if data, err = c.readRun(ctx, lane, run{block: cells}); err != nil {
			return nil, err
		} else if data == nil {
			return nil, errors.New("the device refuses to give the other bits of the register")
		}
	}
	for i, w := range c.writes {
		if cells.area == ot.Coil {
			data[i/8] |= byte(w.Value.Uint()) << (i % 8)
			continue
		}
		binary.BigEndian.PutUint16(data[2*i:], uint16(w.Result(word(data, 2*i)).Uint()))
	}
	return data, nil
}

func (d *device) writePDU(cells block, data []byte) []byte {
	single := cells.count == 1 && d.WriteWith != writeRegisters
	var head []byte
	switch {
	case cells.area == ot.Coil && single:
		return appendWords([]byte{writeCoil}, cells.first, 0xFF00*int(data[0]))
	case cells.area == ot.Coil:
		head = []byte{writeCoils}
	case d.WriteWith == readWrite:
		head = appendWords([]byte{readWrite}, cells.first, 1)
	case single:
		return append(appendWords([]byte{writeRegister}, cells.first), data...)
	default:
		head = []byte{writeRegisters}
	}
	return append(append(appendWords(head, cells.first, cells.count), byte(len(data))), data...)
}
