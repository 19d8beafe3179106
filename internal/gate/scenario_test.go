package gate

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"reeflexd/budgets"
	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/gate/record"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

// TestScenarios plays the files of testdata/scenarios, whose README has their commands.
func TestScenarios(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("../../testdata/scenarios/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("there are no scenarios: %v", err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		check.Must(t, err)
		var titles, bodies []string
		for _, story := range strings.Split("\n"+string(text), "\n## ")[1:] {
			title, body, _ := strings.Cut(story, "\n")
			titles, bodies = append(titles, title), append(bodies, body)
		}
		audits := openAudit(t, path, titles)
		for i, title := range titles {
			t.Run(filepath.Base(path)+"/"+title, func(t *testing.T) {
				t.Parallel()
				r := newRig(t)
				play(r, bodies[i])
				r.expectPlainWords()
				audits.expect(r, title)
			})
		}
	}
}

func play(r *rig, story string) {
	var line string
	defer func() {
		if r.t.Failed() {
			r.t.Logf("at: %s\nlast result: %+v", line, r.lastResult())
		}
	}()
	for line = range strings.Lines(story) {
		command, _, _ := strings.Cut(line, "#")
		command, want, _ := strings.Cut(command, "=>")
		words := strings.Fields(command)
		switch {
		case len(words) == 0:
		case addresses[words[0]] != "":
			r.playWrite(words, strings.Fields(want))
		default:
			check.Equal(r.t, "the result", r.playCommand(words), strings.TrimSpace(want))
		}
	}
}

func (r *rig) numbers(words []string) (numbers []uint16) {
	for _, word := range words {
		if text, isFloat := strings.CutSuffix(word, "f"); isFloat && !strings.HasPrefix(word, "0x") {
			f, err := strconv.ParseFloat(text, 32)
			check.Must(r.t, err)
			bits := math.Float32bits(float32(f))
			numbers = append(numbers, uint16(bits>>16), uint16(bits))
			continue
		}
		n, err := strconv.ParseInt(word, 0, 32)
		check.Must(r.t, err)
		numbers = append(numbers, uint16(n))
	}
	return numbers
}

func (r *rig) pdus(function string, n []uint16) (pdus [][]byte) {
	switch function {
	case "fc5":
		return [][]byte{modbustest.WriteCoil(n[0], n[1] != 0)}
	case "fc6":
		return [][]byte{modbustest.WriteRegister(n[0], n[1])}
	case "fc15":
		return [][]byte{modbustest.WriteCoils(n[0], n[1:]...)}
	case "fc16":
		return [][]byte{modbustest.WriteRegisters(n[0], n[1:]...)}
	case "fc22":
		return [][]byte{modbustest.MaskWrite(n[0], n[1], n[2])}
	case "fc23":
		return [][]byte{modbustest.ReadWrite(0, 1, n[0], n[1:]...)}
	case "each":
		for _, value := range n[1:] {
			pdus = append(pdus, modbustest.WriteRegister(n[0], value))
		}
		return pdus
	}
	check.Equal(r.t, "the function", function, "raw")
	pdu := make([]byte, len(n))
	for i, b := range n {
		pdu[i] = byte(b)
	}
	return [][]byte{pdu}
}

// playWrite also checks that the device got the very bytes if the gate let them through, and else nothing.
func (r *rig) playWrite(words, want []string) {
	for _, pdu := range r.pdus(words[1], r.numbers(words[2:])) {
		before := len(r.device.Writes())
		code := r.send(words[0], pdu)
		result := r.lastResult()
		_, rule, _ := strings.Cut(result.Rule, "/")
		check.Equal(r.t, "the answer", fmt.Sprintf("%02X %s", code, rule), strings.Join(want, " "))
		var expected [][]byte
		if result.Outcome != "" && result.Outcome != ot.NotSent {
			expected = append(expected, pdu)
		}
		check.Equal(r.t, "what the device got", fmt.Sprintf("%x", r.device.Writes()[before:]), fmt.Sprintf("%x", expected))
	}
}

var areas = map[string]ot.Area{"holding": ot.Holding, "input": ot.Input, "coil": ot.Coil, "discrete": ot.Discrete}

func (r *rig) playCommand(words []string) string {
	ctx, args := r.t.Context(), words[1:]
	switch words[0] {
	case "set":
		n := r.numbers(args[1:])
		r.device.Set(areas[args[0]], n[0], n[1:]...)
	case "refuse":
		r.refuseAt(r.numbers(args))
	case "reads", "writes", "show":
		if len(args) == 0 {
			return r.playQuestion(words[0], args)
		}
		r.playDevice(words)
	case "in-units":
		_, rule, _ := strings.Cut(string(r.inUnits(args[0], "", args[1:]...).Rule), "/")
		return rule
	case "crash":
		r.crash()
	case "approve", "reject", "grant", "withdraw":
		_, err := r.Resolve(ctx, Act{Person: append(args, "lead")[1]}, r.Holds()[r.numbers(args[:1])[0]-1].ID, Choice(words[0]))
		return outcomeOf(err)
	case "top-up":
		return outcomeOf(r.topUp(args))
	case "freeze":
		return outcomeOf(r.Freeze(ctx, Act{Person: append(args, "lead")[0]}))
	case "unfreeze":
		return outcomeOf(r.Unfreeze(ctx, lead))
	case "wait":
		r.wait(r.duration(args[0]))
	case "set-clock":
		r.change(func() { r.now.Wall = r.now.Wall.Add(r.duration(args[0])) })
	case "restart":
		r.restart()
	case "edit", "change":
		old, replacement, _ := strings.Cut(strings.ReplaceAll(strings.Join(args[1:], " "), `\n`, "\n"), " -> ")
		r.edit(map[string]string{"config": "reeflexd.toml", "pack": "packs/plant/pack.toml"}[args[0]], old, replacement)
		if words[0] == "edit" {
			r.restart()
		}
	case "reload", "disable", "enable", "disabled":
		return r.playControl(words[0], args)
	case "trips", "reset":
		return r.playTrips(words[0], args)
	case "disk":
		r.playDisk(args[0])
	default:
		return r.playQuestion(words[0], args)
	}
	return ""
}

func (r *rig) playQuestion(question string, args []string) string {
	var answers []string
	switch question {
	case "holds":
		for _, h := range r.Holds() {
			answers = append(answers, strings.TrimSuffix(string(h.Status)+":"+string(h.Ending), ":"))
		}
	case "used":
		for _, gauge := range r.Usage().Gauges {
			if gauge.Client+gauge.Point == args[0] && (gauge.Used > 0 || !gauge.Observed) {
				answers = append(answers, string(gauge.Dimension)+"="+audit.Amount(gauge.Used))
			}
		}
	case "sentence":
		return record.Sentence(r.Holds()[r.numbers(args)[0]-1])
	case "progress":
		return r.progress(r.Holds()[r.numbers(args)[0]-1])
	case "reason":
		return r.lastResult().Reason
	case "next":
		return r.lastResult().Next
	case "leeway":
		x, err := r.Explain(r.t.Context(), Question{Client: args[0], Point: args[1]}, r.relay.Reader)
		check.Must(r.t, err)
		return x.Leeways[0].Words
	case "records":
		return strconv.Itoa(len(r.records(audit.Kind(args[0]))))
	case "last":
		records := r.records(audit.Kind(args[0]))
		sentence, _, _ := strings.Cut(records[len(records)-1].Sentence(), " Next: ")
		return sentence
	case "reads":
		return strconv.Itoa(r.device.Requests() - len(r.device.Writes()))
	case "get":
		return fmt.Sprint(r.device.Get(ot.Holding, r.numbers(args)[0]))
	case "changes":
		return fmt.Sprint(r.Tally().ChangedElsewhere["plant"])
	case "explain":
		x, err := r.Explain(r.t.Context(), Question{Client: args[0], Point: args[1], Value: args[2]}, r.relay.Reader)
		if err != nil {
			return outcomeOf(err)
		}
		return x.Decision.String() + " " + string(x.Rule)
	default:
		r.t.Fatalf("%q is no command", question)
	}
	return strings.Join(answers, " ")
}

func (r *rig) duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	check.Must(r.t, err)
	return d
}

// refuseAt makes the device refuse every read that covers one of some addresses.
func (r *rig) refuseAt(refused []uint16) {
	r.device.SetHook(func(f modbustest.Frame) (action modbustest.Action) {
		address, count := uint16(f.PDU[1])<<8|uint16(f.PDU[2]), uint16(f.PDU[4])
		if !modbustest.IsWrite(f.PDU) && slices.ContainsFunc(refused, func(a uint16) bool { return a-address < count }) {
			action.Exception = 2
		}
		return action
	})
}

// playDevice makes the device lag, or answer writes oddly.
func (r *rig) playDevice(words []string) {
	switch {
	case words[0] == "show":
		n := r.numbers(words[2:])
		r.shown.Set(areas[words[1]], n[0], n[1:]...)
	case words[0] == "writes":
		r.writes = words[1]
	case words[1] == "lag":
		r.shown = new(modbustest.Memory)
		for _, area := range areas {
			for address := range uint16(300) {
				r.shown.Set(area, address, r.device.Get(area, address))
			}
		}
	default:
		r.shown = nil
	}
	shown, writes := r.shown, r.writes
	r.device.SetHook(func(f modbustest.Frame) (action modbustest.Action) {
		switch write := modbustest.IsWrite(f.PDU); {
		case !write && shown != nil:
			action.Reply = shown.Execute(f.PDU)
		case write && writes == "refused":
			action.Exception = 4
		case write && writes == "unanswered":
			// A converter says so at once, where silence would make each scenario wait.
			r.device.Execute(f.PDU)
			action.Exception = 0x0B
		}
		return action
	})
}

func (r *rig) topUp(args []string) error {
	amount, err := strconv.ParseFloat(args[2], 64)
	check.Must(r.t, err)
	t := audit.TopUp{Client: args[0], Seconds: int64(r.duration(args[3]).Seconds())}
	if strings.Contains(args[1], ".") {
		t.Travel = map[string]float64{args[1]: amount}
	} else {
		t.Budgets = map[budgets.Dimension]float64{budgets.Dimension(args[1]): amount}
	}
	_, err = r.Grant(r.t.Context(), lead, t)
	return err
}

func (r *rig) playDisk(state string) {
	if state == "fails" {
		r.flush()
		r.setDisk(func() error { return errors.New("no space left on device") })
		return
	}
	r.setDisk(nil)
	r.flush()
}

func outcomeOf(err error) string {
	for name, known := range map[string]error{
		"not operator": ErrNotOperator, "not resolvable": ErrNotResolvable, "invalid": ErrInvalid,
		"approved already": ErrApprovedAlready, "no grant": ErrNoGrant, "not saved": ErrNotSaved, "cannot record": ErrCannotRecord,
	} {
		if errors.Is(err, known) {
			return name
		}
	}
	if err != nil {
		return err.Error()
	}
	return ""
}
