package modbus

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"reeflexd/ot"
)

// pipeline holds a connection's unanswered requests, and starts each when its order allows.
type pipeline struct {
	jobs []*job // in order of arrival
	// held counts the jobs that have not started.
	held  int
	spare []*job
	// nextWrite reaches the one goroutine that may linger after its write.
	nextWrite chan *job
	lingering atomic.Bool
}

// job is one request of a client. A read uses its exchange, and a write the gate.
type job struct {
	id      uint16
	unit    uint8
	cells   block
	started bool
	write   *write
	read    exchange
}

// add takes a proper request, unless the relay is closing.
func (c *connection) add(f frame, d *device, client ot.Client, asked request) bool {
	c.mu.Lock()
	if c.relay.closing.Load() {
		c.mu.Unlock()
		return false
	}
	j := c.newJob()
	j.id, j.unit, j.cells, j.started = f.id, f.unit, asked.cells, false
	if asked.writes != nil {
		j.write = c.enter(d, client, f.pdu, asked.writes)
	} else {
		j.read = exchange{
			device: d, client: client, origin: c,
			pdu: append(j.read.pdu[:0], f.pdu...), riders: j.read.riders[:0], done: j.read.done,
		}
	}
	ready := j.mayStart(c.jobs)
	c.jobs, j.started = append(c.jobs, j), ready
	if !ready {
		c.hold(j)
	}
	c.mu.Unlock()
	if ready {
		c.start(j)
	}
	return true
}

func (c *connection) newJob() *job {
	if last := len(c.spare) - 1; last >= 0 {
		j := c.spare[last]
		c.spare = c.spare[:last]
		return j
	}
	j := &job{}
	j.read.done = func(reply []byte, err error) {
		if errors.Is(err, ot.ErrQueueFull) {
			c.relay.gate.Refused(ot.Refusal{
				Client: j.read.client, Device: j.read.device.Name, Cause: ot.OverLimit, Reason: err.Error(), Raw: j.read.pdu,
			})
			reply = busy.replyTo(j.read.pdu[0])
		} else if err != nil {
			reply = noResponse.replyTo(j.read.pdu[0])
		}
		c.end(j, reply)
	}
	return j
}

func (j *job) mayStart(earlier []*job) bool { return !slices.ContainsFunc(earlier, j.waitsFor) }

// waitsFor is the order of a connection.
func (j *job) waitsFor(earlier *job) bool {
	switch {
	case j.write == nil:
		return earlier.write != nil && earlier.unit == j.unit && earlier.cells.overlaps(j.cells)
	case j.write.lane != ot.Ordinary:
		return false
	}
	// A write that can no longer be sent overtakes nothing, and should free its place at the gate.
	return earlier.write != nil || j.write.ctx.Err() == nil
}

func (c *connection) hold(j *job) {
	c.held++
	if j.write != nil {
		context.AfterFunc(j.write.ctx, func() {
			c.mu.Lock()
			c.unlockAndAdvance()
		})
	}
}

func (c *connection) start(j *job) {
	if j.write != nil {
		select {
		case c.nextWrite <- j:
		default:
			go c.finishWrites(j)
		}
		return
	}
	now := time.Now()
	j.read.deadline = now.Add(j.read.device.Timeout)
	j.read.device.upstream.submit(&j.read, now)
}

// finishWrites lingers for the next write, since a new goroutine would have to grow its stack for the gate again.
func (c *connection) finishWrites(j *job) {
	for {
		c.end(j, j.write.finish())
		if c.lingering.Swap(true) {
			return
		}
		select {
		case j = <-c.nextWrite:
			c.lingering.Store(false)
		case <-c.present.Done():
			return
		}
	}
}

// end answers a job, and starts those that waited for it.
func (c *connection) end(j *job, reply []byte) {
	c.mu.Lock()
	c.post(frame{j.id, j.unit, reply})
	c.jobs, c.spare, j.write = without(c.jobs, j), append(c.spare, j), nil
	c.changed.Broadcast()
	c.unlockAndAdvance()
}

// unlockAndAdvance starts jobs outside the lock, since a read can end at once.
func (c *connection) unlockAndAdvance() {
	var ready []*job
	for i := 0; c.held > 0 && i < len(c.jobs); i++ {
		if j := c.jobs[i]; !j.started && j.mayStart(c.jobs[:i]) {
			j.started, ready = true, append(ready, j)
			c.held--
		}
	}
	c.mu.Unlock()
	for _, j := range ready {
		c.start(j)
	}
}
