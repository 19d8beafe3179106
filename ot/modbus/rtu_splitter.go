package modbus

import (
	"bytes"
	"slices"
	"time"
)

// rtuSplitter finds the requests in what a slave hears. On a shared line that has the other
// slaves' replies too, and adapters and networks both join frames and put pauses inside them.
// So a frame is known by its length and CRC. It is looked for only after another frame or
// a pause, never in between: the values in one frame can spell another.
type rtuSplitter struct {
	// ours reports whether this side answers for a unit, so that no reply of it is heard.
	ours func(unit uint8) bool

	// arrivals has the time of each of the bytes.
	bytes    []byte
	arrivals []time.Time
	// pauses has the places in bytes, above 0, that came after a pause.
	pauses []int
	// asked has the unit and function with which another slave's reply will start.
	asked [2]byte
}

// A heardFrame has the time of its last byte, since noise before it can put off the moment at which it is found.
type heardFrame struct {
	frame
	arrived time.Time
}

func (s *rtuSplitter) add(b []byte, afterPause bool, arrived time.Time) {
	if afterPause && len(s.bytes) > 0 && len(b) > 0 {
		s.pauses = append(s.pauses, len(s.bytes))
	}
	s.bytes = append(s.bytes, b...)
	for range b {
		s.arrivals = append(s.arrivals, arrived)
	}
}

func (s *rtuSplitter) drop(n int) {
	s.bytes, s.arrivals = slices.Delete(s.bytes, 0, n), slices.Delete(s.arrivals, 0, n)
	s.pauses = slices.DeleteFunc(s.pauses, func(at int) bool { return at <= n })
	for i := range s.pauses {
		s.pauses[i] -= n
	}
}

// next takes the next request, for whichever unit. Silent says that nothing has come for longer than any pause inside a frame.
func (s *rtuSplitter) next(silent bool) (request heardFrame, found bool) {
	for len(s.bytes) > 0 {
		size, isRequest := s.frameAt(0, silent)
		if size == 0 {
			if size = s.noise(silent); size == 0 {
				break
			}
		}
		s.asked = [2]byte{}
		if isRequest {
			request = heardFrame{unwrapRTU(bytes.Clone(s.bytes[:size])), s.arrivals[size-1]}
			if request.unit != broadcast && !s.ours(request.unit) {
				s.asked = [2]byte{request.unit, request.pdu[0]}
			}
		}
		if s.drop(size); isRequest {
			return request, true
		}
	}
	return heardFrame{}, false
}

// noise counts the first bytes, which are no frame, if it is sure that they will not become one.
func (s *rtuSplitter) noise(silent bool) int {
	if len(s.bytes) > maxRTUFrame {
		return append(slices.Clip(s.pauses), len(s.bytes))[0]
	}
	// A busy line is never silent, so the frames behind a damaged one must not wait for that.
	for i, at := range s.pauses {
		if !silent && s.mayGrow(append([]int{0}, s.pauses...)[i]) {
			break
		}
		if size, _ := s.frameAt(at, silent); size > 0 {
			return at
		}
	}
	return 0
}

// mayGrow reports whether more bytes could complete a frame that starts at a place. A vendor function does not tell its length.
func (s *rtuSplitter) mayGrow(at int) bool {
	b := s.bytes[at:]
	if len(b) < minRTUFrame {
		return true
	}
	request, reply := rtuRequestSize(b), rtuReplySize(b)
	return request == 0 && b[1]&exceptionFlag == 0 || request > len(b) && request <= maxRTUFrame || reply > len(b) && reply <= maxRTUFrame
}

// frameAt returns the size of the frame that starts at a place, or 0 if there is none yet.
func (s *rtuSplitter) frameAt(at int, silent bool) (size int, isRequest bool) {
	b := s.bytes[at:]
	if len(b) < minRTUFrame {
		return 0, false
	}
	whole := func(size int) bool {
		return size >= minRTUFrame && size <= min(len(b), maxRTUFrame) && crc(b[:size]) == 0
	}
	// A zero after a frame leaves its CRC right, so both lengths can fit. The likelier one goes first.
	replyDue := s.asked == [2]byte(b)
	for _, isRequest := range [...]bool{!replyDue, replyDue} {
		size := rtuReplySize(b)
		if isRequest {
			size = rtuRequestSize(b)
		}
		if whole(size) {
			return size, isRequest
		} else if size > len(b) && size <= maxRTUFrame && !silent {
			return 0, false
		}
	}
	// A vendor function, or a request of a wrong length, ends where the line pauses.
	ends := slices.Clip(s.pauses)
	if silent {
		ends = append(ends, len(s.bytes))
	}
	if i := slices.IndexFunc(ends, func(end int) bool { return whole(end - at) }); i >= 0 {
		return ends[i] - at, !replyDue && b[1]&exceptionFlag == 0
	}
	return 0, false
}

// rtuRequestSize is the size of the request that starts as b does, and 0 if its function does not tell.
func rtuRequestSize(b []byte) int {
	switch b[1] {
	case readExceptionStatus, getEventCounter, getEventLog, reportServerID:
		return minRTUFrame
	case readFIFO:
		return minRTUFrame + 2
	case encapsulated:
		if b[2] == deviceIdentification {
			return minRTUFrame + 3
		}
	case readCoils, readDiscretes, readHoldings, readInputs, writeCoil, writeRegister:
		return minRTUFrame + 4
	case maskWrite:
		return minRTUFrame + 6
	case readFileRecord:
		return countedAt(b, 2)
	case writeCoils, writeRegisters:
		return countedAt(b, 6)
	case readWrite:
		return countedAt(b, 10)
	}
	return 0
}

// rtuReplySize does the same for a reply.
func rtuReplySize(b []byte) int {
	switch function := b[1]; {
	case function&exceptionFlag != 0, function == readExceptionStatus:
		return minRTUFrame + 1
	case givesValues(function), function == getEventLog, function == reportServerID, function == readFileRecord:
		return countedAt(b, 2)
	case function == readFIFO:
		return countedAt(b, 3)
	case function == maskWrite:
		return minRTUFrame + 6
	case tellsLength(function), function == getEventCounter:
		return minRTUFrame + 4
	}
	return 0
}

// countedAt is the size of a frame that has its byte count at a place. Until that has come, it is the least size.
func countedAt(b []byte, at int) int {
	if at >= len(b) {
		return at + 1 + crcSize
	}
	return at + 1 + int(b[at]) + crcSize
}
