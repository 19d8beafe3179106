package replay

import (
	"strings"
	"testing"
	"time"

	"reeflexd/ot"
)

const dial = `
[points.dial]
holding = 150
type = "uint16"
verb = "set"
range = [0, 100]

[points.dial_fine]
same_as = "dial"
holding = 151
type = "uint16"
scale = 0.1
`

func TestAnUnreadWriteIsReplayedFromTheValueThatTheGateKnew(t *testing.T) {
	text := plantText(t) + dial
	for name, moveTo90 := range map[string]func(p *latePlant){
		"at an alias": func(p *latePlant) { p.send("optimiser", 151, 900) },
		"by hand": func(p *latePlant) {
			p.pending, p.shown[holding(150)] = nil, ot.Word(90)
			p.send("optimiser", 150, 101) // It is denied, and read for.
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newLatePlant(t, plantPack(t, text))
			p.send("optimiser", 150, 10)
			p.send("optimiser", 150, 10)
			moveTo90(p)
			p.wait(time.Minute)
			p.send("optimiser", 150, 12)
			p.gate.Stop()
			findings, _ := p.replayWith("plant", plantPack(t, strings.Replace(text, "holding = 150", "holding = 150\nmax_step = 20", 1)))
			if all := strings.Join(findings, "\n"); !strings.Contains(all, "plant.dial from 90 to 12") {
				t.Errorf("the step of 78 is not among:\n%s", all)
			}
		})
	}
}
