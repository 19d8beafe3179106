package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"time"
)

// The tables of what an operator has halted. No fault may empty them, so the freeze file has them too.
const (
	FreezeTable          Table = "freeze" // under FreezeKey: the Freeze, as JSON
	DisabledPointsTable  Table = "disabled"
	DisabledRecipesTable Table = "disabled_recipes"

	FreezeKey = "gateway"
)

// Freeze is who told the gateway to hold the plant where it is.
type Freeze struct {
	By     string    `json:"by"`
	Since  time.Time `json:"since"`
	Reason string    `json:"reason,omitzero"`
	// Later has the latest of those who froze it while it was frozen already.
	Later []Freeze `json:"later,omitempty"`
}

// ID names the freeze as it stands. It changes when somebody adds to it.
func (f *Freeze) ID() string {
	sum := sha256.Sum256(encode(*f))
	return hex.EncodeToString(sum[:6])
}

// All lists each who froze, from the first.
func (f *Freeze) All() []Freeze {
	return append([]Freeze{{By: f.By, Since: f.Since, Reason: f.Reason}}, f.Later...)
}

// serialPlace has the serial number of the halts that the store has, which tells whether the freeze file's are newer.
var serialPlace = place{"halts", "serial"}

// IsHalt reports whether a change is to one of the tables of what an operator has halted.
func (c Change) IsHalt() bool {
	return c.Table == FreezeTable || c.Table == DisabledPointsTable || c.Table == DisabledRecipesTable
}

// halts are all the values of those tables at one time. They never change.
type halts struct {
	serial uint64
	values map[place][]byte
}

func (s State) halts() (h halts) {
	if serial := s.Tables[serialPlace.table][serialPlace.key]; len(serial) == 8 {
		h.serial = binary.BigEndian.Uint64(serial)
	}
	return h.after(s.delta().changes)
}

// after returns the halts that some changes of any tables lead to.
func (h halts) after(changes []Change) halts {
	copied := false
	for _, c := range changes {
		if !c.IsHalt() {
			continue
		}
		if !copied {
			values := map[place][]byte{}
			maps.Copy(values, h.values)
			h.values, copied = values, true
		}
		if h.values[c.place()] = c.Value; c.Value == nil {
			delete(h.values, c.place())
		}
	}
	return h
}

func (h halts) same(other halts) bool { return maps.EqualFunc(h.values, other.values, bytes.Equal) }

// beyond lists the halts that others lack, or have otherwise.
func (h halts) beyond(others halts) (changes []Change) {
	for at, value := range h.values {
		if !bytes.Equal(value, others.values[at]) {
			changes = append(changes, Change{at.table, at.key, value})
		}
	}
	return changes
}
