package e2e

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/door/mqtt"
	"reeflexd/internal/door/mqtt/broker"
	"reeflexd/internal/door/view"
)

// mqttStories are told with the embedded broker and, among the interop tests, with mosquitto.
var mqttStories = map[string]func(*testing.T, *hub){
	"a signed approval lets the retry through once":     approvalOverMQTT,
	"an approval releases nothing else":                 approvalIsNarrow,
	"no bad answer releases anything":                   badAnswers,
	"a retained answer is refused and cleared":          retainedAnswer,
	"an answer to an expired hold is refused":           expiredAnswer,
	"an altered request is refused and put back":        alteredRequest,
	"of racing answers exactly one counts":              racingAnswers,
	"junk neither keeps an answer out nor fills a disk": floodOfJunk,
	"a freeze cannot be replayed":                       signedFreeze,
	"the command line works while the broker is away":   brokerAway,
	"a stale request is cleared after a restart":        staleRequest,
}

func tellMQTTStories(t *testing.T, newHub func(testing.TB) *hub) {
	for name, story := range mqttStories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(t, newHub(t))
		})
	}
}

func TestWithTheEmbeddedBroker(t *testing.T) {
	t.Parallel()
	tellMQTTStories(t, embeddedHub)
}

func approvalOverMQTT(t *testing.T, h *hub) {
	s, w := startSite(t, h, ""), h.watch(t)
	id, request := s.hold(w)
	r := decoded[mqtt.Request](t, request)
	contains(t, r.Summary, "tuner wants to raise oven.temp_sp from 20 to 48 degC", "safe range 20 to 90 degC", "may add up to 30 % of a safe range", "expires at 20", "offers a grant")
	equal(t, "the safe range", *r.Writes[0].Range, [2]float64{20, 90})
	equal(t, "the request for a late subscriber", string(h.watch(t).request(id)), string(request))

	answer := s.ana.answer("approve", id, request)
	w.answer(id, answer)
	equal(t, "the approver", w.outcome(id, "approved").By, "human:ana")
	w.awaitCleared(id)
	s.oven().expect(passed, tempSP, step04)
	w.outcome(id, "consumed")
	w.refusedAnswer(id, answer, "not_resolvable")
	equal(t, "the writes at the device", len(s.device.Writes()), 1)

	w.latest("decisions", func(p []byte) bool { return bytes.Contains(p, []byte("approved_resubmission")) })
	for _, decision := range w.on("decisions") {
		conforming(t, "decision", decision)
	}
	equal(t, "the decisions published", len(w.on("decisions")), len(s.records(audit.Decision)))
	status := w.status(func(now mqtt.Status) bool { return now.AuditHead == s.status().AuditHead })
	equal(t, "the pack's digest", status.Devices[0].Mapping, r.Mapping)
	contains(t, s.cli("status"), h.URL+", connected")
	s.stop()
	w.status(func(now mqtt.Status) bool { return !now.Online })
}

func approvalIsNarrow(t *testing.T, h *hub) {
	const step09, tripLimit = 830, 110
	s := startSite(t, h, "[clients.other]\nfrom = ['127.0.0.2']\nwrite = ['oven.*']\nbudgets = { physical_envelope = 0.3 }\n")
	w := h.watch(t)
	id, request := s.hold(w)
	w.answer(id, s.ana.answer("approve", id, request))
	w.outcome(id, "approved")
	s.oven().expect(held, tempSP, step09)
	connect(t, "127.0.0.2", s.addr("oven"), 1).expect(held, tempSP, step04)
	s.oven().expect(2, tripLimit, step04)
	equal(t, "the writes at the device", len(s.device.Writes()), 0)
	s.oven().expect(passed, tempSP, step04)
}

func badAnswers(t *testing.T, h *hub) {
	viewer, removed := newSigner(t, "vic"), newSigner(t, "gone")
	s := newSite(t, h, viewer.config("viewer")+removed.config("operator"))
	s.start()
	w := h.watch(t)
	id, request := s.hold(w)
	s.stop()
	s.put("reeflexd.toml", strings.Replace(readText(t, s.args()[1]), removed.config("operator"), "", 1))
	s.start()
	s.awaitBroker(true)

	good, otherID := s.ana.answer("approve", id, request), strings.Repeat("0", 32)
	with := func(member string) []byte { return append([]byte("{"+member+","), good[1:]...) }
	codes := map[mqtt.Code]bool{}
	for _, c := range []struct {
		answer []byte
		code   mqtt.Code
	}{
		{[]byte("approve"), "invalid_json"},
		{with(`"decision":"reject"`), "invalid_json"},
		{[]byte(`{"decision":"approve","operator":"ana"}`), "unsigned"},
		{[]byte(`{"decision":"approve","operator":"ana","signature":"?"}`), "bad_signature"},
		{signer{name: "ana", key: viewer.key}.answer("approve", id, request), "bad_signature"},
		{s.ana.answer("approve", otherID, request), "bad_signature"},
		{bytes.Replace(s.ana.answer("reject", id, request), []byte("reject"), []byte("approve"), 1), "bad_signature"},
		{s.ana.answer("yes", id, request), "invalid_request"},
		{with(`"reason":"` + strings.Repeat("x", 1001) + `"`), "invalid_request"},
		{append(slices.Clone(good), bytes.Repeat([]byte(" "), 4<<20)...), "payload_too_large"},
		{viewer.answer("approve", id, request), "not_operator"},
		{removed.answer("approve", id, request), "unknown_operator"},
		{newSigner(t, "tuner").answer("approve", id, request), "unknown_operator"},
		{newSigner(t, "lead").answer("approve", id, request), "unknown_operator"},
	} {
		w.refusedAnswer(id, c.answer, c.code)
		s.oven().expect(held, tempSP, step04)
		codes[c.code] = true
	}
	equal(t, "the refusals recorded", len(s.records(audit.Refusal)), len(codes))
	w.refusedAnswer(otherID, good, "not_found")
	w.answer(id, with(`"reason":"`+strings.Repeat(`\ud83d\ude00`, 1000)+`"`))
	w.outcome(id, "approved")
}

func retainedAnswer(t *testing.T, h *hub) {
	s, w := startSite(t, h, ""), h.watch(t)
	id, request := s.hold(w)
	s.kill()
	w.status(func(now mqtt.Status) bool { return !now.Online })
	answer, topic := s.ana.answer("approve", id, request), "holds/"+id+"/resolve"
	w.publish(topic, answer, false)
	w.publish(topic, answer, true)
	stored := h.dial(t, edge1+topic)
	<-stored.Subscribed
	s.start()
	w.awaitRefusal("holds/"+id+"/result", answer, "retained")
	eventually(t, "it is cleared", func() bool { return len(stored.Inbox) > 0 && len((<-stored.Inbox).Payload) == 0 })
	s.oven().expect(held, tempSP, step04)
	equal(t, "the refusal's rule", s.records(audit.Refusal)[0].Rule, "reeflexd.answer/retained")
}

func expiredAnswer(t *testing.T, h *hub) {
	s, w := startSite(t, h, "[holds]\nttl = '2s'\n"), h.watch(t)
	s.oven().expect(held, tempSP, step04)
	id := cliJSON[[]view.Hold](s.gateway, "holds", "list", "--all")[0].ID
	equal(t, "the ending", w.outcome(id, "expired").Ending, holds.TimedOut)
	w.awaitCleared(id)
	for _, decision := range []string{"approve", "grant"} {
		w.refusedAnswer(id, s.ana.answer(decision, id, w.on("holds/" + id)[0]), "not_resolvable")
	}
	s.oven().expect(held, tempSP, step04)
}

func alteredRequest(t *testing.T, h *hub) {
	s, w := startSite(t, h, ""), h.watch(t)
	id, request := s.hold(w)
	altered := bytes.ReplaceAll(request, []byte("to 48 degC"), []byte("to 21 degC"))
	for i, spoiled := range [][]byte{altered, nil} {
		w.publish("holds/"+id, spoiled, true)
		w.latest("holds/"+id, func(p []byte) bool { return len(w.on("holds/"+id)) >= 3+2*i && bytes.Equal(p, request) })
	}
	w.refusedAnswer(id, s.ana.answer("approve", id, altered), "bad_signature")
	s.oven().expect(held, tempSP, step04)
}

func racingAnswers(t *testing.T, h *hub) {
	ben := newSigner(t, "ben")
	s, w := startSite(t, h, ben.config("operator")), h.watch(t)
	id, request := s.hold(w)
	var racing sync.WaitGroup
	for _, answer := range [][]byte{s.ana.answer("approve", id, request), ben.answer("reject", id, request)} {
		conn := h.dial(t, "unused")
		racing.Go(func() { conn.Publish(broker.Message{Topic: edge1 + "holds/" + id + "/resolve", Payload: answer})() })
	}
	racing.Wait()
	equal(t, "the loser's error", w.outcome(id, mqtt.Refused).Error, "not_resolvable")
	records := s.records(audit.Hold)
	equal(t, "the hold's records", len(records), 2)
	s.oven().expect(map[holds.Status]byte{holds.Approved: passed, holds.Rejected: refused}[records[1].Status], tempSP, step04)
}

func floodOfJunk(t *testing.T, h *hub) {
	const junk = 3000
	s, w := startSite(t, h, ""), h.watch(t)
	id, request := s.hold(w)
	forged, flooder := s.ana.answer("approve", id, nil), h.dial(t, "unused")
	for i := range junk {
		m := []broker.Message{
			{Topic: edge1 + "holds/" + id + "/resolve", Payload: forged},
			{Topic: edge1 + "holds/" + id + "/resolve", Payload: fmt.Append(nil, i)},
			{Topic: fmt.Sprintf("%sholds/%032x/resolve", edge1, i), Payload: forged},
		}[i%3]
		if flooder.Publish(m); i == junk/2 {
			w.answer(id, s.ana.answer("approve", id, request))
		}
	}
	w.outcome(id, "approved")
	s.oven().expect(passed, tempSP, step04)
	last := s.ana.answer("reject", id, request)
	flooder.Publish(broker.Message{Topic: edge1 + "holds/" + id + "/resolve", Payload: last})
	w.awaitRefusal("holds/"+id+"/result", last, "not_resolvable")
	equal(t, "few refusals were published", len(w.on("holds/"+id+"/result")) < junk/4, true)
	s.stop()
	counted := len(s.records(audit.Refusal))
	equal(t, "the refusals recorded one by one", counted, 4)
	for _, r := range s.records(audit.Repeat) {
		counted += r.Count
	}
	equal(t, "the refusals counted", counted, junk+1)
}

func signedFreeze(t *testing.T, h *hub) {
	viewer := newSigner(t, "vic")
	s, w := startSite(t, h, viewer.config("viewer")), h.watch(t)
	refuse := func(order []byte, code mqtt.Code) {
		t.Helper()
		before := len(w.on("freeze/result"))
		w.publish("freeze", order, false)
		result := w.latest("freeze/result", func([]byte) bool { return len(w.on("freeze/result")) > before })
		equal(t, "the error", decoded[mqtt.Result](t, result).Error, code)
		equal(t, "frozen", s.status().Frozen, false)
	}
	challenge := w.status(func(now mqtt.Status) bool { return now.Online }).Challenge
	refuse(viewer.freeze("north/edge-1", challenge), "not_operator")
	refuse(s.ana.freeze("north/edge-2", challenge), "bad_signature")
	order := conforming(t, "freeze", s.ana.freeze("north/edge-1", challenge))
	refuse(bytes.Replace(order, []byte("leak"), []byte("joke"), 1), "bad_signature")

	w.publish("freeze", order, false)
	w.result("freeze/result", func(r mqtt.Result) bool { return r.Status == mqtt.Frozen })
	equal(t, "who froze", w.status(func(now mqtt.Status) bool { return now.Frozen }).Freeze.By, "human:ana")
	s.oven().expect(refused, tempSP, 210)
	s.cli("unfreeze")
	refuse(order, "stale_challenge")
	s.kill()
	s.start()
	s.awaitBroker(true)
	refuse(order, "stale_challenge")
}

func brokerAway(t *testing.T, h *hub) {
	h.stop()
	s := newSite(t, h, "")
	s.start()
	contains(t, s.cli("status"), h.URL+", DOWN")
	s.oven().expect(held, tempSP, step04)
	s.cli("holds", "approve", s.onlyHold().ID)
	s.oven().expect(passed, tempSP, step04)
	s.oven().expect(held, tempSP, 200)
	h.start()
	h.watch(t).request(s.onlyHold().ID)
}

func staleRequest(t *testing.T, h *hub) {
	s, w := startSite(t, h, ""), h.watch(t)
	id, _ := s.hold(w)
	s.stop()
	config, unknown := readText(t, s.args()[1]), strings.Repeat("a", 32)
	offline, _, _ := strings.Cut(config, "[mqtt]")
	s.put("reeflexd.toml", offline)
	s.start()
	s.cli("holds", "reject", id)
	s.stop()
	w.publish("holds/"+unknown, bytes.Repeat([]byte("x"), 100_000), true)
	s.put("reeflexd.toml", config)
	s.start()
	equal(t, "who rejected", w.outcome(id, "rejected").By, "human:lead")
	w.awaitCleared(id)
	w.awaitCleared(unknown)
}
