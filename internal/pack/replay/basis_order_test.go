package replay

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"reeflexd/internal/check"
)

// A record keeps few of the values in force. The reading must prove no more of those in the replay than it did in the gate.
func TestAReplayChargesTheSameAfterUnreadValuesThatComeTwice(t *testing.T) {
	pack := plantPack(t, plantText(t)+dial)
	synctest.Test(t, func(t *testing.T) {
		p := newLatePlant(t, pack)
		p.lag, p.pace = 150*time.Millisecond, 7*time.Millisecond
		for _, value := range []uint16{10, 10, 10, 90, 10, 90} {
			p.send("optimiser", 150, value)
		}
		p.wait(2 * time.Second)
		p.send("agent", 150, 10)
		p.send("optimiser", 150, 10)

		r := newReplay(p.config, Options{Found: func(f Finding) error { return errors.New(f.String()) }})
		for _, record := range p.records {
			check.Must(t, r.play(record))
		}
		r.now = p.now
		check.Equal(t, "the charges", usedOf(r.gate), usedOf(p.gate))
	})
}
