package opcua

import (
	"strconv"
	"strings"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"reeflexd/ot/opcua/wire"
)

// maxOutstanding is how many of a session's requests may wait at the device.
const maxOutstanding = 1024

var errTooManyOutstanding = wire.Errorf(ua.StatusBadTooManyOperations, "%d requests of the session are waiting for the device", maxOutstanding)

// serve is the allow-list: a service that is not named here does not pass.
func (s *session) serve(x *exchange) error {
	var err error
	switch x.Service {
	case id.WriteRequest_Encoding_DefaultBinary, id.CallRequest_Encoding_DefaultBinary:
		return s.change(x)

	// The device's aliases would be second names for its nodes, so it is never asked for any.
	case id.RegisterNodesRequest_Encoding_DefaultBinary, id.UnregisterNodesRequest_Encoding_DefaultBinary:
		answer, err := x.AnswerRegistration()
		if err == nil {
			x.reply(answer)
		}
		return err

	case id.ReadRequest_Encoding_DefaultBinary, id.HistoryReadRequest_Encoding_DefaultBinary,
		id.BrowseRequest_Encoding_DefaultBinary, id.BrowseNextRequest_Encoding_DefaultBinary,
		id.TranslateBrowsePathsToNodeIDsRequest_Encoding_DefaultBinary,
		id.CancelRequest_Encoding_DefaultBinary:

	case id.CreateSubscriptionRequest_Encoding_DefaultBinary:
		return s.createSubscription(x)
	case id.ModifySubscriptionRequest_Encoding_DefaultBinary,
		id.CreateMonitoredItemsRequest_Encoding_DefaultBinary, id.ModifyMonitoredItemsRequest_Encoding_DefaultBinary,
		id.DeleteMonitoredItemsRequest_Encoding_DefaultBinary, id.SetMonitoringModeRequest_Encoding_DefaultBinary,
		id.SetTriggeringRequest_Encoding_DefaultBinary:
		err = s.subscriptions.check(x.Uint32())
	case id.PublishRequest_Encoding_DefaultBinary:
		return s.publish(x)
	case id.RepublishRequest_Encoding_DefaultBinary:
		return s.republish(x)
	case id.SetPublishingModeRequest_Encoding_DefaultBinary:
		x.Byte() // publishingEnabled
		err = x.KeepSubscriptions(4, s.subscriptions.has)
	case id.DeleteSubscriptionsRequest_Encoding_DefaultBinary:
		return s.deleteSubscriptions(x)
	case id.TransferSubscriptionsRequest_Encoding_DefaultBinary:
		return s.transferSubscriptions(x)

	default:
		err = wire.Errorf(ua.StatusBadServiceUnsupported, "the service %s is not let through", serviceName(x.Service))
	}
	if err != nil {
		return err
	}
	return s.passHiding(x)
}

func serviceName(service uint32) string {
	if name, ok := strings.CutSuffix(id.Name(service), "Request_Encoding_DefaultBinary"); ok {
		return name
	}
	return "with the encoding id " + strconv.FormatUint(uint64(service), 10)
}

// pass forwards a request that cannot change the plant, and does not wait for the answer.
// If that is good, accepted sees it before the client does, and may replace it. accepted may be nil.
func (s *session) pass(x *exchange, accepted func(*wire.Response)) error {
	if s.up.outstanding() >= maxOutstanding {
		return errTooManyOutstanding
	}
	parts := x.WithToken(s.up.session.Token)
	x.dropBody()
	_, err := s.up.send(x.conn.ctx, parts, nil, func(p *wire.Response, err error) {
		if err != nil {
			x.fail(err)
			return
		}
		if accepted != nil && wire.IsGood(p.Result) && p.Service != id.ServiceFault_Encoding_DefaultBinary {
			accepted(p)
		}
		x.reply(p.Raw)
	})
	if err != nil {
		x.fail(err)
	}
	return nil
}
