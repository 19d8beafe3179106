package opcua

import (
	"bytes"
	"context"
	"slices"
	"testing"
	"time"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"reeflexd/ot"
	ut "reeflexd/ot/opcua/opcuatest"
)

const line3 = "nsu=" + ut.Namespace + ";"

func TestAWriteReachesTheGateByNameAndTheDeviceAsItCame(t *testing.T) {
	r := newRig(t)
	c := r.logIn("tuner")
	item := ut.Item("Temp", float32(0.3))
	item.Value.EncodingMask, item.Value.SourceTimestamp = item.Value.EncodingMask|ua.DataValueSourceTimestamp, time.Unix(1e9, 0)
	r.judgeBy(func(ctx context.Context, request *ot.Request) ot.Result {
		if token, _ := c.Token.Encode(); bytes.Contains(request.Raw, token[7:]) || request.Client.Name != "tuner" {
			t.Errorf("the record of %s has the session's token", request.Client.Name)
		}
		return r.forward(ctx, request)
	})
	r.are(c.Write(item, ut.Item("Names", []string{"a", "b"})), good, good)
	r.saw("node "+line3+"s=Temp = float32 0.3", "node "+line3+`s=Names = string ["a", "b"]`)
	got, _ := ua.Encode(ut.Received[*ua.WriteRequest](r.device)[0].NodesToWrite[0])
	if want, _ := ua.Encode(item); !bytes.Equal(got, want) {
		t.Fatalf("the device got % X, want % X", got, want)
	}
	r.outcomesAre(ot.Acknowledged)
}

func TestEveryEncodingOfANodeHasOneNameAndEveryOtherPartHasAnother(t *testing.T) {
	r := newRig(t)
	c := r.logIn("tuner")
	for want, change := range map[string]func(*ua.WriteValue){
		line3 + "i=7 = int16 1":                func(w *ua.WriteValue) { w.NodeID = ua.NewFourByteNodeID(2, 7) },
		line3 + "i=7 = int16 -1":               func(w *ua.WriteValue) { w.NodeID, w.Value = ua.NewNumericNodeID(2, 7), ut.DataValue(int16(-1)) },
		line3 + "s=7 = int16 1":                func(w *ua.WriteValue) { w.NodeID = ua.NewStringNodeID(2, "7") },
		"i=7 = int16 1":                        func(w *ua.WriteValue) { w.NodeID = ua.NewTwoByteNodeID(7) },
		"ns=9;s=Temp = int16 1":                func(w *ua.WriteValue) { w.NodeID = ua.NewStringNodeID(9, "Temp") },
		line3 + "s=Temp Value[0] = int16 1":    func(w *ua.WriteValue) { w.IndexRange = "0" },
		line3 + "s=Temp AccessLevel = int16 1": func(w *ua.WriteValue) { w.AttributeID = ua.AttributeIDAccessLevel },
		line3 + "s=Temp = unknown unknown": func(w *ua.WriteValue) {
			w.Value.EncodingMask, w.Value.Status = ua.DataValueValue|ua.DataValueStatusCode, ua.StatusBadSensorFailure
		},
	} {
		item := ut.Item("Temp", int16(1))
		change(item)
		r.are(c.Write(item), good)
		r.saw("node " + want)
	}
}

func TestARefusedBatchSendsNothingAndExplainsItselfOnlyWhenAsked(t *testing.T) {
	r := newRig(t)
	c := r.logIn("tuner")
	r.judgeBy(func(context.Context, *ot.Request) ot.Result {
		return ot.Result{Answer: ot.Held, Items: []ot.Answer{ot.Withheld, ot.Held}, Rule: "rule", Reason: "too far", HoldID: "3f"}
	})
	request := &ua.WriteRequest{NodesToWrite: []*ua.WriteValue{ut.Item("A", 1.0), ut.Item("B", 2.0)}}
	response, _ := c.Do(request)
	plain := response.(*ua.WriteResponse)
	r.are(plain.Results, ua.StatusBadOperationAbandoned, ua.StatusBadRequestNotComplete)
	if len(plain.DiagnosticInfos)+len(plain.Header().StringTable) > 0 {
		t.Fatalf("diagnostics came unasked: %+v", plain)
	}
	c.Diagnostics = uint32(0xE0)
	response, _ = c.Do(request)
	info, table := response.(*ua.WriteResponse).DiagnosticInfos[1], response.Header().StringTable
	if table[info.SymbolicID] != "rule" || table[info.LocalizedText] != "too far (hold 3f)" || info.AdditionalInfo != "hold 3f" {
		t.Fatalf("got %+v with %q", info, table)
	}
	r.is(c.Call(ut.Node("Reactor"), ut.Node("Dose"), 1.5), ua.StatusBadOperationAbandoned)
	r.deviceGot(0)
}

func TestACallIsGovernedButARefreshOfOnesOwnSubscriptionPasses(t *testing.T) {
	r := newRig(t)
	c := r.logIn("tuner")
	r.is(c.Call(ut.Node("Reactor"), ut.Node("Dose"), 1.5, "acid", []byte{1}), good)
	r.saw("method " + line3 + "s=Reactor " + line3 + `s=Dose = mixed [1.5, "acid", 0x01]`)

	condition := ua.NewNumericNodeID(0, id.ConditionType)
	r.is(c.Call(condition, ua.NewNumericNodeID(0, id.ConditionType_ConditionRefresh), subscribe(c)), good)
	r.saw()
	r.is(c.Call(condition, ua.NewNumericNodeID(0, id.ShelvedStateMachineType_OneShotShelve)), good)
	r.saw("method i=2782 i=2948 = mixed []")
}

func TestAWriteThatDevicesMightReadDifferentlyNeverReachesTheGate(t *testing.T) {
	r := newRig(t)
	c := r.logIn("tuner")
	body := c.Encode(&ua.WriteRequest{NodesToWrite: []*ua.WriteValue{ut.Item("Run", true)}})
	node := bytes.Index(body, []byte("Run")) - 7
	for _, bad := range [][]byte{
		append(slices.Clone(body), 0), body[:len(body)-1],
		slices.Replace(slices.Clone(body), node, node+1, body[node]|0x40),
	} {
		c.Post(bad)
		_, status := c.Next()
		r.is(status, ua.StatusBadDecodingError)
	}
	r.are(c.Write(), ua.StatusBadNothingToDo)
	r.are(c.Write(slices.Repeat([]*ua.WriteValue{ut.Item("Run", true)}, 10_001)...), ua.StatusBadTooManyOperations)
	r.saw()
	r.recorded(ot.Malformed, "follow the end")
}

func TestAStopAndAReadOvertakeWaitingWritesWhichKeepTheirOrder(t *testing.T) {
	r := newRig(t)
	c, release := r.logIn("tuner"), make(chan struct{})
	r.judgeBy(func(ctx context.Context, request *ot.Request) ot.Result {
		if request.Writes[0].Name == line3+"s=First" {
			<-release
		}
		return r.forward(ctx, request)
	})
	for _, name := range []string{"First", "Second"} {
		c.Post(c.Encode(&ua.WriteRequest{NodesToWrite: []*ua.WriteValue{ut.Item(name, true)}}))
	}
	r.are(c.Write(ut.Item("Stop", true)), good)
	r.is(c.Status(ut.Read("Stop")), good)
	close(release)
	_, _ = c.Next()
	_, _ = c.Next()
	var order []string
	for _, request := range ut.Received[*ua.WriteRequest](r.device) {
		order = append(order, request.NodesToWrite[0].NodeID.StringID())
	}
	if !slices.Equal(order, []string{"Stop", "First", "Second"}) {
		t.Fatalf("the device got %v", order)
	}
}

func TestAWriteIsNotSentOnceItsClientHasLeftOrGivenUpOrItIsWithdrawn(t *testing.T) {
	r := newRig(t)
	r.judgeBy(func(ctx context.Context, request *ot.Request) ot.Result {
		if outcome, err := request.Link.Send(ctx, ot.Ordinary, func() bool { return false }); outcome != ot.NotSent || err == nil {
			t.Errorf("a withdrawn write ended as %s, %v", outcome, err)
		}
		<-ctx.Done()
		return r.forward(ctx, request)
	})
	c, items := r.logIn("tuner"), []*ua.WriteValue{ut.Item("Temp", 1.0)}
	_, _ = c.Do(&ua.WriteRequest{RequestHeader: &ua.RequestHeader{AuthenticationToken: c.Token, TimeoutHint: 20}, NodesToWrite: items})
	c.Post(c.Encode(&ua.WriteRequest{NodesToWrite: items}))
	c.Close()
	r.outcomesAre(ot.NotSent, ot.NotSent)
	r.deviceGot(0)
}

func TestTheDevicesRefusalAndItsSilenceAreReportedAsSuch(t *testing.T) {
	r := newRig(t, func(_ *rig, d *Device) { d.Timeout = time.Second })
	c := r.logIn("tuner")
	r.device.Intercept(func(request ua.Request) (ua.Response, bool) {
		write, ok := request.(*ua.WriteRequest)
		if ok && len(write.NodesToWrite) == 2 {
			return &ua.WriteResponse{Results: []ua.StatusCode{good, ua.StatusBadNotWritable}}, true
		}
		return nil, ok
	})
	r.are(c.Write(ut.Item("A", 1.0), ut.Item("B", 1.0)), good, ua.StatusBadNotWritable)
	r.are(c.Write(ut.Item("A", 1.0)), ua.StatusBadTimeout)
	r.outcomesAre(ot.DeviceRefused, ot.Unanswered)
	r.is(c.Status(ut.Read("A")), good)
	r.deviceGot(2)
}

func TestAStatusThatProvesNothingIsNoRefusal(t *testing.T) {
	r := newRig(t)
	c := r.logIn("tuner")
	var want []ot.Outcome
	for _, results := range [][]ua.StatusCode{{ua.StatusBadTimeout}, {ua.StatusBadCommunicationError}, {ua.StatusUncertain}, {good, good}} {
		r.device.Intercept(func(request ua.Request) (ua.Response, bool) {
			_, ok := request.(*ua.WriteRequest)
			return &ua.WriteResponse{Results: results}, ok
		})
		r.are(c.Write(ut.Item("A", 1.0)), results...)
		want = append(want, ot.Unanswered)
		r.outcomesAre(want...)
	}
}

func TestMessagesLargerThanEitherEndAcceptsAreRefusedWithoutEndingTheSession(t *testing.T) {
	r := newRig(t)
	c := r.dial(ut.Encrypted)
	c.MaxResponse = 50_000
	r.is(c.LogIn("tuner", "tuner's"), good)
	r.are(c.Write(ut.Item("Blob", make([]byte, 2<<20))), ua.StatusBadRequestTooLarge)
	r.are(c.Write(ut.Item("Blob", make([]byte, 200_000))), good)
	r.outcomesAre(ot.NotSent, ot.Acknowledged)
	r.is(c.Status(ut.Read("Blob")), ua.StatusBadResponseTooLarge)
}
