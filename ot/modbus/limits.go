package modbus

import "time"

// Clients. docs/reference/limits.md states the limits that users can meet.
const (
	maxConnections       = 1024
	maxClientConnections = 512
	// muteHandicap makes a connection that never sent a request count as that much longer idle.
	muteHandicap = time.Minute
	// maxPipelined is how many reads a connection has under way, and how many writes.
	maxPipelined = 64
	// maxParked is the room for the reads that wait behind those: 4096 of the usual size.
	maxParked = 48 << 10
	// acceptPause follows a failed accept, which mostly means that descriptors ran out.
	acceptPause = 50 * time.Millisecond
	// reopenPause is between two attempts to open the serial port of a listener.
	reopenPause    = 200 * time.Millisecond
	readBufferSize = 4096
	// lastAnswers is how long a relay that closes waits for reads, stops and heartbeats. No device is served meanwhile.
	lastAnswers = 100 * time.Millisecond
)

// The queue of an upstream.
const (
	maxOrdinary       = 4096
	maxClientOrdinary = 1024
	maxReserved       = 1024
	maxClientReserved = 256
	// After a streak of this many frames, a lane gives one turn to those waiting behind it.
	maxUrgentStreak   = 16
	maxReservedStreak = 4
	// sweepGrain is the least time between two searches for overdue requests.
	sweepGrain = 2 * time.Millisecond
)

// The connection to a device.
const (
	defaultTimeout = time.Second
	dialTimeout    = 3 * time.Second
	minBackoff     = 100 * time.Millisecond
	maxBackoff     = 2 * time.Second
	// A peer whose TCP has not responded for deadPeerAfter is dead. An idle one is probed.
	deadPeerAfter = 10 * time.Second
	probeAfter    = 5 * time.Second
	probeEvery    = time.Second
	// minMissed is how many timeouts in a row it takes, with patience.silence, to reconnect.
	minMissed = 3
	// maxAbandoned is how many transaction ids are kept out of use for late replies.
	maxAbandoned = 4096
)

// Reads that take in more than one write asks for.
const (
	// maxRTUGap is how many bytes that nobody asks for cost an RTU line about as much as one more request.
	maxRTUGap = 48
	// maxWideReads is how many that a device has answered are remembered, and how many that it has not.
	maxWideReads = 256
)

// Silent units.
const (
	// silentAfter is how many misses in a row make a unit silent. One may be a lost frame.
	silentAfter = 2
	// maxRest is the longest pause between two reads of a line's only silent unit.
	maxRest = 4 * time.Second
	// maxKeptOff is how long writes to other units can keep its reads off the line.
	maxKeptOff = 3 * time.Second
	// No request is overtaken before minTurn, or on an RTU line before minRTUTurn after its last byte.
	minTurn    = 20 * time.Millisecond
	minRTUTurn = 100 * time.Millisecond
)

// An RTU line.
const (
	// minPause is the silence between frames above 19200 baud, and over TCP.
	minPause = 1750 * time.Microsecond
	// recovery is the further silence after anything but a proper reply. It outlasts the pauses of a USB adapter.
	recovery = 50 * time.Millisecond
	// maxConfirm is the longest wait for a second reply from a unit that may be one behind.
	maxConfirm = 250 * time.Millisecond
	// maxQuoted is how many stray bytes an error shows.
	maxQuoted = 16
)

// maxHandshakes is how many TLS handshakes a listener has under way.
const maxHandshakes = 128

// patience is how long a peer may stall before the relay acts.
type patience struct {
	halfFrame time.Duration // for the rest of a frame
	unread    time.Duration // for a client to take its replies
	silence   time.Duration // for any frame at all from an upstream that is being asked
	handshake time.Duration // for all of a TLS handshake
	idle      time.Duration // for a request to a device, before it is polled
	refused   time.Duration // for a wide read that was refused, before it is tried again
}

var defaultPatience = patience{
	halfFrame: 5 * time.Second, unread: 10 * time.Second, silence: time.Minute, handshake: 10 * time.Second, idle: 3 * time.Second,
	refused: time.Minute,
}
