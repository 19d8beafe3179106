package wire

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/gopcua/opcua/ua"

	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
	"reeflexd/ot"
	"reeflexd/ot/opcua/nodeid"
)

func encode(value any) []byte {
	b, err := ua.MustVariant(value).Encode()
	if err != nil {
		panic(err)
	}
	return b
}

var samples = map[string]any{
	"bool 1": true, "int8 -128": int8(-128), "uint8 255": uint8(255), "int16 -2": int16(-2), "uint16 65535": uint16(65535),
	"int32 -3": int32(-3), "uint32 4294967295": uint32(1<<32 - 1), "int64 -9007199254740993": int64(-1<<53 - 1),
	"uint64 18446744073709551615": uint64(1<<64 - 1), "float32 0.3": float32(0.3), "float64 0.1": 0.1, `string "é"`: "é",
	"opaque 0xff": "\xff", "opaque 0x0102": []byte{1, 2}, "int16 [1, 2, 3, 4]": [][]int16{{1, 2}, {3, 4}},
	`mixed [1, "a"]`:                      []*ua.Variant{ua.MustVariant(int32(1)), ua.MustVariant("a")},
	"opaque 0x00803ed5deb19d01":           time.Unix(0, 0),
	"opaque 0x020100000061":               ua.NewLocalizedText("a"),
	"opaque 0x01000100000061":             &ua.QualifiedName{NamespaceIndex: 1, Name: "a"},
	"opaque 0x00003480":                   ua.StatusBadNodeIDUnknown,
	"opaque 0xc005010000006102000000":     ua.NewExpandedNodeID(ua.NewTwoByteNodeID(5), "a", 2),
	"opaque 0x010041010104000000ffffffff": ua.NewExtensionObject(&ua.AnonymousIdentityToken{}),
}

func TestEachBuiltInTypeReadsAsTheValueThatGopcuaWrote(t *testing.T) {
	for want, sample := range samples {
		r := NewReader(encode(sample))
		value := r.Variant()
		if got := fmt.Sprint(value.Type(), " ", value); got != want || r.End() != nil {
			t.Errorf("got %s, %v; want %s", got, r.End(), want)
		}
	}
}

func TestAValueCutShortAnywhereIsRefused(t *testing.T) {
	for name, sample := range samples {
		whole := encode(sample)
		for size := range whole {
			r := NewReader(whole[:size])
			if r.Variant(); r.Err() == nil {
				t.Errorf("%s passed with %d of %d bytes", name, size, len(whole))
			}
		}
	}
}

func TestIntegersKeepEveryDigit(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		numbers := rapid.SliceOfN(rapid.Int64(), 1, 9).Draw(t, "numbers")
		if got := NewReader(encode(numbers)).Variant().Items(); fmt.Sprint(got) != fmt.Sprint(numbers) {
			t.Fatalf("got %v", got)
		}
	})
}

func allocated(do func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestNestedAndOversizedValuesAreRefusedInLittleMemory(t *testing.T) {
	padding := make([]byte, 1<<20)
	for name, c := range map[string]struct {
		value []byte
		want  ua.StatusCode
	}{
		"arrays that claim much": {bytes.Repeat([]byte{0x98, 0xFF, 0xFF, 0, 0}, 90), ua.StatusBadDecodingError},
		"and have room for it":   {append(bytes.Repeat([]byte{0x98, 0xFF, 0xFF, 0, 0}, 90), padding...), ua.StatusBadEncodingLimitsExceeded},
		"deep arrays":            {bytes.Repeat([]byte{0x98, 1, 0, 0, 0}, 100_000), ua.StatusBadEncodingLimitsExceeded},
		"deep data values":       {bytes.Repeat([]byte{0x17, 1}, 100_000), ua.StatusBadEncodingLimitsExceeded},
		"a million booleans":     {append([]byte{0x81, 0, 0, 0x10, 0}, padding...), ua.StatusBadEncodingLimitsExceeded},
		"a negative length":      {[]byte{0x0C, 0xFE, 0xFF, 0xFF, 0xFF}, ua.StatusBadDecodingError},
		"a variant in a variant": {[]byte{0x18, 0x01, 1}, ua.StatusBadDecodingError},
		"wrong dimensions":       {[]byte{0xC3, 1, 0, 0, 0, 7, 1, 0, 0, 0, 2, 0, 0, 0}, ua.StatusBadDecodingError},
	} {
		r := NewReader(c.value)
		if size := allocated(func() { r.Variant() }); size > 8<<20 || StatusOf(r.Err(), 0) != c.want {
			t.Errorf("%s: %v after %d bytes", name, r.Err(), size)
		}
	}
}

func FuzzRequests(f *testing.F) {
	node, signature := ua.NewStringNodeID(2, "a"), &ua.SignatureData{}
	requests := []ua.Request{
		&ua.GetEndpointsRequest{ProfileURIs: []string{"a"}}, &ua.RegisterNodesRequest{NodesToRegister: []*ua.NodeID{node}},
		&ua.CreateSessionRequest{ClientDescription: &ua.ApplicationDescription{ApplicationName: ua.NewLocalizedText("a")}},
		&ua.ActivateSessionRequest{ClientSignature: signature, UserTokenSignature: signature, UserIdentityToken: ua.NewExtensionObject(&ua.UserNameIdentityToken{})},
	}
	sessions, name := ua.NewFourByteNodeID(0, uint16(private[0])), &ua.QualifiedName{Name: privateNames[0]}
	read := &ua.ReadValueID{NodeID: sessions, AttributeID: ua.AttributeIDValue, DataEncoding: name}
	path := &ua.RelativePath{Elements: []*ua.RelativePathElement{{ReferenceTypeID: node, TargetName: name}}}
	requests = append(requests,
		&ua.ReadRequest{NodesToRead: []*ua.ReadValueID{read}},
		&ua.HistoryReadRequest{NodesToRead: []*ua.HistoryReadValueID{{NodeID: sessions, DataEncoding: name}}},
		&ua.CreateMonitoredItemsRequest{ItemsToCreate: []*ua.MonitoredItemCreateRequest{{ItemToMonitor: read, RequestedParameters: &ua.MonitoringParameters{
			Filter: ua.NewExtensionObject(&ua.EventFilter{SelectClauses: []*ua.SimpleAttributeOperand{{TypeDefinitionID: node}}, WhereClause: &ua.ContentFilter{}}),
		}}}},
		&ua.BrowseRequest{View: &ua.ViewDescription{ViewID: node}, NodesToBrowse: []*ua.BrowseDescription{{NodeID: sessions, ReferenceTypeID: node}}},
		&ua.TranslateBrowsePathsToNodeIDsRequest{BrowsePaths: []*ua.BrowsePath{{StartingNode: sessions, RelativePath: path}}})
	for _, sample := range samples {
		value := ua.MustVariant(sample)
		requests = append(requests,
			&ua.WriteRequest{NodesToWrite: []*ua.WriteValue{{NodeID: node, Value: &ua.DataValue{EncodingMask: 0x3F, Value: value}}}},
			&ua.CallRequest{MethodsToCall: []*ua.CallMethodRequest{{ObjectID: node, MethodID: node, InputArguments: []*ua.Variant{value}}}})
	}
	for _, request := range requests {
		request.SetHeader(NewRequestHeader())
		f.Add(Encode(request))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		parsed, err := ParseRequest(slices.Clone(body))
		if err != nil {
			return
		}
		fresh := func() *Request { q := parsed; return &q }
		_, _ = fresh().Calls()
		_, _ = fresh().AnswerRegistration()
		_, _ = fresh().Discovery()
		_, _ = fresh().CreateSession()
		_, _ = fresh().ActivateSession()
		if writes, err := fresh().Writes(); err == nil {
			agreeWithGopcua(t, parsed.Rest(), writes)
		}
		if q := fresh(); q.HidePrivate(func(uint16) bool { return true }, func(nodeid.ID) bool { return true }) == nil {
			q.SelectEventTypes()
		}
		_, _ = fresh().Transfer(func(uint32) bool { return false })
		_, _ = fresh().Acknowledgements(func(uint32) bool { return false })
	})
}

// agreeWithGopcua checks that a second decoder, where it can read a write, sees the same targets.
func agreeWithGopcua(t *testing.T, parameters []byte, writes []Write) {
	var theirs struct{ Items []*ua.WriteValue }
	if _, err := ua.Decode(parameters, &theirs); err != nil {
		return
	}
	for i, w := range writes {
		item := theirs.Items[i]
		if item.NodeID.Namespace() != w.Node.Namespace || uint32(item.AttributeID) != w.Attribute || item.IndexRange != w.IndexRange {
			t.Fatalf("read %+v, but gopcua read %+v", w, item)
		}
	}
}

func FuzzResponses(f *testing.F) {
	node := ua.NewStringNodeID(2, "a")
	endpoint := &ua.EndpointDescription{
		Server: &ua.ApplicationDescription{ApplicationName: ua.NewLocalizedText("a")}, UserIdentityTokens: []*ua.UserTokenPolicy{{}},
	}
	for _, response := range []ua.Response{
		&ua.ReadResponse{Results: []*ua.DataValue{{EncodingMask: 0x3F, Value: ua.MustVariant([]string{"a"})}}},
		&ua.WriteResponse{Results: []ua.StatusCode{0}},
		&ua.RepublishResponse{NotificationMessage: &ua.NotificationMessage{NotificationData: []*ua.ExtensionObject{
			ua.NewExtensionObject(&ua.EventNotificationList{Events: []*ua.EventFieldList{{EventFields: []*ua.Variant{ua.MustVariant(node), ua.MustVariant(ua.NewLocalizedText("a"))}}}}),
			ua.NewExtensionObject(&ua.EventFilterResult{SelectClauseResults: []ua.StatusCode{0}, SelectClauseDiagnosticInfos: []*ua.DiagnosticInfo{{}}, WhereClauseResult: &ua.ContentFilterResult{}}),
		}}},
		&ua.PublishResponse{NotificationMessage: &ua.NotificationMessage{NotificationData: []*ua.ExtensionObject{ua.NewExtensionObject(&ua.DataChangeNotification{})}}},
		&ua.CallResponse{Results: []*ua.CallMethodResult{{InputArgumentDiagnosticInfos: []*ua.DiagnosticInfo{{EncodingMask: 0x3F}}}}},
		&ua.CreateSessionResponse{SessionID: node, AuthenticationToken: node, ServerSignature: &ua.SignatureData{}, ServerEndpoints: []*ua.EndpointDescription{endpoint}},
	} {
		response.SetHeader(&ua.ResponseHeader{})
		f.Add(Encode(response))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		parsed, err := ParseResponse(body)
		if err != nil {
			return
		}
		fresh := func() *Response { p := *parsed; return &p }
		_, _ = fresh().CreatedSession()
		_, _ = fresh().Notification()
		_, _ = fresh().Missing(1)
		fresh().Transferred()
		if p := fresh(); p.HideAuditEvents(IsStandardAuditEvent) == nil && len(p.Raw) > len(body) {
			t.Fatalf("the response has grown to % X", p.Raw)
		}
		if values, err := fresh().Values(1); err == nil && len(values) != 1 {
			t.Fatalf("read %d values", len(values))
		}
		if outcome, _ := fresh().Outcome(1); outcome == ot.Acknowledged && !IsGood(parsed.Result) {
			t.Fatal("a fault counts as accepted")
		}
	})
}
