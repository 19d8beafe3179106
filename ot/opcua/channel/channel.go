// Package channel is the OPC UA secure channel over TCP, for both ends
// (OPC 10000-6, 6.7 and 7.1). It carries message bodies without reading them.
package channel

import (
	"bufio"
	"math"
	"net"
	"sync/atomic"

	"reeflexd/ot/opcua/pki"
)

const (
	symmetricHeaderSize = 16
	// A sequence number wraps only above lastSequence, and then to below firstSequences.
	lastSequence   = math.MaxUint32 - 1024
	firstSequences = 1024
)

// Channel is one connection, whose writes must not wait for ever. One goroutine receives, and any may send.
type Channel struct {
	// Security and Peer do not change once the channel is open. Peer is nil under None.
	Security Security
	Peer     *pki.Certificate
	// Room may be set before the first Receive. Without it there is room for any message within the limit.
	Room Room

	conn       net.Conn
	id         uint32
	own        *pki.Identity
	asymmetric seal
	// onOpen handles an OpenSecureChannel request or response.
	onOpen func(frame []byte) error
	tokens tokens

	sendChunk, receiveChunk int
	peerMessage, peerChunks uint32
	maxMessage              atomic.Int64

	in           *bufio.Reader
	frame        []byte
	occupied     int
	received     uint32
	everReceived bool

	// turn is held while sending, and guards the fields after it.
	turn chan struct{}
	sent uint32
	out  []byte
}

func newChannel(conn net.Conn, own *pki.Identity) *Channel {
	return &Channel{conn: conn, own: own, in: bufio.NewReader(conn), receiveChunk: minChunk, turn: make(chan struct{}, 1)}
}
