package channel

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"net"
	"slices"
)

// Why Send sent nothing.
var (
	ErrTooLarge  = errors.New("the message is larger than the peer accepts")
	ErrUnclaimed = errors.New("the message was withdrawn")
)

// Send sends a message, given in parts, and uses up their list. If claim is not nil it is asked just
// before the first byte leaves. Nothing was sent if the error is ErrTooLarge,
// ErrUnclaimed or that of ctx; any other ends the channel.
func (c *Channel) Send(ctx context.Context, requestID uint32, claim func() bool, parts ...[]byte) error {
	if err := c.acquire(ctx); err != nil {
		return err
	}
	defer c.release()
	t, size := c.tokens.forSending(), 0
	for _, part := range parts {
		size += len(part)
	}
	room := t.seal.room(c.sendChunk - symmetricHeaderSize)
	if Exceeds(size, c.peerMessage) || Exceeds((size+room-1)/room, c.peerChunks) {
		return ErrTooLarge
	}
	if claim != nil && !claim() {
		return ErrUnclaimed
	}
	body := net.Buffers(parts)
	for ; size > room; size -= room {
		if err := c.sendSymmetric("MSGC", t, requestID, &body, room); err != nil {
			return err
		}
	}
	return c.sendSymmetric("MSGF", t, requestID, &body, size)
}

// Exceeds compares a size with a peer's limit, where 0 means no limit.
func Exceeds(size int, limit uint32) bool { return limit != 0 && uint64(size) > uint64(limit) }

func (c *Channel) acquire(ctx context.Context) error {
	if !c.tryAcquire() {
		select {
		case c.turn <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	err := ctx.Err()
	if err != nil {
		c.release()
	}
	return err
}

func (c *Channel) tryAcquire() bool {
	select {
	case c.turn <- struct{}{}:
		return true
	default:
		return false
	}
}

func (c *Channel) release() { <-c.turn }

func (c *Channel) sendSymmetric(kind string, t *token, requestID uint32, body *net.Buffers, size int) error {
	chunk := c.out[:0]
	chunk = append(chunk, kind...)
	for _, field := range [...]uint32{0, c.id, t.id, c.nextSequence(), requestID} {
		chunk = binary.LittleEndian.AppendUint32(chunk, field)
	}
	start := len(chunk)
	chunk = slices.Grow(chunk, size)[:start+size]
	_, _ = body.Read(chunk[start:]) // fills it, since size is at most what is left
	chunk, err := t.seal.close(chunk, symmetricHeaderSize)
	if err != nil {
		return err
	}
	c.out = chunk
	return c.write(chunk)
}

func (c *Channel) nextSequence() uint32 {
	if c.sent == math.MaxUint32 {
		c.sent = 0
	}
	c.sent++
	return c.sent
}
