package wire

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"reeflexd/ot"
	"reeflexd/ot/opcua/nodeid"
)

// private are the standard's nodes that tell of a device's sessions, subscriptions
// and endpoints (OPC 10000-5, 6.3). The device cannot keep them from some clients,
// since all are one user to it.
var private = []uint32{
	id.Server_ServerDiagnostics_SessionsDiagnosticsSummary,
	id.Server_ServerDiagnostics_SessionsDiagnosticsSummary_SessionDiagnosticsArray,
	id.Server_ServerDiagnostics_SessionsDiagnosticsSummary_SessionSecurityDiagnosticsArray,
	id.Server_ServerDiagnostics_SubscriptionDiagnosticsArray,
	id.Server_ServerRedundancy_ServerNetworkGroups,
}

// privateNames are the browse names by which a path enters them.
var privateNames = []string{"SessionsDiagnosticsSummary", "SubscriptionDiagnosticsArray"}

// privateTypes have the nodes of each session and subscription as their instances.
var privateTypes = []uint32{
	id.SessionDiagnosticsObjectType, id.SessionDiagnosticsVariableType, id.SessionSecurityDiagnosticsType,
	id.SubscriptionDiagnosticsArrayType, id.SubscriptionDiagnosticsType,
}

// IsPrivate reports whether a node is one of the private ones.
func IsPrivate(node nodeid.ID) bool { return slices.ContainsFunc(private, node.Is) }

// IsStandard reports whether the standard gave a node its id. open62541 numbers its own in namespace 0 from 50,000.
func IsStandard(node nodeid.ID) bool { return node.Is(node.Number) && node.Number < 50_000 }

// hider goes through a request's items.
type hider struct {
	Reader
	suspect func(namespace uint16) bool
	hides   func(nodeid.ID) bool
	filters []eventFilter
}

// HidePrivate changes, in place, each item of a request that asks for the value
// or the children of a private node, so that the device finds nothing for just
// that item. So it does for the device's own nodes in suspect namespaces, if hides says so.
// The Reader stands at the first parameter, or after the subscription id, and stays there.
func (q *Request) HidePrivate(suspect func(namespace uint16) bool, hides func(nodeid.ID) bool) error {
	r := &hider{Reader: q.Reader, suspect: suspect, hides: hides}
	var item func()
	switch q.Service {
	case id.ReadRequest_Encoding_DefaultBinary:
		r.Take(8 + 4) // maxAge, timestampsToReturn
		item = r.hideValue
	case id.HistoryReadRequest_Encoding_DefaultBinary:
		r.checkHistoryDetails()
		r.noteEventFilter()
		r.Take(4 + 1) // timestampsToReturn, releaseContinuationPoints
		item = r.hideHistory
	case id.CreateMonitoredItemsRequest_Encoding_DefaultBinary:
		r.Take(4) // timestampsToReturn
		item = r.hideMonitored
	case id.ModifyMonitoredItemsRequest_Encoding_DefaultBinary:
		r.Take(4) // timestampsToReturn
		item = r.hideParameters
	case id.BrowseRequest_Encoding_DefaultBinary:
		r.skipNodeID()    // the view
		r.Take(8 + 4 + 4) // its timestamp and version, requestedMaxReferencesPerNode
		item = r.hideChildren
	case id.TranslateBrowsePathsToNodeIDsRequest_Encoding_DefaultBinary:
		item = r.hidePath
	default:
		return nil
	}
	for n := r.Count(6); n > 0 && r.err == nil; n-- {
		item()
	}
	q.filters = r.filters
	return r.err
}

// subject passes over the node that an item is about. If that is private it returns the bytes of its number, and
// clearing them makes it the null node. One that is hidden becomes that at once, or moves to a namespace that no device has.
func (r *hider) subject() []byte {
	start := r.rest
	node := r.skipNodeID()
	encoded := r.since(start)
	if r.err != nil {
		return nil
	}
	const beforeString = 1 + 2 + 4
	switch encoding := ua.NodeIDType(encoded[0]); {
	case IsPrivate(node):
		return encoded[1:]
	case encoding == ua.NodeIDTypeString:
		if node.Namespace = binary.LittleEndian.Uint16(encoded[1:]); !r.suspect(node.Namespace) {
			return nil
		}
		node.Kind, node.Bytes = nodeid.String, string(encoded[beforeString:])
	}
	switch {
	case IsStandard(node) || !r.suspect(node.Namespace) || !r.hides(node):
	case ua.NodeIDType(encoded[0]) == ua.NodeIDTypeFourByte:
		clear(encoded[1:])
	default:
		binary.LittleEndian.PutUint16(encoded[1:], math.MaxUint16)
	}
	return nil
}

// hideValue leaves the other attributes, so that a client can still walk the whole tree.
func (r *hider) hideValue() {
	if number := r.subject(); r.Uint32() == nodeid.Value {
		clear(number)
	}
	r.Bytes() // indexRange
	r.skip(ua.TypeIDQualifiedName)
}

func (r *hider) hideHistory() {
	clear(r.subject())
	r.Bytes() // indexRange
	r.skip(ua.TypeIDQualifiedName)
	r.Bytes() // continuationPoint
}

func (r *hider) hideMonitored() {
	r.hideValue()
	r.hideParameters()
}

func (r *hider) hideParameters() {
	r.Take(4 + 4 + 8) // monitoringMode or monitoredItemId, clientHandle, samplingInterval
	r.noteEventFilter()
	r.Take(4 + 1) // queueSize, discardOldest
}

// hideChildren asks only for views, of which there are none, so that the answer is good and empty.
// Of a private type it leaves out the instances.
func (r *hider) hideChildren() {
	const allClasses, instances = 0xFF, uint32(ua.NodeClassObject | ua.NodeClassVariable)
	ahead := r.Reader
	hidden := r.subject() != nil
	backFromType := r.Uint32() != uint32(ua.BrowseDirectionForward) && slices.ContainsFunc(privateTypes, ahead.skipNodeID().Is)
	r.skipNodeID() // referenceTypeId
	r.Take(1)      // includeSubtypes
	switch classes := r.Take(4); {
	case classes == nil:
	case hidden:
		binary.LittleEndian.PutUint32(classes, uint32(ua.NodeClassView))
	case backFromType:
		asked := cmp.Or(binary.LittleEndian.Uint32(classes)&allClasses, allClasses)
		binary.LittleEndian.PutUint32(classes, cmp.Or(asked&^instances, uint32(ua.NodeClassView)))
	}
	r.Take(4) // resultMask
}

// hidePath moves a private name to a namespace in which it matches nothing.
func (r *hider) hidePath() {
	clear(r.subject())
	for n := r.Count(10); n > 0 && r.err == nil; n-- {
		r.skipNodeID() // referenceTypeId
		r.Take(2)      // isInverse, includeSubtypes
		namespace, name := r.Take(2), r.Bytes()
		if slices.Contains(privateNames, string(name)) && binary.LittleEndian.Uint16(namespace) == 0 {
			binary.LittleEndian.PutUint16(namespace, math.MaxUint16)
		}
	}
}

// ExistenceRequest reads an attribute that every node has.
func ExistenceRequest(nodes []nodeid.ID) []byte {
	targets := make([]Target, len(nodes))
	for i, node := range nodes {
		targets[i].Node, targets[i].Attribute = node, uint32(ua.AttributeIDNodeClass)
	}
	return ReadRequest(targets)
}

// Missing reads which of the n nodes of a Read the device does not have.
func (p *Response) Missing(n int) ([]bool, error) {
	return readResults(p, n, func(_ ot.Value, status ua.StatusCode) bool { return status == ua.StatusBadNodeIDUnknown })
}

// ParentsRequest asks for the nodes that each node is a child of.
func ParentsRequest(nodes []nodeid.ID) []byte {
	return browseRequest(nodes, ua.BrowseDirectionInverse, id.HierarchicalReferences)
}
