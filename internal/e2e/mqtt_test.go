package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/door/mqtt"
	"reeflexd/internal/door/mqtt/broker"
	"reeflexd/ot/modbus/modbustest"
)

func readText(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func TestOneGrantFreesAnOptimiserWhoseRequestWasSuperseded(t *testing.T) {
	t.Parallel()
	h := embeddedHub(t)
	s, w := startSite(t, h, ""), h.watch(t)
	id, request := s.hold(w)
	oven := s.oven()
	eventually(t, "a newer request replaces it", func() bool {
		return oven.send(modbustest.WriteRegisters(tempSP, step04+1)) == held && s.onlyHold().ID != id
	})
	equal(t, "the ending", w.outcome(id, "expired").Ending, holds.Superseded)
	newer := s.onlyHold().ID
	w.refusedAnswer(id, s.ana.answer("approve", id, request), "not_resolvable")
	grant := s.ana.answer("grant", id, request)
	w.answer(id, grant)
	w.outcome(id, "granted")
	w.awaitCleared(newer)
	oven.expect(passed, tempSP, step04+2)
	s.stop()
	s.start()
	s.awaitBroker(true)
	w.refusedAnswer(id, grant, "not_resolvable")
	equal(t, "the grants", len(s.records(audit.Grant)), 1)
}

func TestAnApprovalSurvivesTroubleAtEachStep(t *testing.T) {
	t.Parallel()
	troubleAtEachStep(t, embeddedHub)
}

// troubleAtEachStep restarts the broker, or kills the daemon, before one step of an approval.
func troubleAtEachStep(t *testing.T, newHub func(testing.TB) *hub) {
	for _, victim := range []string{"broker", "daemon"} {
		for _, step := range []string{"the write", "the request", "the answer", "the retry", "the replay"} {
			t.Run(victim+" before "+step, func(t *testing.T) {
				t.Parallel()
				approveWithTrouble(t, newHub(t), victim, step)
			})
		}
	}
}

func approveWithTrouble(t *testing.T, h *hub, victim, step string) {
	s, w := startSite(t, h, ""), h.watch(t)
	before := func(this string) {
		switch {
		case this != step:
			return
		case victim == "broker":
			h.stop()
			s.awaitBroker(false)
			h.start()
		default:
			s.kill()
			s.start()
		}
		s.awaitBroker(true)
		w = h.watch(t)
	}
	before("the write")
	s.oven().expect(held, tempSP, step04)
	id := s.onlyHold().ID
	before("the request")
	request := w.request(id)
	before("the answer")
	equal(t, "the request", string(w.request(id)), string(request))
	answer := s.ana.answer("approve", id, request)
	w.answer(id, answer)
	w.outcome(id, "approved")
	first := w
	before("the retry")
	if victim == "daemon" && step == "the retry" {
		equal(t, "the end of the unused approval", first.outcome(id, "expired").Ending, holds.Restarted)
		w.refusedAnswer(id, answer, "not_resolvable")
		id, request = s.hold(w)
		answer = s.ana.answer("approve", id, request)
		w.answer(id, answer)
		w.outcome(id, "approved")
	}
	s.oven().expect(passed, tempSP, step04)
	before("the replay")
	w.refusedAnswer(id, answer, "not_resolvable")
	equal(t, "the writes at the device", len(s.device.Writes()), 1)
}

func TestTheOperatorsTerminalApprovesAndFreezesAcrossABrokersRestart(t *testing.T) {
	t.Parallel()
	h := embeddedHub(t)
	s := startSite(t, h, "")
	keyboard, keys, err := os.Pipe()
	must(t, err)
	defer keys.Close()
	var screen lockedBuffer
	cmd := exec.Command(binary, "operator", "--broker", h.URL, "--key", s.ana.file)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = keyboard, &screen, &screen
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill() }) // It may have exited.
	at := func(text, key string) {
		t.Helper()
		eventually(t, "the screen shows "+text, func() bool { return strings.Contains(screen.String(), text) })
		_, err := keys.WriteString(key)
		must(t, err)
	}
	at("Gateway north/edge-1 is online", "")
	h.stop()
	at("The broker is away", "")
	h.start()
	s.oven().expect(held, tempSP, step04)
	at("[a] approve", "a")
	at("is approved by human:ana", "")
	s.oven().expect(passed, tempSP, step04)
	at("from 20 to 48 degC", "f")
	at("Freeze north/edge-1?", "y")
	at("FROZEN", "q")
	must(t, cmd.Wait())
	equal(t, "frozen", s.status().Frozen, true)
}

func TestKeygenPrintsLinesThatTheConfigurationTakesAndNeverOverwrites(t *testing.T) {
	t.Parallel()
	g := newGateway(t, "")
	file := g.dir + "/ana.key"
	g.put("reeflexd.toml", preamble+g.cli("keygen", "ana", "--out", file))
	contains(t, g.cli("check"), "people 2")
	key := readText(t, file)
	out, err := g.try("keygen", "ana", "--out", file)
	equal(t, "a second keygen fails", err != nil, true)
	contains(t, out, "never overwritten")
	equal(t, "the key", readText(t, file), key)
}

func TestAnAdaptersHoldIsApprovedOverMQTTButNotByWhoeverItActsFor(t *testing.T) {
	t.Parallel()
	h, ana, ben := embeddedHub(t), newSigner(t, "ana"), newSigner(t, "ben")
	_, bot, _ := startHTTP(t, h.config()+ana.config("operator")+ben.config("operator"))
	w, forAna := h.watch(t), modeChange.with(`agent.on_behalf_of="ana"`, `params={"note":"`+strings.Repeat("x", 2*mqtt.MaxAnswer)+`"}`)
	w.status(func(now mqtt.Status) bool { return now.Online })
	id := bot.decide(forAna).heldBy("mode_change_live")
	request := w.request(id)
	w.refusedAnswer(id, ana.answer("approve", id, request), "actor_is_approver")
	bot.decide(forAna.approved(id)).unreleased("not_approved")
	w.answer(id, ben.answer("approve", id, request))
	w.outcome(id, "approved")
	bot.decide(forAna.approved(id)).is("allow", "approved_resubmission")
	conforming(t, "decision", w.latest("decisions", func(p []byte) bool { return strings.Contains(string(p), "approved_resubmission") }))
}

func TestABrokerThatStopsReadingHoldsUpNeitherDecisionsNorTheDaemonsEnd(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	g, bot, _ := startHTTP(t, (&hub{Settings: broker.Settings{URL: "tcp://" + listener.Addr().String()}}).config())
	conn, err := listener.Accept()
	must(t, err)
	defer conn.Close()
	const connack = "\x20\x02\x00\x00"
	_, err = conn.Write([]byte(connack))
	must(t, err)
	large := edit.with(`remarks={"note":"` + strings.Repeat("x", 30_000) + `"}`)
	for i := range 200 {
		bot.decide(large.in(fmt.Sprint(i))).allowed()
	}
	g.stop()
}
