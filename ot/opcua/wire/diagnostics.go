package wire

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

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

// HidePrivate changes, in place, each item of a request that asks for the value
// or the children of a private node, so that the device finds nothing for just
// that item. The Reader stands at the first parameter, or after the subscription id.
func (q *Request) HidePrivate() error {
	var item func()
	switch q.Service {
	case id.ReadRequest_Encoding_DefaultBinary:
		q.Take(8 + 4) // maxAge, timestampsToReturn
		item = q.hideValue
	case id.HistoryReadRequest_Encoding_DefaultBinary:
		q.skipStructure()
		q.Take(4 + 1) // timestampsToReturn, releaseContinuationPoints
		item = q.hideHistory
	case id.CreateMonitoredItemsRequest_Encoding_DefaultBinary:
		q.Take(4) // timestampsToReturn
		item = q.hideMonitored
	case id.BrowseRequest_Encoding_DefaultBinary:
		q.privateNumber() // the view
		q.Take(8 + 4 + 4) // its timestamp and version, requestedMaxReferencesPerNode
		item = q.hideChildren
	case id.TranslateBrowsePathsToNodeIDsRequest_Encoding_DefaultBinary:
		item = q.hidePath
	default:
		return nil
	}
	for n := q.Count(6); n > 0 && q.err == nil; n-- {
		item()
	}
	return q.err
}

// privateNumber passes over a NodeId. If the node is private it returns the
// bytes of its number, and clearing them makes it the null node.
func (r *Reader) privateNumber() []byte {
	start := r.rest
	if slices.ContainsFunc(private, r.skipNodeID().Is) {
		return r.since(start)[1:]
	}
	return nil
}

// hideValue leaves the other attributes, so that a client can still walk the whole tree.
func (r *Reader) hideValue() {
	if number := r.privateNumber(); r.Uint32() == nodeid.Value {
		clear(number)
	}
	r.Bytes() // indexRange
	r.skip(ua.TypeIDQualifiedName)
}

func (r *Reader) hideHistory() {
	clear(r.privateNumber())
	r.Bytes() // indexRange
	r.skip(ua.TypeIDQualifiedName)
	r.Bytes() // continuationPoint
}

func (r *Reader) hideMonitored() {
	r.hideValue()
	r.Take(4 + 4 + 8) // monitoringMode, clientHandle, samplingInterval
	r.skipStructure() // filter
	r.Take(4 + 1)     // queueSize, discardOldest
}

// hideChildren asks only for views, of which there are none, so that the answer is good and empty.
func (r *Reader) hideChildren() {
	hidden := r.privateNumber() != nil
	r.Take(4)         // browseDirection
	r.privateNumber() // referenceTypeId
	r.Take(1)         // includeSubtypes
	if classes := r.Take(4); hidden && classes != nil {
		binary.LittleEndian.PutUint32(classes, uint32(ua.NodeClassView))
	}
	r.Take(4) // resultMask
}

// hidePath moves a private name to a namespace in which it matches nothing.
func (r *Reader) hidePath() {
	clear(r.privateNumber())
	for n := r.Count(10); n > 0 && r.err == nil; n-- {
		r.privateNumber() // referenceTypeId
		r.Take(2)         // isInverse, includeSubtypes
		namespace, name := r.Take(2), r.Bytes()
		if slices.Contains(privateNames, string(name)) && binary.LittleEndian.Uint16(namespace) == 0 {
			binary.LittleEndian.PutUint16(namespace, math.MaxUint16)
		}
	}
}
