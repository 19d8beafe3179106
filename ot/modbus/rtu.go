package modbus

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// An RTU frame is the unit, the PDU and a CRC. Only silence marks where it starts and ends.
const (
	crcSize     = 2
	minRTUFrame = 2 + crcSize
	maxRTUFrame = 1 + maxPDU + crcSize
)

func crc(b []byte) uint16 {
	const polynomial = 0xA001
	sum := uint16(0xFFFF)
	for _, c := range b {
		sum ^= uint16(c)
		for range 8 {
			sum = sum>>1 ^ polynomial*(sum&1)
		}
	}
	return sum
}

func (f frame) inRTU() []byte {
	b := append([]byte{f.unit}, f.pdu...)
	return binary.LittleEndian.AppendUint16(b, crc(b))
}

// bursts holds the latest bytes of a line. Adapters and networks put pauses
// inside a frame, so a pause is only a place where one may start. No frame is
// looked for elsewhere: the values in one reply can spell another.
type bursts struct {
	bytes  []byte
	starts []int
}

func (h *bursts) add(b []byte, afterPause bool) {
	if len(b) > 0 && (afterPause || len(h.bytes) == 0) {
		h.starts = append(h.starts, len(h.bytes))
	}
	h.bytes = append(h.bytes, b...)
	if excess := len(h.bytes) - maxRTUFrame; excess > 0 {
		h.bytes = slices.Delete(h.bytes, 0, excess)
		h.starts = slices.DeleteFunc(h.starts, func(at int) bool { return at < excess })
		for i := range h.starts {
			h.starts[i] -= excess
		}
	}
}

func (h *bursts) clear() { h.bytes, h.starts = h.bytes[:0], h.starts[:0] }

// last returns the frame with a right CRC that ends with the last byte.
func (h *bursts) last() (frame, bool) {
	for _, at := range h.starts {
		if b := h.bytes[at:]; len(b) >= minRTUFrame && crc(b) == 0 {
			return unwrapRTU(b), true
		}
	}
	return frame{}, false
}

// resembles reports whether all that was heard has the unit, function and length of the reply to a request.
func (h *bursts) resembles(request frame) bool {
	return len(h.bytes) >= minRTUFrame && tellsLength(request.pdu[0]) && request.fit(unwrapRTU(h.bytes)) == exact
}

// withoutZeros takes off the zero bytes that a driver makes as it lets go of the line. They leave the CRC right, and so look like padding.
func (h *bursts) withoutZeros(request, reply frame) frame {
	zeros := len(h.bytes) - len(bytes.TrimRight(h.bytes, "\x00"))
	if size := replySize(request.pdu, reply.pdu); request.fit(reply) == padded && len(reply.pdu)-size <= zeros {
		reply.pdu = reply.pdu[:size]
	}
	return reply
}

func unwrapRTU(b []byte) frame { return frame{unit: b[0], pdu: b[1 : len(b)-crcSize]} }

// fit is how well a reply goes with the request f, where no transaction id ties them. A read
// is known only by its size, and the request itself, heard again, is never an odd reply.
func (f frame) fit(reply frame) fit {
	fit := fitOf(f.pdu, reply.pdu)
	if f.unit != reply.unit || fit != exact && !answers(f.pdu, f.pdu) && bytes.HasPrefix(reply.pdu, f.pdu) || fit == odd && givesValues(f.pdu[0]) {
		return unfit
	}
	return fit
}

// tellsLength reports whether a request says how long its reply is.
func tellsLength(function byte) bool {
	return function >= readCoils && function <= writeRegister ||
		function == writeCoils || function == writeRegisters || function == maskWrite || function == readWrite
}

// sameShape reports whether one reply, other than an exception, could answer both requests.
func sameShape(a, b []byte) bool {
	if a[0] != b[0] {
		return false
	}
	switch function := a[0]; function {
	case readCoils, readDiscretes, readHoldings, readInputs, readWrite:
		return readSize(a) == readSize(b)
	case writeCoil, writeRegister, maskWrite:
		return bytes.Equal(a, b)
	case writeCoils, writeRegisters:
		return bytes.Equal(a[:5], b[:5])
	}
	return true
}
