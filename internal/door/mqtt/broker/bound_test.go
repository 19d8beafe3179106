package broker

import (
	"bytes"
	"errors"
	"io"
	"net"
	"testing"
	"testing/iotest"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
)

type replay struct {
	net.Conn
	from io.Reader
}

func (r replay) Read(p []byte) (int, error) { return r.from.Read(p) }

func TestLongPayloadsAreCutAndTheStreamStaysInStep(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(0, 300).Draw(t, "limit")
		var wire, want bytes.Buffer
		for range rapid.IntRange(1, 8).Draw(t, "packets") {
			p := packets.NewControlPacket(packets.Publish).(*packets.PublishPacket)
			p.TopicName, p.MessageID = rapid.StringMatching("[a-z/]{1,200}").Draw(t, "topic"), 7
			p.Qos, p.Retain = rapid.ByteRange(0, 2).Draw(t, "qos"), rapid.Bool().Draw(t, "retain")
			p.Payload = bytes.Repeat([]byte{0x30}, rapid.SampledFrom([]int{0, limit, limit + 1, limit + 2, 200_000}).Draw(t, "size"))
			ping := packets.NewControlPacket(packets.Pingresp)
			err := errors.Join(p.Write(&wire), ping.Write(&wire))
			p.Payload = p.Payload[:min(len(p.Payload), limit+1)]
			if err := errors.Join(err, p.Write(&want), ping.Write(&want)); err != nil {
				t.Fatal(err)
			}
		}
		got, err := io.ReadAll(bound(replay{from: iotest.HalfReader(&wire)}, limit))
		if err != nil || !bytes.Equal(got, want.Bytes()) {
			t.Fatalf("got %x, %v; want %x", got, err, want.Bytes())
		}
	})
}

func FuzzNoPacketThatIsHandedOnClaimsMoreThanTheLimit(f *testing.F) {
	f.Add([]byte("\x30\xff\xff\xff\x7f\x00\x01a0123456789abcdef"))
	f.Add([]byte("\x90\xff\xff\xff\x7f"))
	f.Add([]byte("\x32\x05\x00\x01a\x00\x01\xd0\x00"))
	f.Add([]byte("HTTP/1.1 400 Bad Request\r\n"))
	f.Fuzz(func(t *testing.T, wire []byte) {
		const limit = 8
		for c := bound(replay{from: bytes.NewReader(wire)}, limit); c.next() == nil; {
			if c.pass > maxPreamble+limit+1 || c.skip < 0 {
				t.Fatalf("%d bytes are handed on, and %d dropped", c.pass, c.skip)
			}
			if packet, err := packets.ReadPacket(c); err != nil || len(c.head)+c.pass > 0 {
				return
			} else if p, ok := packet.(*packets.PublishPacket); ok && len(p.Payload) > limit+1 {
				t.Fatalf("a payload has %d bytes", len(p.Payload))
			}
		}
	})
}
