package modbus

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"reeflexd/ot"
	"reeflexd/ot/internal/kernel"
)

// port is a serial port, or a socket that stands for one.
type port interface {
	syscall.Conn
	io.Closer
	SetReadDeadline(time.Time) error
}

// rtuWire carries one request at a time. It reads under the lock of the bus,
// so that each byte is known to have come before a request or after it.
type rtuWire struct {
	port   port
	raw    syscall.RawConn
	bus    *bus
	unsent []byte
}

func newRTUWire(p port, b *bus) (wire, error) {
	raw, err := p.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	// A port can be opened in the middle of a frame.
	b.freeAt = time.Now().Add(b.pause + recovery)
	// Each connection numbers its requests anew, so a late reply must not come under its old id.
	for _, q := range b.owed {
		q.id = noID
	}
	return &rtuWire{port: p, raw: raw, bus: b}, nil
}

func (w *rtuWire) next(q *queue, blocked blocker, now time.Time) (*exchange, time.Time) {
	b := w.bus
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case now.Before(b.freeAt):
		return nil, b.freeAt
	case w.hasInput(), b.asked != nil && (b.unjudged || !w.drained()):
		return nil, now.Add(b.pause)
	}
	lapses := b.expireOwed(now)
	if asked := b.asked; asked != nil {
		// The reply to the request that is overtaken must not pass for a read's.
		blocked = either(blocked, func(x *exchange) bool {
			return x.claim == nil && x.device.UpstreamUnit == asked.unit && sameShape(x.pdu, asked.pdu)
		})
	}
	if len(b.owed) > 0 {
		blocked = either(blocked, b.blocks)
	}
	return q.pop(blocked), lapses
}

func (w *rtuWire) obstacle(x *exchange, now time.Time) error {
	b := w.bus
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.asked == nil && now.Before(b.freeAt) && b.lastHeard.Sub(b.noisySince) > x.device.Timeout/2:
		return errJammed
	case b.blocks(x):
		return errBarred
	}
	return nil
}

func (w *rtuWire) hasInput() (waiting bool) {
	err := w.raw.Control(func(fd uintptr) { waiting = readable(fd) })
	return waiting && err == nil
}

func (w *rtuWire) put(x *exchange) {
	w.bus.mu.Lock()
	defer w.bus.mu.Unlock()
	w.bus.ask(x)
	w.unsent = w.bus.asked.sent
	if s, overTCP := w.port.(*socket); overTCP {
		s.Hurry(x.deliverWithin())
	}
}

func (w *rtuWire) flush() (err error) {
	if len(w.unsent) == 0 {
		return nil
	}
	var n int
	failed := w.raw.Write(func(fd uintptr) bool {
		n, err = syscall.Write(int(fd), w.unsent)
		return !errors.Is(err, syscall.EINTR)
	})
	if failed == nil && (errors.Is(err, syscall.EAGAIN) || err == nil && n < len(w.unsent)) {
		err = errNotReading
	}
	w.unsent = nil
	return errors.Join(failed, err)
}

func (w *rtuWire) delivered(x *exchange) bool { return x.overtaken || w.drained() }

func (w *rtuWire) drained() bool {
	n, err := kernel.Undelivered(w.raw)
	return err == nil && n == 0
}

// giveUp does not count the wait for a doubted unit's second reply against its timeout.
func (w *rtuWire) giveUp(x *exchange, now time.Time) error {
	if x.overtaken {
		return ot.ErrSilent
	}
	b := w.bus
	b.mu.Lock()
	defer b.mu.Unlock()
	if q := b.asked; q != nil && b.unjudged && x.deadline.Equal(q.deadline) {
		x.deadline = now.Add(q.confirm + b.pause + recovery)
		return nil
	}
	return b.giveUp(now)
}

func (w *rtuWire) receive() (frame, error) {
	for {
		w.bus.mu.Lock()
		at := w.bus.judgeAt()
		w.bus.mu.Unlock()
		err := w.listen(at)
		if errors.Is(err, io.EOF) && !at.IsZero() { // some converters hang up after each reply
			time.Sleep(time.Until(at))
			err = os.ErrDeadlineExceeded
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			if f, err := w.judge(); !errors.Is(err, errNoFrame) {
				return f, err
			}
		} else if err != nil {
			return frame{}, err
		}
	}
}

// listen waits until a time, or for ever if that is zero, for bytes to give to the bus.
func (w *rtuWire) listen(until time.Time) error {
	if err := w.port.SetReadDeadline(until); err != nil {
		return err
	}
	var err error
	if failed := w.raw.Read(func(fd uintptr) bool {
		err = w.take(fd)
		return !errors.Is(err, syscall.EAGAIN)
	}); failed != nil {
		return failed
	}
	return err
}

func (w *rtuWire) take(fd uintptr) error {
	w.bus.mu.Lock()
	defer w.bus.mu.Unlock()
	var buffer [maxRTUFrame]byte
	switch n, err := syscall.Read(int(fd), buffer[:]); {
	case n > 0:
		w.bus.hear(buffer[:n], time.Now())
	case err == nil:
		return io.EOF
	case !errors.Is(err, syscall.EINTR):
		return err
	}
	return nil
}

// judge looks for input first: a timer that ran late is no proof of silence.
func (w *rtuWire) judge() (frame, error) {
	_ = w.raw.Control(func(fd uintptr) { _ = w.take(fd) }) // The next listen meets any error again.
	b := w.bus
	b.mu.Lock()
	defer b.mu.Unlock()
	if now := time.Now(); b.unjudged && !now.Before(b.judgeAt()) {
		return b.judge(now)
	}
	return frame{}, errNoFrame
}

func (w *rtuWire) Close() error {
	err := w.port.Close()
	w.bus.mu.Lock()
	defer w.bus.mu.Unlock()
	if w.bus.asked != nil {
		_ = w.bus.giveUp(time.Now()) // The request fails with the reason for closing.
	}
	return err
}
