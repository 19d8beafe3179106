package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	ut "reeflexd/ot/opcua/opcuatest"
	"reeflexd/ot/opcua/pki"
	"reeflexd/ot/sim"
)

// watchLine puts a test device behind a gateway that observes it with no pack, and trusts nobody yet.
func watchLine(t *testing.T) (*gateway, *ut.Device) {
	g, device := newLine(t, "", "")
	g.put("reeflexd.toml", preamble+strings.Replace(opcuaDevice(device.URL()), `pack = "line"`, `mode = "observe"`, 1)+opcuaTuner(t))
	return g, device
}

func TestTheSimulatedReactorIsBrowsedAndThenProbed(t *testing.T) {
	t.Parallel()
	line, err := sim.StartLine("127.0.0.1:0")
	must(t, err)
	defer line.Close()
	g := newGateway(t, fmt.Sprintf("[devices.line]\nprotocol = 'opcua'\nlisten = '127.0.0.1:0'\nupstream = %q\n", line.URL())+
		"environment = 'production'\nmode = 'observe'\nupstream_security = 'none'\n")
	contains(t, g.fails(2, "pack", "import", line.URL(), "--out", g.in("draft")), "--device")
	g.cli("pack", "import", "--device", "line", "--out", g.in("draft"))
	contains(t, g.drafted("draft"), "[points.Reactor_TempSP]\nnode = \"nsu=urn:plant:line3;s=Reactor.TempSP\"\ntype = \"float64\"\n# vendor's access: writable",
		"# [methods.Reactor_Dose]", `{ name = "litres", type = "float64" }`)
	contains(t, g.cli("probe", "line", "--pack", g.in("draft")), "points 8, doubtful 0")
}

// browseAsSmallController takes one node at a time, gives one reference at a time, and hides what is under "Locked".
func browseAsSmallController(children map[string][]string) func(ua.Request) (ua.Response, bool) {
	result := func(parent string, at int) []*ua.BrowseResult {
		if parent == "Locked" {
			return []*ua.BrowseResult{{StatusCode: ua.StatusBadUserAccessDenied}}
		}
		if at >= len(children[parent]) {
			return []*ua.BrowseResult{{}}
		}
		name := children[parent][at]
		return []*ua.BrowseResult{{ContinuationPoint: append([]byte{byte(at + 1)}, parent...), References: []*ua.ReferenceDescription{{
			ReferenceTypeID: ua.NewNumericNodeID(0, id.HasComponent), NodeID: ua.NewExpandedNodeID(ut.Node(name), "", 0),
			BrowseName: &ua.QualifiedName{Name: name}, DisplayName: &ua.LocalizedText{}, NodeClass: ua.NodeClassVariable,
			TypeDefinition: ua.NewTwoByteExpandedNodeID(0),
		}}}}
	}
	return func(request ua.Request) (ua.Response, bool) {
		switch r := request.(type) {
		case *ua.BrowseRequest:
			if len(r.NodesToBrowse) > 1 {
				return ut.Fault(ua.StatusBadTooManyOperations), true
			}
			return &ua.BrowseResponse{ResponseHeader: &ua.ResponseHeader{}, Results: result(r.NodesToBrowse[0].NodeID.StringID(), 0)}, true
		case *ua.BrowseNextRequest:
			point := r.ContinuationPoints[0]
			return &ua.BrowseNextResponse{ResponseHeader: &ua.ResponseHeader{}, Results: result(string(point[1:]), int(point[0]))}, true
		case *ua.ReadRequest:
			return readDataTypes(r)
		}
		return nil, false
	}
}

// readDataTypes says that every variable is a Number, and knows no other attribute.
func readDataTypes(r *ua.ReadRequest) (ua.Response, bool) {
	response := &ua.ReadResponse{ResponseHeader: &ua.ResponseHeader{}}
	for _, item := range r.NodesToRead {
		value := &ua.DataValue{EncodingMask: ua.DataValueStatusCode, Status: ua.StatusBadAttributeIDInvalid}
		if item.AttributeID == ua.AttributeIDDataType {
			value = ut.DataValue(ua.NewNumericNodeID(0, id.Number))
		}
		response.Results = append(response.Results, value)
	}
	return response, r.NodesToRead[0].AttributeID != ua.AttributeIDValue
}

func TestALiveImportNeedsTheTrustListAndCopesWithASmallController(t *testing.T) {
	t.Parallel()
	g, device := watchLine(t)
	device.Set("EURange", ua.NewExtensionObject(&ua.Range{Low: -5, High: 250.5}))
	device.Set("EngineeringUnits", ua.NewExtensionObject(&ua.EUInformation{DisplayName: ua.NewLocalizedText("°C"), Description: &ua.LocalizedText{}}))
	device.Intercept(browseAsSmallController(map[string][]string{
		"": {"Temp", "Mode", "Locked"}, "Temp": {"EURange", "EngineeringUnits"}, "Mode": {"Temp", "Mode", "EURange"},
	}))
	args := []string{"pack", "import", "--device", "line", "--out", g.in("draft")}
	contains(t, g.fails(1, args...), "reeflexd pki trust "+device.Identity.Short())
	equal(t, "the number of logins", len(ut.Received[*ua.ActivateSessionRequest](device)), 0)

	g.cli("pki", "trust", device.Identity.Short())
	contains(t, g.cli(args...), `"Locked": the server does not show what is under it (BadUserAccessDenied)`, "2 points")
	contains(t, g.drafted("draft"), "type = \"float64\"\nunit = \"°C\"\n# vendor's range: -5 to 250.5", "type = \"int32\"\n# vendor's range: -5 to 250.5")
	equal(t, "the number of open sessions", device.Sessions(), 0)
}

func TestOPCUAWritesAreLearnedAndTheDraftIsProbedThroughTheDaemon(t *testing.T) {
	t.Parallel()
	g, device := watchLine(t)
	device.Set("Curve", make([]float64, 5000))
	g.trust(pki.Client, ut.Identity("client", 2048))
	g.trust(pki.Device("line"), device.Identity)
	g.start()
	g.awaitDevices()
	client := g.line()
	answered(t, "Good Good Good Good", client.Write(ut.Item("Temp", 55.0), ut.Item("Product", "rinse\"\nverb = 1"),
		ut.Item("Zones", []int16{1, 2, 3}), ut.Item("Curve", make([]float64, 5000)))...)
	answered(t, "Good", client.Write(ut.Item("Temp", 62.5))...)
	answered(t, "Good", client.Call(ut.Node("Line"), ut.Node("Dose"), 1.5))

	equal(t, "physical_writes", g.learn("line", "draft")[0].PhysicalWrites, 6)
	draft := g.drafted("draft")
	contains(t, draft, "[points.Temp]", "# range = [55, 62.5]", "type = \"int16\"\nlength = 3", "# [methods.Dose]", `{ name = "arg1", type = "float64" }`)
	contains(t, g.cli("probe", "line", "--pack", g.in("draft")), "62.5", "[1, 2, 3]", "5000 float64", "through the daemon", "doubtful 0")

	g.put("draft/pack.toml", strings.Replace(draft, "length = 3", "", 1))
	contains(t, g.fails(1, "probe", "line", "--pack", g.in("draft")), "the device holds an array of 3 int16, and the pack says one int16")
}
