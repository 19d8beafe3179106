package wire

import (
	"fmt"
	"time"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"reeflexd/ot/opcua/nodeid"
)

// Request is a request whose header has been read (OPC 10000-4, RequestHeader).
type Request struct {
	// Service is the id of the request's binary encoding, and 0 outside the standard.
	Service uint32
	Token   nodeid.ID
	Handle  uint32
	// Diagnostics is the returnDiagnostics mask.
	Diagnostics uint32
	TimeoutHint time.Duration
	// Raw is the whole message, with the token blanked, since that is a secret.
	Raw []byte
	// Reader stands at the first parameter.
	Reader

	beforeToken, afterToken, parameters []byte
	filters                             []eventFilter
}

// ParseRequest reads a request's header. It keeps body, and blanks the token in it.
func ParseRequest(body []byte) (Request, error) {
	q := Request{Raw: body, Reader: Reader{rest: body, strict: true}}
	q.Service = q.service()
	q.beforeToken = q.since(body)
	q.Token = q.NodeID()
	read := q.since(body)
	clear(read[len(read)-len(q.Token.Bytes):])
	afterToken := q.rest
	q.Take(8) // timestamp
	q.Handle, q.Diagnostics = q.Uint32(), q.Uint32()
	q.Bytes() // auditEntryId
	q.TimeoutHint = time.Duration(q.Uint32()) * time.Millisecond
	q.afterToken = q.since(afterToken)
	q.ExtensionObject() // additionalHeader
	q.parameters = q.rest
	return q, q.err
}

// noStructure is a null ExtensionObject.
var noStructure = []byte{0, 0, ua.ExtensionObjectEmpty}

// WithToken returns the message in parts, with another encoded token in it. The
// additional header is left out: a device that does not go by its length would
// find the request's parameters inside it.
func (q *Request) WithToken(token []byte) [][]byte {
	return [][]byte{q.beforeToken, token, q.afterToken, noStructure, q.parameters}
}

func (r *Reader) service() uint32 {
	if node := r.NodeID(); node.Is(node.Number) {
		return node.Number
	}
	return 0
}

// Response is a response whose header has been read.
type Response struct {
	Service uint32
	Result  ua.StatusCode
	Raw     []byte
	// Reader stands at the first parameter.
	Reader
}

// ParseResponse reads a response's header, and keeps body.
func ParseResponse(body []byte) (*Response, error) {
	p := &Response{Raw: body, Reader: Reader{rest: body}}
	p.Service = p.service()
	p.Take(8 + 4) // timestamp, requestHandle
	p.Result = p.Status()
	p.skipDiagnosticInfo()
	for range p.Count(4) {
		p.Bytes()
	}
	p.ExtensionObject()
	return p, p.err
}

// Expect fails unless this is a good response of the given service.
func (p *Response) Expect(service uint32) error {
	switch {
	case !IsGood(p.Result):
		return Errorf(p.Result, "the device answered %s", StatusName(p.Result))
	case p.Service != service:
		return Errorf(ua.StatusBadUnknownResponse, "the device answered with message type %d, not %d", p.Service, service)
	}
	return nil
}

// Encode writes a request or response of the ua package. It panics if message
// is neither, which no input can bring about.
func Encode(message any) []byte {
	w := begin(ua.ServiceTypeID(message))
	w.WriteStruct(message)
	if err := w.Error(); err != nil {
		panic(fmt.Sprintf("encoding %T: %v", message, err))
	}
	return w.Bytes()
}

func begin(service uint16) *ua.Buffer {
	w := ua.NewBuffer(nil)
	w.WriteUint8(byte(ua.NodeIDTypeFourByte))
	w.WriteUint8(0)
	w.WriteUint16(service)
	return w
}

// NewRequestHeader makes the header of a request of our own, with no token yet.
func NewRequestHeader() *ua.RequestHeader {
	return &ua.RequestHeader{AuthenticationToken: ua.NewTwoByteNodeID(0), Timestamp: time.Now()}
}

// Header makes the header of a good response to q.
func (q *Request) Header() *ua.ResponseHeader {
	return &ua.ResponseHeader{Timestamp: time.Now(), RequestHandle: q.Handle}
}

// Fault makes a ServiceFault, with the reason in it if the client asked for that.
func (q *Request) Fault(status ua.StatusCode, reason string) []byte {
	header := q.Header()
	header.ServiceResult = status
	header.ServiceDiagnostics, header.StringTable = Explanation{Reason: reason}.diagnose(q.Diagnostics)
	w := begin(id.ServiceFault_Encoding_DefaultBinary)
	w.WriteStruct(header)
	return w.Bytes()
}
