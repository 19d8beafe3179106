package wire

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"reeflexd/ot/opcua/nodeid"
)

// Audit events tell of the gateway's login, the device's URL and other clients' requests, in fields that alarms have too.
// So each event filter is made to select the event's type first. That field is taken out of each event again, and an audit event is dropped.
// A where clause would be simpler, but many servers have too few of its operators.

// typeClause is a SimpleAttributeOperand for the EventType of any event.
var typeClause = func() []byte {
	w := ua.NewBuffer(nil)
	w.WriteStruct(&ua.SimpleAttributeOperand{
		TypeDefinitionID: ua.NewNumericNodeID(0, id.BaseEventType), BrowsePath: []*ua.QualifiedName{{Name: "EventType"}}, AttributeID: ua.AttributeIDValue,
	})
	return w.Bytes()
}()

// An eventFilter has the places, from the end of a request, of its structure's length and of the number of its select clauses.
type eventFilter struct{ length, clauses int }

// noteEventFilter passes over a structure that may have an event filter.
func (r *hider) noteEventFilter() {
	const beforeFilter = 4 + 8 + 8 // numValuesPerNode, startTime, endTime
	ahead := r.Reader
	if r.skipStructure(); r.err != nil {
		return
	}
	kind, body := ahead.ExtensionObject()
	filter := body
	if kind.Is(id.ReadEventDetails_Encoding_DefaultBinary) && len(body) > beforeFilter {
		filter = body[beforeFilter:]
	} else if !kind.Is(id.EventFilter_Encoding_DefaultBinary) {
		return
	}
	if (&Reader{rest: filter}).Count(1) > 0 {
		r.filters = append(r.filters, eventFilter{len(r.rest) + len(body) + 4, len(r.rest) + len(filter)})
	}
}

// checkHistoryDetails refuses the details that newer editions have added, which may have an event filter at some other place.
func (r *hider) checkHistoryDetails() {
	known := []uint32{
		0, id.ReadEventDetails_Encoding_DefaultBinary, id.ReadRawModifiedDetails_Encoding_DefaultBinary, id.ReadProcessedDetails_Encoding_DefaultBinary,
		id.ReadAtTimeDetails_Encoding_DefaultBinary, id.ReadAnnotationDataDetails_Encoding_DefaultBinary,
	}
	if ahead := r.Reader; !slices.ContainsFunc(known, ahead.NodeID().Is) {
		r.fail(ua.StatusBadHistoryOperationUnsupported, "this kind of HistoryRead is not let through")
	}
}

// FiltersEvents reports whether HidePrivate has found an event filter.
func (q *Request) FiltersEvents() bool { return len(q.filters) > 0 }

// SelectEventTypes adds the event's type to each filter that HidePrivate has found. The request can then only be sent.
func (q *Request) SelectEventTypes() {
	if !q.FiltersEvents() {
		return
	}
	c := editor{from: q.parameters}
	for _, f := range q.filters {
		c.add(f.length, len(typeClause))
		c.add(f.clauses, 1)
		c.out = append(c.out, typeClause...)
	}
	q.parameters, q.filters = c.end(), nil
}

// An editor copies a message with some changes, in their order. Places count from the end, as the rest of a Reader does.
type editor struct{ from, out []byte }

// cut copies all up to a place, and leaves out what lies between that and another.
func (c *editor) cut(at, upTo int) {
	c.out = append(c.out, c.from[:len(c.from)-at]...)
	c.from = c.from[len(c.from)-upTo:]
}

// add changes the length or count at a place.
func (c *editor) add(at, n int) {
	was := binary.LittleEndian.Uint32(c.from[len(c.from)-at:])
	c.cut(at, at-4)
	c.out = binary.LittleEndian.AppendUint32(c.out, was+uint32(n))
}

func (c *editor) end() []byte {
	if c.out == nil {
		return c.from
	}
	return append(c.out, c.from...)
}

// IsStandardAuditEvent reports whether a type of event is one of the standard's audit events.
func IsStandardAuditEvent(eventType nodeid.ID) bool {
	return IsStandard(eventType) && strings.Contains(id.Name(eventType.Number), "Audit")
}

// SubtypesRequest asks for the direct subtypes of each type.
func SubtypesRequest(types []nodeid.ID) []byte {
	return browseRequest(types, ua.BrowseDirectionForward, id.HasSubtype)
}

// HideAuditEvents undoes SelectEventTypes in the answers that show it, and drops each event whose type is audit.
// It fails for events that cannot be read.
func (p *Response) HideAuditEvents(audit func(eventType nodeid.ID) bool) error {
	r := p.Reader
	c := editor{from: p.Raw}
	structure := func() {
		kind, body := r.ExtensionObject()
		inner := Reader{rest: body}
		edit := editor{from: body}
		switch {
		case len(body) == 0:
			return
		case kind.Is(id.EventFilterResult_Encoding_DefaultBinary):
			inner.dropFirst(&edit, func() { inner.Take(4) }) // a status
			inner.dropFirst(&edit, inner.skipDiagnosticInfo)
		case kind.Is(id.EventNotificationList_Encoding_DefaultBinary):
			edit = editor{from: inner.publicEvents(4, audit)} // each has a clientHandle
		case kind.Is(id.HistoryEvent_Encoding_DefaultBinary):
			edit = editor{from: inner.publicEvents(0, audit)}
		default:
			return
		}
		if inner.err != nil {
			r.malformed("the device's events cannot be read: %v", inner.err)
			return
		}
		edited := edit.end()
		c.add(len(r.rest)+len(body)+4, len(edited)-len(body))
		c.cut(len(r.rest)+len(body), len(r.rest))
		c.out = append(c.out, edited...)
	}
	before := func() {}
	switch p.Service {
	case id.PublishResponse_Encoding_DefaultBinary:
		r.Uint32()                       // subscriptionId
		r.Take(4*r.Count(4) + 1 + 4 + 8) // availableSequenceNumbers, moreNotifications, sequenceNumber, publishTime
	case id.RepublishResponse_Encoding_DefaultBinary:
		r.Take(4 + 8)
	case id.CreateMonitoredItemsResponse_Encoding_DefaultBinary:
		before = func() { r.Take(4 + 4 + 8 + 4) } // status, monitoredItemId, samplingInterval, queueSize
	case id.ModifyMonitoredItemsResponse_Encoding_DefaultBinary:
		before = func() { r.Take(4 + 8 + 4) }
	case id.HistoryReadResponse_Encoding_DefaultBinary:
		before = func() { r.Take(4); r.Bytes() } // status, continuationPoint
	default:
		return nil
	}
	if !IsGood(p.Result) {
		return nil
	}
	for n := r.Count(3); n > 0 && r.err == nil; n-- {
		before()
		structure()
	}
	if header := len(p.Raw) - len(p.rest); r.err == nil {
		p.Raw = c.end()
		p.rest = p.Raw[header:]
	}
	return r.err
}

// dropFirst reads an array, and leaves out its first element.
func (r *Reader) dropFirst(c *editor, skip func()) {
	at, n := len(r.rest), r.Count(1)
	for i := 0; i < n && r.err == nil; i++ {
		if skip(); i == 0 && r.err == nil {
			c.add(at, -1)
			c.cut(at-4, len(r.rest))
		}
	}
}

// publicEvents reads a list of events, and encodes it anew.
func (r *Reader) publicEvents(beforeFields int, audit func(nodeid.ID) bool) []byte {
	out, kept := make([]byte, 4, len(r.rest)+4), uint32(0)
	for n := int32(r.Uint32()); n > 0 && r.err == nil; n-- {
		r.elements = 0
		head, count, hidden := r.Take(beforeFields), r.Count(1), false
		if count > 0 {
			ahead := *r
			hidden = ua.TypeID(ahead.Byte()) == ua.TypeIDNodeID && audit(ahead.NodeID())
			r.skipField()
			count--
		}
		fields := r.rest
		for range count {
			r.skipField()
		}
		if !hidden && r.err == nil {
			out, kept = append(binary.LittleEndian.AppendUint32(append(out, head...), uint32(count)), r.since(fields)...), kept+1
		}
	}
	binary.LittleEndian.PutUint32(out, kept)
	return out
}

// skipField passes over a Variant. It does not check texts, so that an older device's alarm that is not UTF-8 still arrives.
func (r *Reader) skipField() {
	ahead := *r
	switch ua.TypeID(ahead.Byte()) {
	case ua.TypeIDNodeID:
		r.Byte()
		r.skipNodeID()
	case ua.TypeIDLocalizedText:
		r.Byte()
		r.skipLocalizedText()
	default:
		r.Variant()
	}
}
