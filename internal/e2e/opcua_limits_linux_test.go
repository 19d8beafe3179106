//go:build interop

package e2e

import (
	"bytes"
	binaries "encoding/binary"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/gopcua/opcua/ua"

	"reeflexd/ot/opcua/channel"
	ut "reeflexd/ot/opcua/opcuatest"
)

// heedless is the connection of a client that ignores the limits which the gateway announces.
type heedless struct {
	net.Conn
	// emptyChunks go before the next message, which only a channel with no security allows.
	emptyChunks uint32
}

func (h *heedless) Read(b []byte) (int, error) {
	n, err := h.Conn.Read(b)
	if bytes.HasPrefix(b[:n], []byte("ACKF")) {
		clear(b[20:28]) // maxMessageSize, maxChunkCount
	}
	return n, err
}

func (h *heedless) Write(chunk []byte) (int, error) {
	const size, sequence, body = 4, 16, 24
	order := binaries.LittleEndian
	var before []byte
	for ; h.emptyChunks > 0; h.emptyChunks-- {
		empty := append([]byte("MSGC"), chunk[size:body]...)
		order.PutUint32(empty[size:], body)
		order.PutUint32(chunk[sequence:], order.Uint32(chunk[sequence:])+1)
		before = append(before, empty...)
	}
	_, err := h.Conn.Write(append(before, chunk...))
	return len(chunk), err
}

func (g *gateway) dialHeedless(security channel.Security) (*ut.Client, *heedless) {
	own, err := g.pki().Own()
	must(g.t, err)
	conn, err := net.Dial("tcp", g.addr("line"))
	must(g.t, err)
	socket := &heedless{Conn: conn}
	c, err := ut.Open(g.t, socket, ut.Identity("client", 2048), own, security)
	must(g.t, err)
	return c, socket
}

func writeOf(items ...*ua.WriteValue) *ua.WriteRequest { return &ua.WriteRequest{NodesToWrite: items} }

func TestAnOPCUARequestIsReadUpToItsLimitsOfBytesAndChunksAndNoFurther(t *testing.T) {
	g, device := startCappedLine(t)
	c, _ := g.dialHeedless(ut.Encrypted)
	answered(t, "Good", c.LogIn("tuner", tunerPassword))
	product := func(size int) *ua.WriteValue {
		return ut.Item("Product", strings.Repeat("x", size-len(c.Encode(writeOf(ut.Item("Product", ""))))))
	}
	answered(t, "BadOutOfRange", c.Write(product(4<<20))...)
	answered(t, "BadTCPMessageTooLarge", c.Write(product(4<<20+1))...)
	g.await("a message has more than 4194304 bytes")

	for chunks, want := range map[uint32]string{8192: "Good", 8193: "BadTCPMessageTooLarge"} {
		guest, socket := g.dialHeedless(channel.None)
		socket.emptyChunks = chunks - 1
		answered(t, want, guest.Status(&ua.GetEndpointsRequest{}))
	}
	equal(t, "the writes at the device", len(ut.Received[*ua.WriteRequest](device)), 0)
	answered(t, "Good", g.line().Write(ut.Item("Temp", 55.0))...)
}

func TestAnOPCUAChannelsSessionsBeforeLoginAreBounded(t *testing.T) {
	g, _ := startCappedLine(t)
	c, err := g.dialLine()
	must(t, err)
	for range 8 {
		answered(t, "Good", c.Create())
	}
	for range 100 {
		answered(t, "BadTooManySessions", c.Create())
	}
	answered(t, "Good", c.Activate(c.UserToken("tuner", tunerPassword), nil))
}

func TestAnOPCUAResponseIsRelayedUpToItsLimitAndNoFurther(t *testing.T) {
	g, device := startCappedLine(t)
	c := g.line()
	device.Set("Blob", make([]byte, 32<<20-100))
	answered(t, "Good", c.Status(ut.Read("Blob")))
	device.Set("Blob", make([]byte, 32<<20))
	answered(t, "BadResponseTooLarge", c.Status(ut.Read("Blob")))
	answered(t, "Good", c.Write(ut.Item("Temp", 55.0))...)
}

func TestOneOPCUAClientsFloodsInEverySessionTakeUnderHalfTheMemoryCap(t *testing.T) {
	for name, flood := range map[string]struct {
		request ua.Request
		each    int
		unread  bool
	}{
		"long strings":   {writeOf(ut.Item("Product", strings.Repeat("x", 4<<20-1000))), 12, false},
		"many elements":  {writeOf(ut.Item("Product", slices.Repeat([]string{"x"}, 1<<18-1))), 6, false},
		"many items":     {writeOf(slices.Repeat([]*ua.WriteValue{ut.Item("Temp", 55.0)}, 10_000)...), 12, false},
		"large answers":  {ut.Read("Large"), 2, true},
		"medium answers": {ut.Read("Medium"), 15, true},
		"small answers":  {ut.Read("Small"), 1000, true},
	} {
		t.Run(name, func(t *testing.T) {
			g, device := startCappedLine(t)
			for name, size := range map[string]int{"Large": 31 << 20, "Medium": 4 << 20, "Small": 60_000} {
				device.Set(name, make([]byte, size))
			}
			var sessions []*ut.Client
			var bodies [][]byte
			for range 6 {
				c := g.line()
				sessions, bodies = append(sessions, c), append(bodies, c.Encode(flood.request))
			}
			other, _ := g.logIn("second")
			connected := g.descriptors()
			together(len(sessions), 1, func(i int) {
				c := sessions[i]
				for range flood.each {
					c.Post(bodies[i])
				}
				for n := 0; n < flood.each && !flood.unread; n++ {
					if response, status := c.Next(); response == nil {
						t.Errorf("the session ended with %v", status)
						return
					}
				}
			})()
			if flood.unread {
				eventually(t, "a client that reads nothing is dropped", func() bool { return g.descriptors() < connected })
			}
			answered(t, "Good", other.Write(ut.Item("Mode", int32(0)))...)
			if peak := g.kibibytes("VmHWM"); peak > memoryCap/2 {
				t.Errorf("the daemon took %d MiB", peak>>10)
			}
		})
	}
}
