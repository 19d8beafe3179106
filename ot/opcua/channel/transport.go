package channel

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/gopcua/opcua/ua"

	"reeflexd/ot/opcua/wire"
)

// The connection protocol: OPC 10000-6, 7.1.
const (
	frameHeaderSize = 8
	minChunk        = 8192
	maxChunk        = 65535
	maxChunks       = 8192
	maxURL          = 4096
)

// readFrame returns the next frame, which is valid until the next call.
func (c *Channel) readFrame() ([]byte, error) {
	header, err := c.in.Peek(frameHeaderSize)
	if err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"MSG", "OPN", "CLO", "HEL", "ACK", "ERR"}, string(header[:3])) {
		return nil, unexpected(header)
	}
	size := binary.LittleEndian.Uint32(header[4:])
	if size < frameHeaderSize || size > uint32(c.receiveChunk) {
		return nil, wire.Errorf(ua.StatusBadTCPMessageTooLarge, "a chunk claims %d bytes, and %d is the most", size, c.receiveChunk)
	}
	c.frame = slices.Grow(c.frame[:0], int(size))[:size]
	if _, err := io.ReadFull(c.in, c.frame); err != nil {
		return nil, err
	}
	if string(c.frame[:3]) == "ERR" {
		r := wire.NewReader(c.frame[frameHeaderSize:])
		return nil, &PeerError{r.Status(), r.Text()}
	}
	return c.frame, nil
}

func unexpected(frame []byte) error {
	return wire.Errorf(ua.StatusBadTCPMessageTypeInvalid, "a message of type %q is not expected here", frame[:4])
}

// PeerError is the peer's reason for closing a connection or giving up a message.
type PeerError struct {
	Status ua.StatusCode
	Reason string
}

func (e *PeerError) Error() string {
	return fmt.Sprintf("the peer reported %s %.200q", wire.StatusName(e.Status), e.Reason)
}

func (c *Channel) write(frame []byte) error {
	_, err := c.conn.Write(frame)
	if err != nil {
		// Part of a chunk may have left, so nothing can follow it.
		c.conn.Close()
	}
	return err
}

func newFrame(kind string, fields ...uint32) *ua.Buffer {
	w := ua.NewBuffer(append([]byte(kind), 0, 0, 0, 0))
	for _, field := range fields {
		w.WriteUint32(field)
	}
	return w
}

func (c *Channel) writeFrame(w *ua.Buffer) error {
	return c.write(withSize(w.Bytes(), len(w.Bytes())))
}

// readLimits reads the fields that Hello and Acknowledge share.
func (c *Channel) readLimits(kind string) (*wire.Reader, error) {
	frame, err := c.readFrame()
	if err != nil {
		return nil, err
	}
	if string(frame[:4]) != kind {
		return nil, unexpected(frame)
	}
	r := wire.NewReader(frame[frameHeaderSize:])
	r.Uint32() // every protocol version includes version 0
	receives, sends := r.Uint32(), r.Uint32()
	c.peerMessage, c.peerChunks = r.Uint32(), r.Uint32()
	if r.Err() == nil && min(receives, sends) < minChunk {
		return nil, wire.Errorf(ua.StatusBadTCPNotEnoughResources, "the peer's buffers are smaller than %d bytes", minChunk)
	}
	c.sendChunk, c.receiveChunk = int(min(receives, maxChunk)), int(min(sends, maxChunk))
	return r, r.Err()
}

func (c *Channel) answerHello(maxMessage int) error {
	r, err := c.readLimits("HELF")
	if err != nil {
		return err
	}
	if len(r.Bytes()) > maxURL {
		return wire.Errorf(ua.StatusBadTCPEndpointURLInvalid, "the endpoint URL is longer than %d bytes", maxURL)
	}
	if err := r.End(); err != nil {
		return err
	}
	return c.writeFrame(newFrame("ACKF", 0, uint32(c.receiveChunk), uint32(c.sendChunk), uint32(maxMessage), maxChunks))
}

func (c *Channel) sayHello(url string, maxMessage int) error {
	hello := newFrame("HELF", 0, maxChunk, maxChunk, uint32(maxMessage), maxChunks)
	hello.WriteString(url)
	if err := c.writeFrame(hello); err != nil {
		return err
	}
	_, err := c.readLimits("ACKF")
	// Some servers send chunks as large as the Hello allows, whatever they acknowledge.
	c.receiveChunk = maxChunk
	return err
}

// Fail tells the peer why the connection ends, if err has a status, and closes it.
func (c *Channel) Fail(err error) {
	defer c.conn.Close()
	status := wire.StatusOf(err, ua.StatusOK)
	if status == ua.StatusOK || !c.tryAcquire() {
		return
	}
	defer c.release()
	w := newFrame("ERRF", uint32(status))
	if status == ua.StatusBadSecurityChecksFailed {
		// Which check failed is for the log, and not for the peer (OPC 10000-6, 6.7.3).
		w.WriteString("")
	} else {
		w.WriteString(err.Error())
	}
	_ = c.writeFrame(w) // the connection ends either way
}
