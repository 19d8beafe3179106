package wire

import (
	"github.com/gopcua/opcua/ua"

	"reeflexd/ot/opcua/nodeid"
)

// NodeID reads a NodeId in any of its six encodings (OPC 10000-6, 5.2.2.9).
func (r *Reader) NodeID() nodeid.ID { return r.nodeID(r.Byte()) }

func (r *Reader) nodeID(encoding byte) (id nodeid.ID) {
	switch ua.NodeIDType(encoding) {
	case ua.NodeIDTypeTwoByte:
		id.Number = uint32(r.Byte())
		return id
	case ua.NodeIDTypeFourByte:
		id.Namespace, id.Number = uint16(r.Byte()), uint32(r.unsigned(2))
		return id
	}
	id.Namespace = uint16(r.unsigned(2))
	switch ua.NodeIDType(encoding) {
	case ua.NodeIDTypeNumeric:
		id.Number = r.Uint32()
	case ua.NodeIDTypeString:
		id.Kind, id.Bytes = nodeid.String, r.Text()
	case ua.NodeIDTypeGUID:
		id.Kind, id.Bytes = nodeid.GUID, string(r.Take(16))
	case ua.NodeIDTypeByteString:
		id.Kind, id.Bytes = nodeid.Opaque, string(r.Bytes())
	default:
		r.malformed("a NodeId has the encoding byte 0x%02X", encoding)
	}
	if len(id.Bytes) > nodeid.MaxLength {
		r.fail(ua.StatusBadEncodingLimitsExceeded, "a NodeId is longer than %d bytes", nodeid.MaxLength)
	}
	if r.err != nil {
		return nodeid.ID{}
	}
	return id
}

// skipNodeID returns the zero ID for a string, which it neither copies nor checks:
// older devices have names that are not UTF-8.
func (r *Reader) skipNodeID() nodeid.ID {
	if encoding := r.Byte(); ua.NodeIDType(encoding) != ua.NodeIDTypeString {
		return r.nodeID(encoding)
	}
	r.Take(2)
	r.Bytes()
	return nodeid.ID{}
}

// WriteNodeID writes a NodeId.
func WriteNodeID(w *ua.Buffer, id nodeid.ID) {
	w.WriteUint8(byte(ua.NodeIDTypeNumeric) + byte(id.Kind))
	w.WriteUint16(id.Namespace)
	switch id.Kind {
	case nodeid.Numeric:
		w.WriteUint32(id.Number)
	case nodeid.GUID:
		w.Write([]byte(id.Bytes))
	default:
		w.WriteString(id.Bytes)
	}
}

func (r *Reader) expandedNodeID() (id nodeid.ID, foreign bool) {
	const hasURI, hasServer = 0x80, 0x40
	encoding := r.Byte()
	id = r.nodeID(encoding &^ (hasURI | hasServer))
	if encoding&hasURI != 0 {
		foreign = len(r.Bytes()) > 0
	}
	if encoding&hasServer != 0 {
		foreign = r.Uint32() != 0 || foreign
	}
	return id, foreign
}

// LocalizedText reads a text, and drops its locale.
func (r *Reader) LocalizedText() string {
	mask := r.mask("a LocalizedText", 0x03)
	if mask&ua.LocalizedTextLocale != 0 {
		r.Bytes()
	}
	if mask&ua.LocalizedTextText == 0 {
		return ""
	}
	return r.Text()
}

// ExtensionObject returns a structure's encoding id and its body, unread.
func (r *Reader) ExtensionObject() (nodeid.ID, []byte) {
	id := r.NodeID()
	switch encoding := r.Byte(); encoding {
	case ua.ExtensionObjectEmpty:
	case ua.ExtensionObjectBinary, ua.ExtensionObjectXML:
		return id, r.Bytes()
	default:
		r.malformed("a structure has the encoding byte 0x%02X", encoding)
	}
	return id, nil
}

// skipStructure passes over a structure that a device will read. asyncua does
// not skip a body in XML or of no length, nor node-opcua one of type 0.
func (r *Reader) skipStructure() {
	ahead := *r
	ahead.NodeID()
	encoding := ahead.Byte()
	kind, body := r.ExtensionObject()
	if encoding == ua.ExtensionObjectEmpty {
		return
	}
	r.structures++
	if r.strict && (encoding == ua.ExtensionObjectXML || body == nil || len(body) > 0 && kind.Identifier == nodeid.Identifier{}) {
		r.malformed("a structure must be binary, with a type and a length")
	}
}

func (r *Reader) skipDiagnosticInfo() {
	const indexes = ua.DiagnosticInfoSymbolicID | ua.DiagnosticInfoNamespaceURI |
		ua.DiagnosticInfoLocalizedText | ua.DiagnosticInfoLocale
	for depth := 0; r.descend(depth); depth++ {
		mask := r.mask("a DiagnosticInfo", 0x7F)
		for present := mask & indexes; present != 0; present &= present - 1 {
			r.Uint32()
		}
		if mask&ua.DiagnosticInfoAdditionalInfo != 0 {
			r.Bytes()
		}
		if mask&ua.DiagnosticInfoInnerStatusCode != 0 {
			r.Uint32()
		}
		if mask&ua.DiagnosticInfoInnerDiagnosticInfo == 0 {
			return
		}
	}
}
