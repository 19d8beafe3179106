package opcua

import (
	"slices"
	"testing"
	"time"

	"github.com/gopcua/opcua/ua"

	"reeflexd/internal/check"
	ut "reeflexd/ot/opcua/opcuatest"
)

// subscriber is a client with one subscription, and Publish requests that wait at the device.
type subscriber struct {
	*rig
	c      *ut.Client
	id     uint32
	handle uint32
}

func newSubscriber(t *testing.T, waiting int) *subscriber {
	s := &subscriber{rig: newRig(t)}
	s.c = s.logIn("tuner")
	s.id = subscribe(s.c)
	for range waiting {
		s.ask(0)
	}
	s.settle()
	return s
}

func (s *subscriber) ask(timeoutMillis uint32, acknowledged ...uint32) (handle uint32) {
	s.handle++
	request := &ua.PublishRequest{RequestHeader: &ua.RequestHeader{AuthenticationToken: s.c.Token, RequestHandle: s.handle, TimeoutHint: timeoutMillis}}
	for _, sequence := range acknowledged {
		request.SubscriptionAcknowledgements = append(request.SubscriptionAcknowledgements, &ua.SubscriptionAcknowledgement{SubscriptionID: s.id, SequenceNumber: sequence})
	}
	s.c.Post(s.c.Encode(request))
	return s.handle
}

// settle returns when all that was sent either way has been dealt with, and wants no answer to a Publish meanwhile.
func (s *subscriber) settle() {
	s.Helper()
	response, _ := s.c.Do(ut.Read("Temp"))
	if _, ok := response.(*ua.ReadResponse); !ok {
		s.Fatalf("got %T %v", response, response.Header().ServiceResult)
	}
}

func (s *subscriber) comeBack() {
	c := s.dial(ut.Encrypted)
	c.Token, c.Nonce = s.c.Token, s.c.Nonce
	s.is(c.Activate(c.UserToken("tuner", "tuner's"), nil), good)
	s.c = c
}

func (s *subscriber) notify(sequences ...uint32) {
	for _, sequence := range sequences {
		s.device.Publish(s, &ua.PublishResponse{SubscriptionID: s.id, NotificationMessage: ut.Notification(sequence)})
	}
}

func (s *subscriber) gets(sequence, handle uint32, results int) {
	s.Helper()
	response, status := s.c.Next()
	s.is(status, good)
	published := response.(*ua.PublishResponse)
	change := published.NotificationMessage.NotificationData[0].Value.(*ua.DataChangeNotification)
	check.Equal(s, "the value", change.MonitoredItems[0].Value.Value.Value(), any(sequence))
	check.Equal(s, "the handle", published.ResponseHeader.RequestHandle, handle)
	check.Equal(s, "the number of results", len(published.Results), results)
}

func TestPublishRequestsOfACutConnectionSwallowNothing(t *testing.T) {
	s := newSubscriber(t, 3)
	s.c.Close()
	s.comeBack()
	s.notify(2, 3)
	s.settle()
	s.gets(2, s.ask(0, 1), 1)
	s.gets(3, s.ask(0, 2), 1)
	first, second := s.ask(0, 3), s.ask(0)
	s.settle()
	check.Equal(t, "the requests at the device", s.device.Publishes(), 2)
	s.notify(4, 5)
	s.gets(4, first, 1)
	s.gets(5, second, 0)

	var acknowledged []uint32
	for _, ack := range latest[*ua.PublishRequest](s.rig).SubscriptionAcknowledgements {
		acknowledged = append(acknowledged, ack.SequenceNumber)
	}
	if !slices.Equal(acknowledged, []uint32{1, 2, 3}) {
		t.Fatalf("the device was told of %v", acknowledged)
	}
}

func TestASessionThatLeavesAConnectionWhichStillSeemsOpenTakesItsNotificationsAlong(t *testing.T) {
	s := newSubscriber(t, 1)
	for sequence := range uint32(5) {
		s.comeBack()
		handle := s.ask(0)
		s.settle()
		check.Equal(t, "the requests at the device", s.device.Publishes(), 1)
		s.notify(sequence)
		s.gets(sequence, handle, 0)
		s.ask(0)
		s.settle()
	}
}

func TestWhatWasRepublishedDoesNotComeTwice(t *testing.T) {
	s := newSubscriber(t, 3)
	s.device.Intercept(func(request ua.Request) (ua.Response, bool) {
		_, republish := request.(*ua.RepublishRequest)
		return &ua.RepublishResponse{NotificationMessage: ut.Notification(1)}, republish
	})
	s.comeBack()
	s.notify(1)
	s.device.Publish(t, &ua.PublishResponse{SubscriptionID: s.id, NotificationMessage: &ua.NotificationMessage{SequenceNumber: 2}})
	s.notify(2)
	s.is(s.c.Status(&ua.RepublishRequest{SubscriptionID: s.id, RetransmitSequenceNumber: 1}), good)
	s.gets(2, s.ask(0), 0)
}

func TestAnEmptyMessageFromRepublishIsOneThatIsNotAvailable(t *testing.T) {
	s := newSubscriber(t, 3)
	s.device.Intercept(func(request ua.Request) (ua.Response, bool) {
		_, republish := request.(*ua.RepublishRequest)
		return &ua.RepublishResponse{NotificationMessage: &ua.NotificationMessage{}}, republish
	})
	s.comeBack()
	s.notify(1)
	s.is(s.c.Status(&ua.RepublishRequest{SubscriptionID: s.id, RetransmitSequenceNumber: 1}), ua.StatusBadMessageNotAvailable)
	s.gets(1, s.ask(0), 0)
}

func TestTheFailureOfAnOldPublishRequestIsNotThatOfANewOne(t *testing.T) {
	s := newSubscriber(t, 1)
	s.comeBack()
	handle := s.ask(0)
	s.settle()
	s.device.Publish(t, ut.Fault(ua.StatusBadTooManyPublishRequests))
	s.notify(1)
	s.gets(1, handle, 0)

	s.ask(0)
	s.device.Publish(t, ut.Fault(ua.StatusBadNoSubscription))
	_, status := s.c.Next()
	s.is(status, ua.StatusBadNoSubscription)
}

func TestAPublishRequestThatItsClientHasGivenUpSwallowsNothing(t *testing.T) {
	s := newSubscriber(t, 0)
	s.ask(1)
	s.settle()
	time.Sleep(2 * time.Millisecond)
	s.notify(1)
	_, status := s.c.Next()
	s.is(status, ua.StatusBadTimeout)
	s.gets(1, s.ask(0), 0)
}

func TestAClientTransfersItsOwnSubscriptionWithWhatItMissedAndNobodyElses(t *testing.T) {
	s := newSubscriber(t, 2)
	s.device.Intercept(func(request ua.Request) (ua.Response, bool) {
		_, transfer := request.(*ua.TransferSubscriptionsRequest)
		return &ua.TransferSubscriptionsResponse{Results: []*ua.TransferResult{{}, {}}}, transfer
	})
	s.comeBack()
	s.notify(1)
	s.settle()
	old, scada := s.c, s.logIn("scada")
	theirs := subscribe(scada)
	s.is(scada.Status(&ua.TransferSubscriptionsRequest{SubscriptionIDs: []uint32{s.id}}), ua.StatusBadServiceUnsupported)

	s.c = s.logIn("tuner")
	s.is(s.c.Status(&ua.TransferSubscriptionsRequest{SubscriptionIDs: []uint32{theirs, s.id}, SendInitialValues: true}), good)
	if got := latest[*ua.TransferSubscriptionsRequest](s.rig); !slices.Equal(got.SubscriptionIDs, []uint32{0, s.id}) || !got.SendInitialValues {
		t.Fatalf("the device was asked for %+v", got)
	}
	s.gets(1, s.ask(0), 0)
	s.is(s.c.Status(&ua.ModifySubscriptionRequest{SubscriptionID: s.id}), ua.StatusBadNotImplemented)
	s.is(s.c.Status(&ua.ModifySubscriptionRequest{SubscriptionID: theirs}), ua.StatusBadSubscriptionIDInvalid)
	s.is(old.Status(&ua.ModifySubscriptionRequest{SubscriptionID: s.id}), ua.StatusBadSubscriptionIDInvalid)
}

func TestNoSubscriptionIsTransferredByAnIdThatTheDeviceHasGivenAgain(t *testing.T) {
	r := newRig(t)
	r.device.Intercept(func(request ua.Request) (ua.Response, bool) {
		_, create := request.(*ua.CreateSubscriptionRequest)
		return &ua.CreateSubscriptionResponse{SubscriptionID: 7}, create
	})
	tuner := r.logIn("tuner")
	expired := subscribe(tuner)
	subscribe(r.logIn("scada"))
	r.is(tuner.Status(&ua.TransferSubscriptionsRequest{SubscriptionIDs: []uint32{expired}}), ua.StatusBadServiceUnsupported)
}
