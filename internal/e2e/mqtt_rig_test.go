package e2e

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"reeflexd/internal/config/keys"
	"reeflexd/internal/demo"
	"reeflexd/internal/door/mqtt"
	"reeflexd/internal/door/mqtt/broker"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

const edge1 = "reeflex/north/edge-1/"

// A hub is a broker that can be restarted at one address.
type hub struct {
	broker.Settings
	start, stop func()
}

func embeddedHub(t testing.TB) *hub {
	address := netip.MustParseAddrPort(freeAddress(t))
	h := &hub{Settings: broker.Settings{URL: "tcp://" + address.String()}}
	h.start = func() {
		eventually(t, "the broker has its port", func() bool {
			b, err := demo.StartBroker(int(address.Port()))
			if err == nil {
				h.stop = sync.OnceFunc(func() { must(t, b.Close()) })
			}
			return err == nil
		})
	}
	h.start()
	t.Cleanup(func() { h.stop() })
	return h
}

func (h *hub) config() string {
	text := "\n[mqtt]\n"
	for key, value := range map[string]string{
		"broker": h.URL, "username": h.Username, "password_file": h.PasswordFile, "ca_file": h.CAFile, "cert_file": h.CertFile, "key_file": h.KeyFile,
	} {
		if value != "" {
			text += fmt.Sprintf("%s = %q\n", key, value)
		}
	}
	return text
}

func (h *hub) dial(t testing.TB, filters ...string) *broker.Conn {
	t.Helper()
	conn, err := broker.Dial(context.Background(), &h.Settings, broker.Session{ClientID: rand.Text(), Filters: filters, MaxPayload: 1 << 20})
	must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// A signer spells out the signed text for itself, as a foreign client would.
type signer struct {
	name, file string
	key        ed25519.PrivateKey
}

func newSigner(t testing.TB, name string) signer {
	file := filepath.Join(t.TempDir(), name+".key")
	key, err := keys.Generate(file)
	must(t, err)
	return signer{name, file, key}
}

func (s signer) config(role string) string {
	return fmt.Sprintf("\n[people.%s]\nroles = [%q]\npublic_key = %q\n", s.name, role, keys.FormatPublic(keys.Public(s.key)))
}

func (s signer) sign(format string, args ...any) string {
	return base64.StdEncoding.EncodeToString(ed25519.Sign(s.key, fmt.Appendf(nil, format, args...)))
}

func (s signer) answer(decision, id string, request []byte) []byte {
	return fmt.Appendf(nil, `{"decision":%q,"operator":%q,"signature":%q}`, decision, s.name,
		s.sign("reeflexd-resolve-v1\n%s\n%s\n%s\n%x", id, decision, s.name, sha256.Sum256(request)))
}

func (s signer) freeze(gateway, challenge string) []byte {
	return fmt.Appendf(nil, `{"challenge":%q,"operator":%q,"signature":%q,"reason":"leak"}`, challenge, s.name,
		s.sign("reeflexd-freeze-v1\n%s\n%s\n%s\nleak", gateway, challenge, s.name))
}

// A site is an oven behind a gateway, a broker, and ana, who is an operator.
type site struct {
	*gateway
	device *modbustest.Device
	hub    *hub
	ana    signer
}

// newSite holds any step above 0.3 of the oven's range, and does not start.
func newSite(t testing.TB, h *hub, more string) *site {
	s := &site{device: modbustest.NewDevice(t), hub: h, ana: newSigner(t, "ana")}
	s.device.Set(ot.Holding, tempSP, 200)
	s.gateway = newGateway(t, modbusDevice("oven", s.device.Addr(), 1)+tuner+"budgets = { physical_envelope = 0.3 }\n"+
		s.ana.config("operator")+h.config()+more)
	return s
}

func startSite(t testing.TB, h *hub, more string) *site {
	s := newSite(t, h, more)
	s.start()
	s.awaitBroker(true)
	return s
}

func (s *site) awaitBroker(connected bool) {
	s.t.Helper()
	eventually(s.t, fmt.Sprint("the broker's connected is ", connected), func() bool { return s.status().Broker.Connected == connected })
}

// step04 is a step of 0.4 from the oven's first setpoint.
const step04 = 480

// hold returns the id and the request of a step of 0.4.
func (s *site) hold(w *watcher) (string, []byte) {
	s.t.Helper()
	s.oven().expect(held, tempSP, step04)
	id := s.onlyHold().ID
	return id, w.request(id)
}

// A watcher keeps all that the gateway publishes, and checks it against the schemas.
type watcher struct {
	t    testing.TB
	conn *broker.Conn
	mu   sync.Mutex
	seen []broker.Message
}

func (h *hub) watch(t testing.TB) *watcher {
	t.Helper()
	w := &watcher{t: t, conn: h.dial(t, edge1+"holds/+", edge1+"holds/+/result", edge1+"freeze/result", edge1+"reset/result", edge1+"status", edge1+"decisions")}
	go func() {
		for {
			select {
			case m := <-w.conn.Inbox:
				w.mu.Lock()
				w.seen = append(w.seen, m)
				w.mu.Unlock()
			case <-w.conn.Done():
				return
			}
		}
	}()
	select {
	case <-w.conn.Subscribed:
	case <-w.conn.Done():
		t.Fatal(w.conn.Err())
	}
	return w
}

func (w *watcher) on(topic string) (payloads [][]byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, m := range w.seen {
		if m.Topic == edge1+topic {
			payloads = append(payloads, m.Payload)
		}
	}
	return payloads
}

// latest waits until the newest message on a topic is as wanted.
func (w *watcher) latest(topic string, wanted func([]byte) bool) (payload []byte) {
	w.t.Helper()
	eventually(w.t, topic+" is as wanted", func() bool {
		all := w.on(topic)
		if len(all) > 0 {
			payload = all[len(all)-1]
		}
		return len(all) > 0 && wanted(payload)
	})
	return payload
}

func (w *watcher) request(id string) []byte {
	w.t.Helper()
	return conforming(w.t, "request", w.latest("holds/"+id, func(p []byte) bool { return len(p) > 0 }))
}

func (w *watcher) awaitCleared(id string) {
	w.t.Helper()
	w.latest("holds/"+id, func(p []byte) bool { return len(p) == 0 })
}

func (w *watcher) status(wanted func(mqtt.Status) bool) (status mqtt.Status) {
	w.t.Helper()
	conforming(w.t, "status", w.latest("status", func(p []byte) bool {
		status = decoded[mqtt.Status](w.t, p)
		return wanted(status)
	}))
	return status
}

func (w *watcher) result(topic string, wanted func(mqtt.Result) bool) (result mqtt.Result) {
	w.t.Helper()
	eventually(w.t, topic+" has the result", func() bool {
		return slices.ContainsFunc(w.on(topic), func(p []byte) bool {
			result = decoded[mqtt.Result](w.t, conforming(w.t, "result", p))
			return wanted(result)
		})
	})
	return result
}

func (w *watcher) outcome(id string, status mqtt.Outcome) mqtt.Result {
	w.t.Helper()
	return w.result("holds/"+id+"/result", func(r mqtt.Result) bool { return r.Status == status })
}

func (w *watcher) publish(topic string, payload []byte, retained bool) {
	w.t.Helper()
	equal(w.t, "the broker's acknowledgement", w.conn.Publish(broker.Message{Topic: edge1 + topic, Payload: payload, Retained: retained})(), true)
}

func (w *watcher) answer(id string, answer []byte) {
	w.t.Helper()
	w.publish("holds/"+id+"/resolve", conforming(w.t, "resolve", answer), false)
}

func (w *watcher) awaitRefusal(topic string, payload []byte, code mqtt.Code) {
	w.t.Helper()
	digest := mqtt.Digest(payload[:min(len(payload), mqtt.MaxAnswer+1)])
	w.result(topic, func(r mqtt.Result) bool { return r.Answers == digest && r.Error == code })
}

func (w *watcher) refusedAnswer(id string, answer []byte, code mqtt.Code) {
	w.t.Helper()
	w.publish("holds/"+id+"/resolve", answer, false)
	w.awaitRefusal("holds/"+id+"/result", answer, code)
}

func decoded[T any](t testing.TB, payload []byte) (value T) {
	t.Helper()
	must(t, json.Unmarshal(payload, &value))
	return value
}

func conforming(t testing.TB, name string, payload []byte) []byte {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile("../../docs/schemas/mqtt/" + name + ".json")
	must(t, err)
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(payload))
	must(t, err)
	if err := schema.Validate(value); err != nil {
		t.Fatalf("%s\n%v", payload, err)
	}
	return payload
}
