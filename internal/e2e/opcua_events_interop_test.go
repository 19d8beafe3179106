//go:build interop

package e2e

import (
	"testing"

	"github.com/gopcua/opcua/ua"

	ut "reeflexd/ot/opcua/opcuatest"
)

func TestAForeignServersEventsArriveButForItsAuditEvents(t *testing.T) {
	for _, server := range []stack{asyncua, nodeOPCUA} {
		t.Run(server.name, func(t *testing.T) {
			t.Parallel()
			points, _ := setpoints(1)
			_, address, g := trip{server: server, policy: "Basic256Sha256", mode: "SignAndEncrypt", bits: 2048}.startServer(t, points, "")
			direct := asyncua.start(t, "events", ut.Identity("client", 2048), "opc.tcp://"+address, "gateway", "plc-secret")
			guarded := asyncua.start(t, "events", ut.Identity("client", 2048), "opc.tcp://"+g.addr("line"), "tuner", tunerPassword)
			direct.await("subscribed")
			guarded.await("subscribed")
			// A dose raises an audit event, and then an ordinary one.
			_, err := gopcua(t, address, "gateway", "plc-secret").Call(t.Context(), &ua.CallMethodRequest{
				ObjectID: ut.Node("Line"), MethodID: ut.Node("Dose"), InputArguments: []*ua.Variant{ua.MustVariant(1.0)},
			})
			must(t, err)
			direct.await("dosed")
			guarded.await("dosed")
			equal(t, "what the server tells", direct.prints.String(), "subscribed\ngateway has called\ndosed\n")
			equal(t, "what the gateway tells", guarded.prints.String(), "subscribed\ndosed\n")
		})
	}
}
