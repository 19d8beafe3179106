//go:build interop

package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gopcua/opcua/ua"

	"reeflexd/ot/opcua/channel"
	ut "reeflexd/ot/opcua/opcuatest"
)

func startCappedLine(t *testing.T) (*gateway, *ut.Device) {
	second := strings.Replace(opcuaTuner(t), "tuner", "second", 1)
	g, device := newTrustingLine(t, linePoints, opcuaTuner(t)+second)
	g.capped = true
	g.start()
	g.awaitDevices()
	t.Cleanup(g.logPeak)
	return g, device
}

func (g *gateway) logIn(user string) (*ut.Client, ua.StatusCode) {
	c, err := g.dialLine()
	must(g.t, err)
	return c, c.LogIn(user, tunerPassword)
}

func TestOPCUARequestsBeyondTheLimitsReachNoDevice(t *testing.T) {
	g, device := startCappedLine(t)
	c := g.line()
	answered(t, "BadTooManyOperations", c.Write(slices.Repeat([]*ua.WriteValue{ut.Item("Temp", 55.0)}, 10_001)...)...)
	answered(t, "BadEncodingLimitsExceeded", c.Write(ut.Item("Zones", make([]int16, 1<<18+1)))...)
	equal(t, "sending more than was announced", c.Send(t.Context(), c.NextRequestID(), nil, make([]byte, 4<<20+1)), channel.ErrTooLarge)

	guest, err := g.dialLine()
	must(t, err)
	answered(t, "BadTCPMessageTooLarge", guest.Status(&ua.GetEndpointsRequest{EndpointURL: strings.Repeat("x", 64<<10)}))
	huge := caller{t: t, url: g.addr("line")}.dial("HELF\xFF\xFF\xFF\x7F")
	farewell, _ := io.ReadAll(huge) // The text shows any failure.
	contains(t, string(farewell), "ERRF")
	equal(t, "the writes at the device", len(ut.Received[*ua.WriteRequest](device)), 0)
	answered(t, "Good", g.line().Write(ut.Item("Temp", 55.0))...)
}

func TestOPCUAGuestsAndSessionsBeyondTheLimitsLeaveRoomForAnotherClient(t *testing.T) {
	g, _ := startCappedLine(t)
	for range 6 {
		g.line()
	}
	_, status := g.logIn("tuner")
	answered(t, "BadTooManySessions", status)

	address, before := g.addr("line"), g.descriptors()
	for range 1000 {
		guest, err := net.Dial("tcp", address)
		must(t, err)
		defer guest.Close()
	}
	c, status := g.logIn("second")
	answered(t, "Good", status)
	eventually(t, "only 64 guests are left", func() bool { return g.descriptors() <= before+64+2 })
	answered(t, "Good", c.Write(ut.Item("Mode", int32(0)))...)
}

func TestAnOPCUAStopPassesWhileAnotherClientsRequestsFillItsSession(t *testing.T) {
	g, device := startCappedLine(t)
	device.Intercept(func(request ua.Request) (ua.Response, bool) {
		_, unanswered := request.(*ua.PublishRequest)
		return nil, unanswered
	})
	flooding := g.line()
	for range 1024 {
		flooding.Post(flooding.Encode(&ua.PublishRequest{}))
	}
	answered(t, "BadTooManyOperations", flooding.Status(&ua.PublishRequest{}))
	c, _ := g.logIn("second")
	answered(t, "Good", c.Write(ut.Item("Mode", int32(0)))...)
	equal(t, "the mode", device.Get("Mode"), any(int32(0)))
}

func TestTheLargestHTTPBodiesOnEveryConnectionAtOnceFitTheMemoryCap(t *testing.T) {
	g := startCapped(t, httpIdentities)
	t.Cleanup(g.logPeak)
	bot := g.caller("bot")
	body := stepOf("2").with(`params.note="` + strings.Repeat("x", 255<<10) + `"`).String()
	request := fmt.Sprintf("POST /v1/decide HTTP/1.1\r\nHost: gateway\r\nAuthorization: %s\r\nContent-Length: %d\r\n\r\n%s", bot.token, len(body), body)
	var waiting []net.Conn
	for range 1000 {
		waiting = append(waiting, bot.dial(request[:len(request)-1]))
	}
	for _, conn := range waiting {
		_, _ = io.WriteString(conn, request[len(request)-1:]) // On a slow machine it has timed out.
	}
	for _, conn := range waiting {
		_, _ = conn.Read(make([]byte, 1)) // Any answer will do.
		conn.Close()
	}
	bot.decide(edit).allowed()
}

func TestFilesBeyondTheirLimitsAreRefusedUnread(t *testing.T) {
	g, _ := startCappedOven(t, "")
	refusedAt := func(name string, size int64, limit string, command ...string) {
		t.Helper()
		path := filepath.Join(g.dir, name)
		before, err := os.Stat(path)
		must(t, err)
		must(t, os.Truncate(path, size))
		out, err := g.try(command...)
		equal(t, fmt.Sprint(command, " fails"), err != nil, true)
		contains(t, out, "error:", limit)
		must(t, os.Truncate(path, before.Size()))
	}
	g.put("mappings/oven/docs/notes.md", "")
	g.put("list.csv", "name,address\n")
	g.put("model.xml", "<UANodeSet>")
	for _, beyond := range []int64{1, 4 << 30} {
		refusedAt("reeflexd.toml", 32<<20+beyond, "32 MiB", "check")
		refusedAt("mappings/oven/pack.toml", 32<<20+beyond, "32 MiB", "reload")
		refusedAt("mappings/oven/docs/notes.md", 32<<20+beyond, "32 MiB", "reload")
		for _, name := range []string{"list.csv", "model.xml"} {
			refusedAt(name, 128<<20+beyond, "128 MiB", "pack", "import", filepath.Join(g.dir, name), "--out", filepath.Join(g.dir, "draft"))
		}
	}
	for _, name := range []string{"first", "second"} {
		g.put("mappings/oven/docs/"+name+".md", strings.Repeat("x", 22<<20))
	}
	refusedAt("mappings/oven/docs/notes.md", 22<<20, "64 MiB", "reload")
	must(t, os.RemoveAll(filepath.Join(g.dir, "mappings/oven/docs")))
	for i := range 1000 {
		g.put(fmt.Sprintf("mappings/oven/docs/%d.md", i), "")
	}
	refusedAt("mappings/oven/docs/0.md", 0, "1000", "reload")
	g.oven().expect(passed, 0, 300)
}
