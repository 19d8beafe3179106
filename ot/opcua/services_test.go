package opcua

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"reeflexd/ot"
	ut "reeflexd/ot/opcua/opcuatest"
)

func TestRegisteringANodeGivesNoAlias(t *testing.T) {
	r := newRig(t)
	c := r.logIn("tuner")
	response, _ := c.Do(&ua.RegisterNodesRequest{NodesToRegister: []*ua.NodeID{ut.Node("Temp"), ut.Node("St\xf6rung")}})
	registered := response.(*ua.RegisterNodesResponse).RegisteredNodeIDs
	c.Write(&ua.WriteValue{NodeID: registered[0], AttributeID: ua.AttributeIDValue, Value: ut.DataValue(true)})
	r.saw("node " + line3 + "s=Temp = bool 1")
	r.is(c.Status(&ua.UnregisterNodesRequest{NodesToUnregister: registered}), good)
	r.is(c.Status(&ua.UnregisterNodesRequest{}), ua.StatusBadNothingToDo)
	if len(ut.Received[*ua.RegisterNodesRequest](r.device)) > 0 {
		t.Fatal("the device was asked for an alias")
	}
}

func subscribe(c *ut.Client) uint32 {
	response, _ := c.Do(&ua.CreateSubscriptionRequest{})
	return response.(*ua.CreateSubscriptionResponse).SubscriptionID
}

func TestOneClientCannotTouchAnothersSubscription(t *testing.T) {
	r := newRig(t)
	theirs, c := subscribe(r.logIn("scada")), r.logIn("tuner")
	own := subscribe(c)
	for _, request := range []ua.Request{
		&ua.ModifySubscriptionRequest{SubscriptionID: theirs}, &ua.RepublishRequest{SubscriptionID: theirs},
		&ua.CreateMonitoredItemsRequest{SubscriptionID: theirs}, &ua.ModifyMonitoredItemsRequest{SubscriptionID: theirs},
		&ua.DeleteMonitoredItemsRequest{SubscriptionID: theirs}, &ua.SetMonitoringModeRequest{SubscriptionID: theirs},
		&ua.SetTriggeringRequest{SubscriptionID: theirs},
	} {
		r.is(c.Status(request), ua.StatusBadSubscriptionIDInvalid)
	}
	for _, method := range subscriptionMethods {
		r.is(c.Call(ua.NewNumericNodeID(0, id.Server), ua.NewNumericNodeID(0, method), theirs), ua.StatusBadSubscriptionIDInvalid)
	}
	c.Post(c.Encode(&ua.PublishRequest{SubscriptionAcknowledgements: []*ua.SubscriptionAcknowledgement{{SubscriptionID: theirs}, {SubscriptionID: own}}}))
	_, _ = c.Do(&ua.SetPublishingModeRequest{SubscriptionIDs: []uint32{theirs, own}})
	_, _ = c.Do(&ua.DeleteSubscriptionsRequest{SubscriptionIDs: []uint32{theirs, own}})
	acknowledged := ut.Received[*ua.PublishRequest](r.device)[0].SubscriptionAcknowledgements
	for _, got := range [][]uint32{
		{acknowledged[0].SubscriptionID, acknowledged[1].SubscriptionID},
		ut.Received[*ua.SetPublishingModeRequest](r.device)[0].SubscriptionIDs,
		ut.Received[*ua.DeleteSubscriptionsRequest](r.device)[0].SubscriptionIDs,
	} {
		if !slices.Equal(got, []uint32{0, own}) {
			t.Fatalf("the device was given the subscriptions %v", got)
		}
	}
}

func TestASubscriptionIsItsSessionsUntilTheDeviceHasDeletedIt(t *testing.T) {
	r := newRig(t)
	c := r.logIn("tuner")
	own := subscribe(c)
	deletion, use := &ua.DeleteSubscriptionsRequest{SubscriptionIDs: []uint32{own}}, &ua.RepublishRequest{SubscriptionID: own}
	r.is(c.Status(deletion), ua.StatusBadNotImplemented)
	r.is(c.Status(use), ua.StatusBadNotImplemented)
	r.device.Intercept(func(request ua.Request) (ua.Response, bool) {
		_, deleting := request.(*ua.DeleteSubscriptionsRequest)
		return &ua.DeleteSubscriptionsResponse{Results: []ua.StatusCode{good}}, deleting
	})
	r.is(c.Status(deletion), good)
	r.is(c.Status(use), ua.StatusBadSubscriptionIDInvalid)
}

func TestASessionsSubscriptionsAreBounded(t *testing.T) {
	r := newRig(t)
	c := r.logIn("tuner")
	for range maxSubscriptions {
		subscribe(c)
	}
	r.is(c.Status(&ua.CreateSubscriptionRequest{}), ua.StatusBadTooManySubscriptions)
	r.is(r.logIn("tuner").Status(&ua.CreateSubscriptionRequest{}), good)
}

func TestServicesOnTheListPassBothWaysAsTheyCame(t *testing.T) {
	r := newRig(t)
	c := r.logIn("tuner")
	own, view := subscribe(c), &ua.ViewDescription{ViewID: ut.Node("View")}
	events := &ua.MonitoredItemCreateRequest{
		ItemToMonitor:       ut.Read("Alarms").NodesToRead[0],
		RequestedParameters: &ua.MonitoringParameters{Filter: ua.NewExtensionObject(&ua.EventFilter{WhereClause: &ua.ContentFilter{}})},
	}
	for _, request := range []ua.Request{
		&ua.BrowseRequest{View: view}, &ua.BrowseNextRequest{}, &ua.TranslateBrowsePathsToNodeIDsRequest{}, &ua.CancelRequest{},
		&ua.HistoryReadRequest{HistoryReadDetails: ua.NewExtensionObject(&ua.ReadRawModifiedDetails{NumValuesPerNode: 7})},
		&ua.CreateMonitoredItemsRequest{SubscriptionID: own, ItemsToCreate: []*ua.MonitoredItemCreateRequest{events}},
	} {
		r.is(c.Status(request), ua.StatusBadNotImplemented)
		all := ut.Received[ua.Request](r.device)
		got := all[slices.IndexFunc(all, func(q ua.Request) bool { return reflect.TypeOf(q) == reflect.TypeOf(request) })]
		if request.SetHeader(got.Header()); !bytes.Equal(c.Encode(got), c.Encode(request)) {
			t.Errorf("%T reached the device as %+v", request, got)
		}
	}
}

func TestServicesOffTheListAreRefusedAndRecorded(t *testing.T) {
	r := newRig(t)
	c := r.logIn("tuner")
	for name, request := range map[string]ua.Request{
		"AddNodes": &ua.AddNodesRequest{}, "DeleteNodes": &ua.DeleteNodesRequest{},
		"AddReferences": &ua.AddReferencesRequest{}, "DeleteReferences": &ua.DeleteReferencesRequest{},
		"HistoryUpdate": &ua.HistoryUpdateRequest{}, "TransferSubscriptions": &ua.TransferSubscriptionsRequest{},
	} {
		r.is(c.Status(request), ua.StatusBadServiceUnsupported)
		if refusal := r.recorded(ot.NotLetThrough, name); refusal.Client.Name != "tuner" || len(refusal.Raw) == 0 {
			t.Fatalf("recorded %+v", refusal)
		}
	}
	// The id of a Read, in a namespace that is not the standard's.
	vendor := c.Encode(ut.Read("Temp"))
	vendor[1] = 2
	c.Post(vendor)
	_, status := c.Next()
	r.is(status, ua.StatusBadServiceUnsupported)
}
