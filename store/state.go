package store

import (
	"bytes"
	"errors"

	bolt "go.etcd.io/bbolt"

	"reeflexd/budgets"
)

// readState checks what it reads from bbolt against the head's checksum.
func readState(at moment) (State, error) {
	meta := at.Bucket(metaBucket)
	h, err := readHead(meta)
	if err != nil {
		return State{}, err
	}
	state := State{Uptime: h.plus(at.logged).uptime, Tables: map[Table]map[string][]byte{}}
	sum := checksum(metaBucket, recentKey, meta.Get(recentKey)) + checksum(metaBucket, markKey, meta.Get(markKey))
	err = at.Bucket(chargesBucket).ForEach(func(key, value []byte) error {
		sum += checksum(chargesBucket, key, value)
		return eachCharge(value, state.charge)
	})
	err = errors.Join(err, eachCharge(meta.Get(recentKey), state.charge), at.ForEach(func(name []byte, bucket *bolt.Bucket) error {
		table, ok := bytes.CutPrefix(name, []byte(tablePrefix))
		if !ok {
			return nil
		}
		return bucket.ForEach(func(key, value []byte) error {
			sum += checksum(name, key, value)
			state.change(Change{Table(table), string(key), value})
			return nil
		})
	}))
	if err == nil && sum != h.checksum {
		err = errors.New("its charges, holds or grants have been altered")
	}
	if err != nil {
		return State{}, err
	}
	for _, c := range at.logged.charges {
		state.charge(c)
	}
	for _, c := range at.logged.changes {
		state.change(c)
	}
	return state, nil
}

func (s *State) charge(c budgets.Charge) {
	if c.Until > s.Uptime {
		s.Charges = append(s.Charges, c)
	}
}

func (s *State) change(c Change) {
	if c.Value == nil {
		delete(s.Tables[c.Table], c.Key)
		return
	}
	if s.Tables[c.Table] == nil {
		s.Tables[c.Table] = map[string][]byte{}
	}
	s.Tables[c.Table][c.Key] = bytes.Clone(c.Value)
}

// delta is what turns an empty store into one with the state.
func (s State) delta() delta {
	d := delta{uptime: s.Uptime, charges: s.Charges}
	for table, values := range s.Tables {
		for key, value := range values {
			d.changes = append(d.changes, Change{table, key, value})
		}
	}
	return d
}
