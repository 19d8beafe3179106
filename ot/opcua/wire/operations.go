package wire

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"reeflexd/ot"
	"reeflexd/ot/opcua/nodeid"
)

const maxIndexRange = 256

// Target is a part of a node.
type Target struct {
	Node nodeid.ID
	nodeid.Part
}

// Write is one operation of a Write request.
type Write struct {
	Target
	// Value is unknown if the client gave it any status but plain Good, since
	// that write would change the variable's quality too; or if it is unsettled.
	Value ot.Value
	// Unsettled is the value of one that is. It can be relied on once Open has laid it out.
	Unsettled ot.Value
	// encoded is the DataValue in the request.
	encoded []byte
}

// Call is one operation of a Call request.
type Call struct {
	Object, Method nodeid.ID
	// Arguments are all unknown if they are unsettled.
	Arguments []ot.Value
	// Structures has the place of each argument that has one.
	Structures []int
}

// operations reads the only parameter of a request: a list that is not empty.
func operations[T any](q *Request, size int, operation func() T) ([]T, error) {
	ahead := q.Reader
	switch n := ahead.Count(size); {
	case ahead.err != nil:
		return nil, ahead.err
	case n == 0:
		return nil, Errorf(ua.StatusBadNothingToDo, "the request has no operations")
	case n > MaxOperations:
		return nil, Errorf(ua.StatusBadTooManyOperations, "the request has %d operations, and %d is the most", n, MaxOperations)
	}
	return list(&q.Reader, size, operation), q.End()
}

// unsettled reports whether the operation just read has a structure, and is not
// the last. open62541 ends a structure by its type and not by its length, so it
// could find the next operation inside the body, where the gate does not look.
func (q *Request) unsettled(structuresBefore int) bool {
	return q.structures > structuresBefore && len(q.rest) > 0
}

// Writes reads a Write request to its end.
func (q *Request) Writes() ([]Write, error) {
	return operations(q, 11, func() (w Write) {
		w.Node, w.Attribute, w.IndexRange = q.NodeID(), q.Uint32(), q.Text()
		if len(w.IndexRange) > maxIndexRange {
			q.fail(ua.StatusBadEncodingLimitsExceeded, "an index range is longer than %d bytes", maxIndexRange)
		}
		before, start := q.structures, q.rest
		switch value, status := q.DataValue(); {
		case status != ua.StatusOK:
		case q.unsettled(before):
			w.Unsettled = value
		default:
			w.Value = value
		}
		w.encoded = q.since(start)
		return w
	})
}

// Calls reads a Call request to its end.
func (q *Request) Calls() ([]Call, error) {
	return operations(q, 8, func() Call {
		before := q.structures
		call, place := Call{Object: q.NodeID(), Method: q.NodeID()}, 0
		call.Arguments = list(&q.Reader, 1, func() ot.Value {
			structures := q.structures
			value := q.Variant()
			if place++; q.structures > structures {
				call.Structures = append(call.Structures, place-1)
			}
			return value
		})
		if q.unsettled(before) {
			clear(call.Arguments)
		}
		return call
	})
}

// AnswerRegistration answers RegisterNodes with the client's own ids, or UnregisterNodes.
func (q *Request) AnswerRegistration() ([]byte, error) {
	nodes := q.rest
	if _, err := operations(q, 2, q.skipNodeID); err != nil {
		return nil, err
	}
	if q.Service == id.UnregisterNodesRequest_Encoding_DefaultBinary {
		return Encode(&ua.UnregisterNodesResponse{ResponseHeader: q.Header()}), nil
	}
	w := begin(id.RegisterNodesResponse_Encoding_DefaultBinary)
	w.WriteStruct(q.Header())
	w.Write(nodes)
	return w.Bytes(), nil
}

// Outcome says what a response to a Write or a Call of n operations proves. If that is nothing, the error says why.
func (p *Response) Outcome(n int) (ot.Outcome, error) {
	var statuses []ua.StatusCode
	switch p.Service {
	case id.WriteResponse_Encoding_DefaultBinary:
		statuses = list(&p.Reader, 4, p.Status)
	case id.CallResponse_Encoding_DefaultBinary:
		statuses = list(&p.Reader, 16, p.callResult)
	}
	if IsGood(p.Result) && len(statuses) != n {
		return ot.Unanswered, fmt.Errorf("the device gave %d results for %d operations", len(statuses), n)
	}
	outcome := ot.Acknowledged
	for _, status := range append(statuses, p.Result) {
		if leavesDoubt(status) {
			return ot.Unanswered, fmt.Errorf("the device answered with the status 0x%08X, which does not say whether it was carried out", uint32(status))
		} else if !IsGood(status) {
			outcome = ot.DeviceRefused
		}
	}
	return outcome, nil
}

// leavesDoubt is true of an uncertain status, and of those with which a server in front of a PLC says that it has lost the answer.
func leavesDoubt(status ua.StatusCode) bool {
	switch status &^ 0xFFFF {
	case ua.StatusBadTimeout, ua.StatusBadRequestTimeout, ua.StatusBadCommunicationError, ua.StatusBadNoCommunication,
		ua.StatusBadConnectionClosed, ua.StatusBadDisconnect, ua.StatusBadRequestInterrupted, ua.StatusBadUnknownResponse, ua.StatusBadResponseTooLarge:
		return true
	}
	return status>>30 == 1
}

func (p *Response) callResult() ua.StatusCode {
	status := p.Status()
	p.Take(4 * p.Count(4))
	for range p.Count(1) {
		p.skipDiagnosticInfo()
	}
	list(&p.Reader, 1, p.Variant)
	return status
}

// ReadRequest asks for the targets as they are now, never from a cache.
func ReadRequest(targets []Target) []byte {
	w := begin(id.ReadRequest_Encoding_DefaultBinary)
	w.WriteStruct(NewRequestHeader())
	w.WriteFloat64(0) // maxAge
	w.WriteUint32(uint32(ua.TimestampsToReturnNeither))
	w.WriteUint32(uint32(len(targets)))
	for _, target := range targets {
		WriteNodeID(w, target.Node)
		w.WriteUint32(target.Attribute)
		w.WriteString(target.IndexRange)
		w.WriteUint16(0) // the default dataEncoding: a null QualifiedName
		w.WriteString("")
	}
	return w.Bytes()
}

// Values reads the n results of a Read. Those without good quality are unknown.
func (p *Response) Values(n int) ([]ot.Value, error) {
	return readResults(p, n, func(value ot.Value, status ua.StatusCode) ot.Value {
		if IsGood(status) {
			return value
		}
		return ot.Value{}
	})
}

// readResults gives what take makes of each of the n results of a Read.
func readResults[T any](p *Response, n int, take func(ot.Value, ua.StatusCode) T) ([]T, error) {
	if err := p.Expect(id.ReadResponse_Encoding_DefaultBinary); err != nil {
		return nil, err
	}
	results := list(&p.Reader, 1, func() T { return take(p.DataValue()) })
	if len(results) != n {
		p.malformed("the device answered a read of %d nodes with %d values", n, len(results))
	}
	return results, p.err
}

// KeepSubscriptions goes through a list whose elements take size bytes and
// start with a subscription id. It sets the ids that keep rejects to 0, which
// names no subscription, so that the device refuses just those elements.
func (q *Request) KeepSubscriptions(size int, keep func(uint32) bool) error {
	for element := range slices.Chunk(q.Take(size*q.Count(size)), size) {
		if !keep(binary.LittleEndian.Uint32(element)) {
			clear(element[:4])
		}
	}
	return q.End()
}
