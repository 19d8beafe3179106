package opcua

import (
	"fmt"
	"testing"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"reeflexd/internal/check"
	ut "reeflexd/ot/opcua/opcuatest"
)

func TestAuditEventsReachNoClientAndAlarmsArriveAsAskedFor(t *testing.T) {
	s, vendors := newSubscriber(t, 1), ut.Node("LoginEventType")
	// The device answers with the fields that a filter names.
	var filter *ua.EventFilter
	events := func() (list []*ua.EventFieldList) {
		for i, eventType := range []*ua.NodeID{ua.NewNumericNodeID(0, id.AuditActivateSessionEventType), ua.NewNumericNodeID(0, id.AlarmConditionType), vendors, ut.Node("DoorEventType")} {
			fields := map[string]any{"EventType": eventType, "Message": ua.NewLocalizedText(fmt.Sprint("caf\xe9 ", i)), "ClientUserId": "gateway"}
			event := &ua.EventFieldList{ClientHandle: 7}
			for _, clause := range filter.SelectClauses {
				event.EventFields = append(event.EventFields, ua.MustVariant(fields[clause.BrowsePath[0].Name]))
			}
			list = append(list, event)
		}
		return list
	}
	message := func() *ua.NotificationMessage {
		m := ut.Notification(1)
		m.NotificationData = append([]*ua.ExtensionObject{ua.NewExtensionObject(&ua.EventNotificationList{Events: events()})}, m.NotificationData...)
		return m
	}
	result := func() *ua.ExtensionObject {
		statuses := make([]ua.StatusCode, len(filter.SelectClauses))
		statuses[len(statuses)-1] = ua.StatusBadNodeIDUnknown
		return ua.NewExtensionObject(&ua.EventFilterResult{SelectClauseResults: statuses, WhereClauseResult: &ua.ContentFilterResult{}})
	}
	s.device.Intercept(func(request ua.Request) (ua.Response, bool) {
		header := &ua.ResponseHeader{}
		switch q := request.(type) {
		case *ua.BrowseRequest:
			found := &ua.BrowseResult{}
			if q.NodesToBrowse[0].NodeID.IntID() == id.AuditEventType {
				found.References = []*ua.ReferenceDescription{{
					ReferenceTypeID: ua.NewTwoByteNodeID(0), NodeID: &ua.ExpandedNodeID{NodeID: vendors}, BrowseName: &ua.QualifiedName{},
					DisplayName: &ua.LocalizedText{}, TypeDefinition: ua.NewTwoByteExpandedNodeID(0),
				}}
			}
			return &ua.BrowseResponse{ResponseHeader: header, Results: []*ua.BrowseResult{found}}, true
		case *ua.CreateMonitoredItemsRequest:
			filter = q.ItemsToCreate[1].RequestedParameters.Filter.Value.(*ua.EventFilter)
			return &ua.CreateMonitoredItemsResponse{ResponseHeader: header, Results: []*ua.MonitoredItemCreateResult{{FilterResult: result()}, {FilterResult: result()}}}, true
		case *ua.ModifyMonitoredItemsRequest:
			filter = q.ItemsToModify[0].RequestedParameters.Filter.Value.(*ua.EventFilter)
			return &ua.ModifyMonitoredItemsResponse{ResponseHeader: header, Results: []*ua.MonitoredItemModifyResult{{FilterResult: result()}}}, true
		case *ua.RepublishRequest:
			return &ua.RepublishResponse{ResponseHeader: header, NotificationMessage: message()}, true
		case *ua.HistoryReadRequest:
			history := &ua.HistoryEvent{}
			filter = q.HistoryReadDetails.Value.(*ua.ReadEventDetails).Filter
			for _, event := range events() {
				history.Events = append(history.Events, &ua.HistoryEventFieldList{EventFields: event.EventFields})
			}
			return &ua.HistoryReadResponse{ResponseHeader: header, Results: []*ua.HistoryReadResult{{HistoryData: ua.NewExtensionObject(history)}}}, true
		}
		return nil, false
	})

	asked := &ua.EventFilter{WhereClause: &ua.ContentFilter{}}
	for _, name := range []string{"Message", "ClientUserId"} {
		asked.SelectClauses = append(asked.SelectClauses, &ua.SimpleAttributeOperand{
			TypeDefinitionID: ua.NewNumericNodeID(0, id.BaseEventType), BrowsePath: []*ua.QualifiedName{{Name: name}}, AttributeID: ua.AttributeIDValue,
		})
	}
	do := func(request ua.Request) ua.Response {
		t.Helper()
		response, status := s.c.Do(request)
		s.is(status, ua.StatusOK)
		return response
	}
	parameters := &ua.MonitoringParameters{Filter: ua.NewExtensionObject(asked)}
	item := &ua.MonitoredItemCreateRequest{ItemToMonitor: ut.Read("Alarms").NodesToRead[0], RequestedParameters: parameters}
	created := do(&ua.CreateMonitoredItemsRequest{SubscriptionID: s.id, ItemsToCreate: []*ua.MonitoredItemCreateRequest{item, item}}).(*ua.CreateMonitoredItemsResponse)
	modified := do(&ua.ModifyMonitoredItemsRequest{SubscriptionID: s.id, ItemsToModify: []*ua.MonitoredItemModifyRequest{{RequestedParameters: parameters}}}).(*ua.ModifyMonitoredItemsResponse)
	for _, got := range []*ua.ExtensionObject{created.Results[0].FilterResult, created.Results[1].FilterResult, modified.Results[0].FilterResult} {
		check.Equal(t, "the results of the clauses", fmt.Sprint(got.Value.(*ua.EventFilterResult).SelectClauseResults), fmt.Sprint([]ua.StatusCode{ua.StatusOK, ua.StatusBadNodeIDUnknown}))
	}

	const want = "2 caf\xe9 1 gateway;2 caf\xe9 3 gateway;"
	spell := func(fields []*ua.Variant) string {
		return fmt.Sprint(len(fields), " ", fields[0].String(), " ", fields[1].String(), ";")
	}
	s.device.Publish(t, &ua.PublishResponse{SubscriptionID: s.id, NotificationMessage: message()})
	published, _ := s.c.Next()
	republished := do(&ua.RepublishRequest{SubscriptionID: s.id, RetransmitSequenceNumber: 1}).(*ua.RepublishResponse)
	for _, m := range []*ua.NotificationMessage{published.(*ua.PublishResponse).NotificationMessage, republished.NotificationMessage} {
		got := ""
		for _, event := range m.NotificationData[0].Value.(*ua.EventNotificationList).Events {
			check.Equal(t, "the handle", event.ClientHandle, 7)
			got += spell(event.EventFields)
		}
		check.Equal(t, "the events", got, want)
		check.Equal(t, "the changes beside them", len(m.NotificationData[1].Value.(*ua.DataChangeNotification).MonitoredItems), 1)
	}

	nodes, got := []*ua.HistoryReadValueID{{NodeID: ut.Node("Alarms"), DataEncoding: &ua.QualifiedName{}}}, ""
	history := do(&ua.HistoryReadRequest{HistoryReadDetails: ua.NewExtensionObject(&ua.ReadEventDetails{Filter: asked}), NodesToRead: nodes}).(*ua.HistoryReadResponse)
	for _, event := range history.Results[0].HistoryData.Value.(*ua.HistoryEvent).Events {
		got += spell(event.EventFields)
	}
	check.Equal(t, "the events of the past", got, want)
	s.is(s.c.Status(&ua.HistoryReadRequest{HistoryReadDetails: ua.NewExtensionObject(asked), NodesToRead: nodes}), ua.StatusBadHistoryOperationUnsupported)
}
