package opcua

import (
	"maps"
	"testing"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"reeflexd/internal/check"
	ut "reeflexd/ot/opcua/opcuatest"
)

func TestTheDeviceIsNeverAskedForTheValuesOfItsSessionDiagnostics(t *testing.T) {
	r := newRig(t)
	c := r.logIn("tuner")
	own, none := subscribe(c), &ua.QualifiedName{}
	for node, want := range map[*ua.NodeID]string{
		ua.NewNumericNodeID(0, 3707): "i=0", ua.NewFourByteNodeID(0, 3708): "i=0", ua.NewFourByteNodeID(0, 2290): "i=0",
		ua.NewFourByteNodeID(0, 14415): "i=0", ua.NewFourByteNodeID(2, 3707): "ns=2;i=3707", ua.NewNumericNodeID(0, 2277): "i=2277",
		ua.NewStringNodeID(2, "St\xf6rung"): "ns=2;s=St\xf6rung",
	} {
		value := &ua.ReadValueID{NodeID: node, AttributeID: ua.AttributeIDValue, DataEncoding: none}
		name := &ua.ReadValueID{NodeID: node, AttributeID: ua.AttributeIDBrowseName, DataEncoding: none}
		past := &ua.HistoryReadValueID{NodeID: node, DataEncoding: none, ContinuationPoint: []byte{1}}
		item := &ua.MonitoredItemCreateRequest{ItemToMonitor: value, RequestedParameters: &ua.MonitoringParameters{Filter: limits()}}
		_ = c.Status(&ua.ReadRequest{MaxAge: 1, NodesToRead: []*ua.ReadValueID{name, value}})
		_ = c.Status(&ua.HistoryReadRequest{HistoryReadDetails: ua.NewExtensionObject(&ua.ReadRawModifiedDetails{}), NodesToRead: []*ua.HistoryReadValueID{past, past}})
		_ = c.Status(&ua.CreateMonitoredItemsRequest{SubscriptionID: own, ItemsToCreate: []*ua.MonitoredItemCreateRequest{item, item}})

		var read []*ua.ReadValueID
		for _, request := range ut.Received[*ua.ReadRequest](r.device) {
			if request.MaxAge == 1 { // not the gateway's own
				read = request.NodesToRead
			}
		}
		history, monitored := latest[*ua.HistoryReadRequest](r).NodesToRead, latest[*ua.CreateMonitoredItemsRequest](r).ItemsToCreate
		for i, got := range []*ua.NodeID{read[1].NodeID, history[1].NodeID, monitored[1].ItemToMonitor.NodeID} {
			if got.String() != want || read[0].NodeID.String() != node.String() {
				t.Errorf("request %d for %s reached the device as %s, and that for its name as %s", i, node, got, read[0].NodeID)
			}
		}
	}
}

func latest[T ua.Request](r *rig) T {
	all := ut.Received[T](r.device)
	return all[len(all)-1]
}

func TestNoBrowsePathOrQueryLeadsToASessionOfTheDevice(t *testing.T) {
	r := newRig(t)
	c := r.logIn("tuner")
	server, sessions, children := ua.NewNumericNodeID(0, id.Server), ua.NewNumericNodeID(0, 3706), ua.NewTwoByteNodeID(id.HierarchicalReferences)
	view := &ua.ViewDescription{ViewID: ua.NewTwoByteNodeID(0)}
	_ = c.Status(&ua.BrowseRequest{View: view, NodesToBrowse: []*ua.BrowseDescription{
		{NodeID: server, ReferenceTypeID: children}, {NodeID: sessions, ReferenceTypeID: children},
	}})
	if got := latest[*ua.BrowseRequest](r).NodesToBrowse; got[0].NodeClassMask != 0 || got[1].NodeClassMask != uint32(ua.NodeClassView) {
		t.Errorf("the device was asked for %+v and %+v", got[0], got[1])
	}

	path := func(start *ua.NodeID, names ...string) *ua.BrowsePath {
		p := &ua.BrowsePath{StartingNode: start, RelativePath: &ua.RelativePath{}}
		for _, name := range names {
			step := &ua.RelativePathElement{ReferenceTypeID: children, TargetName: &ua.QualifiedName{Name: name}}
			p.RelativePath.Elements = append(p.RelativePath.Elements, step)
		}
		return p
	}
	_ = c.Status(&ua.TranslateBrowsePathsToNodeIDsRequest{BrowsePaths: []*ua.BrowsePath{
		path(sessions, "any"), path(server, "ServerDiagnostics", "SessionsDiagnosticsSummary", "any"),
		path(server, "ServerDiagnostics", "SubscriptionDiagnosticsArray", "1"), path(server, "ServerStatus", "State"),
	}})
	for i, got := range latest[*ua.TranslateBrowsePathsToNodeIDsRequest](r).BrowsePaths {
		whole := got.StartingNode.IntID() != 0
		if steps := got.RelativePath.Elements; len(steps) == 3 {
			whole = steps[1].TargetName.NamespaceIndex == 0
		}
		if whole != (i == 3) {
			t.Errorf("path %d reached the device whole: %t", i, whole)
		}
	}
	r.is(c.Status(&ua.QueryFirstRequest{View: view, Filter: &ua.ContentFilter{}}), ua.StatusBadServiceUnsupported)
}

// serveTree gives the device nodes, each with its parent, and takes two nodes at most in a Browse.
func (r *rig) serveTree(parents map[string]string) {
	r.device.Intercept(func(request ua.Request) (ua.Response, bool) {
		switch q := request.(type) {
		case *ua.ReadRequest:
			response := &ua.ReadResponse{}
			for _, item := range q.NodesToRead {
				value := &ua.DataValue{EncodingMask: ua.DataValueStatusCode, Status: ua.StatusBadNodeIDUnknown}
				if parents[item.NodeID.String()] != "" {
					value = ut.DataValue(int32(2))
				}
				response.Results = append(response.Results, value)
			}
			return response, q.NodesToRead[0].NodeID.IntID() != id.Server_NamespaceArray
		case *ua.BrowseRequest:
			if len(q.NodesToBrowse) > 2 {
				return ut.Fault(ua.StatusBadTooManyOperations), true
			}
			response := &ua.BrowseResponse{}
			for _, item := range q.NodesToBrowse {
				parent := ua.NewExpandedNodeID(ua.MustParseNodeID(parents[item.NodeID.String()]), "", 0)
				response.Results = append(response.Results, &ua.BrowseResult{References: []*ua.ReferenceDescription{{
					ReferenceTypeID: item.ReferenceTypeID, NodeID: parent, TypeDefinition: parent, BrowseName: &ua.QualifiedName{}, DisplayName: &ua.LocalizedText{},
				}}})
			}
			return response, true
		}
		return nil, false
	})
}

func (r *rig) readStatuses(c *ut.Client, nodes ...*ua.NodeID) (statuses []ua.StatusCode) {
	r.Helper()
	request := &ua.ReadRequest{}
	for _, node := range nodes {
		request.NodesToRead = append(request.NodesToRead, &ua.ReadValueID{NodeID: node, AttributeID: ua.AttributeIDValue, DataEncoding: &ua.QualifiedName{}})
	}
	response, status := c.Do(request)
	r.is(status, good)
	for _, result := range response.(*ua.ReadResponse).Results {
		statuses = append(statuses, result.Status)
	}
	return statuses
}

func TestTheNodesOfASessionAreHiddenThoughTheirIdsAreGuessedAndTheirNeighboursAreNot(t *testing.T) {
	r := newRig(t)
	c, unknown := r.logIn("tuner"), ua.StatusBadNodeIDUnknown
	session, list := ua.NewGUIDNodeID(1, "72962B91-FA75-4AE6-8D28-B404DC7DAF63"), ua.NewStringNodeID(1, "Session.Subscriptions")
	subscription, counter, later := ua.NewNumericNodeID(0, 50_001), ua.NewFourByteNodeID(1, 1002), ua.NewNumericNodeID(1, 1003)
	tank, level := ua.NewStringNodeID(1, "Tank"), ua.NewFourByteNodeID(1, 1001)
	parents := map[string]string{
		session.String(): "i=3706", list.String(): session.String(), subscription.String(): list.String(), counter.String(): subscription.String(),
		tank.String(): "i=85", level.String(): tank.String(),
	}
	r.serveTree(parents)
	r.are(r.readStatuses(c, counter), unknown)
	r.are(r.readStatuses(c, session, list, level, subscription, counter, tank, later), unknown, unknown, good, unknown, unknown, good, unknown)

	parents = maps.Clone(parents)
	parents[later.String()] = session.String()
	r.serveTree(parents)
	r.are(r.readStatuses(c, later), unknown)
	item := &ua.ReadValueID{NodeID: later, AttributeID: ua.AttributeIDValue, DataEncoding: &ua.QualifiedName{}}
	_ = c.Status(&ua.CreateMonitoredItemsRequest{SubscriptionID: subscribe(c), ItemsToCreate: []*ua.MonitoredItemCreateRequest{
		{ItemToMonitor: item, RequestedParameters: &ua.MonitoringParameters{Filter: limits()}},
	}})
	check.Equal(t, "the item", latest[*ua.CreateMonitoredItemsRequest](r).ItemsToCreate[0].ItemToMonitor.NodeID.String(), "ns=65535;i=1003")

	browses := len(ut.Received[*ua.BrowseRequest](r.device))
	r.are(r.readStatuses(c, level, tank, ut.Node("Temp")), good, good, unknown)
	check.Equal(t, "the lookups of known nodes", len(ut.Received[*ua.BrowseRequest](r.device)), browses)
}

func TestADeviceThatCannotBeBrowsedIsReadAllTheSame(t *testing.T) {
	r := newRig(t, func(r *rig, _ *Device) { r.device.SetNamespaces(ut.Namespace) })
	r.device.Set("Temp", 1.0)
	r.are(r.readStatuses(r.logIn("tuner"), ua.NewStringNodeID(1, "Temp")), good)
}

func TestNoSessionIsFoundByBrowsingBackFromItsType(t *testing.T) {
	r := newRig(t)
	c, instances := r.logIn("tuner"), uint32(ua.NodeClassObject|ua.NodeClassVariable)
	for _, asked := range []struct {
		node          uint32
		direction     ua.BrowseDirection
		classes, want uint32
	}{
		{id.SessionDiagnosticsObjectType, ua.BrowseDirectionInverse, 0, 0xFF &^ instances},
		{id.SubscriptionDiagnosticsType, ua.BrowseDirectionBoth, instances, uint32(ua.NodeClassView)},
		{id.SessionDiagnosticsObjectType, ua.BrowseDirectionForward, 0, 0},
		{id.FolderType, ua.BrowseDirectionInverse, 0, 0},
	} {
		_ = c.Status(&ua.BrowseRequest{View: &ua.ViewDescription{ViewID: ua.NewTwoByteNodeID(0)}, NodesToBrowse: []*ua.BrowseDescription{
			{NodeID: ua.NewNumericNodeID(0, asked.node), BrowseDirection: asked.direction, ReferenceTypeID: ua.NewTwoByteNodeID(0), NodeClassMask: asked.classes},
		}})
		check.Equal(t, "the classes for "+id.Name(asked.node), latest[*ua.BrowseRequest](r).NodesToBrowse[0].NodeClassMask, asked.want)
	}
}
