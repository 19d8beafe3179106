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
	held int
	// writes counts the jobs that write.
	writes int
	spare  []*job
	// nextWrite reaches the one goroutine that may linger after its write.
	nextWrite chan *job
	lingering atomic.Bool
}

// job is one request of a client. A read uses its exchange, and a write the gate.
type job struct {
	id   uint16
	unit uint8
	// device orders the jobs, since it may have several units.
	device  *device
	cells   block
	started bool
	// readEarly is a write whose read did not wait for the writes before it.
	readEarly bool
	// behind is, for a write, how many reads had ever been parked when it came.
	behind uint64
	write  *write
	read   exchange
}

// add takes a proper request, or returns the exception with which it is turned away.
func (c *connection) add(f frame, d *device, client ot.Client, asked request) exception {
	c.mu.Lock()
	var j *job
	code := exception(0)
	switch {
	case c.relay.closing.Load():
		code = noResponse
	case asked.writes != nil:
		j = c.addWrite(f, d, client, asked)
	case len(c.frames) == 0 && c.hasRoomToRead():
		j = c.addRead(f, d, client, asked, len(c.jobs))
	case !c.park(f, d):
		code = busy
	}
	ready := j != nil && j.started
	c.mu.Unlock()
	if ready {
		c.start(j)
	}
	return code
}

func (c *connection) hasRoomToRead() bool { return len(c.jobs)-c.writes < maxPipelined }

func (c *connection) addRead(f frame, d *device, client ot.Client, asked request, place int) *job {
	j := c.newJob()
	j.id, j.unit, j.device, j.cells = f.id, f.unit, d, asked.cells
	j.read = exchange{
		device: d, client: client, origin: c,
		pdu: append(j.read.pdu[:0], f.pdu...), sharers: j.read.sharers[:0], done: j.read.done,
	}
	return c.insert(j, place)
}

// addWrite asks the gate before it looks for room, since only the gate knows a stop.
func (c *connection) addWrite(f frame, d *device, client ot.Client, asked request) *job {
	w := c.enter(d, client, f.pdu, asked)
	hasRoom := func() bool { return c.writes < maxPipelined }
	if w.lane != ot.Urgent && !c.awaitBriefly(d, hasRoom) && w.lane == ot.Ordinary {
		w.withdraw(errFarAhead)
	}
	// Stops, heartbeats and withdrawn writes have room of their own.
	for c.writes >= 2*maxPipelined {
		c.changed.Wait()
	}
	early := w.passage.MayShareRead() && c.mayReadEarly(d, asked.cells)
	if early {
		// A read that fails at once may end other jobs.
		c.mu.Unlock()
		w.readEarly(asked.cells)
		c.mu.Lock()
	}
	j := c.newJob()
	j.id, j.unit, j.device, j.cells, j.write, j.behind, j.readEarly = f.id, f.unit, d, asked.cells, w, c.parkedIn, early
	c.writes++
	return c.insert(j, len(c.jobs))
}

// mayReadEarly lets a read overtake only the writes of neighbouring setpoints. Any other might change what it would show.
func (c *connection) mayReadEarly(d *device, cells block) bool {
	return len(c.frames) == 0 && !slices.ContainsFunc(c.jobs, func(j *job) bool {
		if j.write == nil {
			return false
		}
		_, near := d.sharedBlock(j.cells, cells)
		return !j.readEarly || j.device != d || !near
	})
}

// insert marks the job as started if it may, and then the caller must start it.
func (c *connection) insert(j *job, place int) *job {
	j.started = c.mayStart(j, c.jobs[:place])
	if c.jobs = slices.Insert(c.jobs, place, j); !j.started {
		c.hold(j)
	}
	return j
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

// mayStart is the order of a connection.
func (c *connection) mayStart(j *job, earlier []*job) bool {
	switch {
	case j.write == nil:
		return c.writes == 0 || !slices.ContainsFunc(earlier, func(e *job) bool {
			return e.write != nil && e.device == j.device && e.cells.overlaps(j.cells)
		})
	case j.write.lane != ot.Ordinary, j.write.ctx.Err() != nil:
		// A write that can no longer be sent overtakes nothing, and should free its place at the gate.
		return true
	}
	return c.parkedOut >= j.behind && !slices.ContainsFunc(earlier, func(e *job) bool { return e.write != nil || e.device == j.device })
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
	if j.write != nil {
		c.writes--
	}
	c.jobs, c.spare, j.write = without(c.jobs, j), append(c.spare, j), nil
	c.changed.Broadcast()
	c.unlockAndAdvance()
}

// unlockAndAdvance starts jobs outside the lock, since a read can end at once.
func (c *connection) unlockAndAdvance() {
	var ready []*job
	for i := 0; c.held > 0 && i < len(c.jobs); i++ {
		if j := c.jobs[i]; !j.started && c.mayStart(j, c.jobs[:i]) {
			j.started, ready = true, append(ready, j)
			c.held--
		}
	}
	c.mu.Unlock()
	for _, j := range ready {
		c.start(j)
	}
}
