package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"reeflexd/internal/audit"
	"reeflexd/internal/door/view"
	"reeflexd/ot"
	"reeflexd/store"
)

var errMerging = errors.New("another merge is under way")

// freezing is the entry of a freeze that no gate has made.
func freezing(by, reason string) store.Entry {
	now := time.Now().UTC().Truncate(time.Millisecond)
	return store.Entry{
		Records: [][]byte{audit.Encode(&audit.Record{Time: now, Kind: audit.Freeze, By: by, Reason: reason})},
		Changes: []store.Change{{Table: store.FreezeTable, Key: store.FreezeKey, Value: encode(store.Freeze{By: by, Since: now, Reason: reason})}},
	}
}

func freezeIn(row []byte) (freeze *store.Freeze) {
	if json.Unmarshal(row, &freeze, anyText) != nil {
		return nil
	}
	return freeze
}

// Freeze is for a member with no gate. It reports whether the active member has the freeze. If not, this one keeps it until it does.
func (m *Member) Freeze(ctx context.Context, by, reason string) (merged bool, err error) {
	m.unsent.addStray(freezing(by, reason))
	err = m.unsent.save()
	ctx, cancel := context.WithTimeout(ctx, linkPatience)
	defer cancel()
	for m.LocalFreeze() != nil {
		if !ot.Pause(ctx, tick/4) {
			return false, err
		}
	}
	return true, nil
}

// deliverStrays gives what only this member has to its own gate, or else to the active member.
func (m *Member) deliverStrays() {
	if m.unsent.hasLine() && m.journal.Load() == nil && m.Role() != view.CutOff && m.ready() != nil {
		m.abandonLine()
	}
	// In this order, since Begin drops the strays that were applied.
	j := m.journal.Load()
	strays := m.unsent.strays()
	if len(strays) == 0 {
		m.unsent.saveIfDue(!m.unsent.hasLine())
		return
	}
	if m.unsent.saveIfDue(j == nil); j != nil {
		if commit := m.mergeInto(j, m.Member, strays); commit == nil || await(m.ctx, commit) != nil {
			return
		}
	} else if active := m.Active(); active == "" || active == m.Member || m.sendStrays(active, strays) != nil {
		return
	}
	m.unsent.dropStrays(strays)
	_ = m.unsent.save() // The status has the cause.
}

// abandonLine is for a member that stands by.
func (m *Member) abandonLine() {
	m.outbox.sending.Lock()
	defer m.outbox.sending.Unlock()
	if active := m.Active(); m.journal.Load() == nil && active != "" && active != m.Member {
		m.unsent.keepLineIf(func(part) bool { return false })
	}
}

func (m *Member) sendStrays(to string, strays []part) error {
	c, err := m.link.dial(to, forMerge)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := send(steadily{c}, strays); err != nil {
		return err
	}
	c.allow(2 * linkPatience)
	return awaitAnswer(c)
}

func (m *Member) receiveStrays(c *connection, from string) error {
	strays, err := receive[[]part](steadily{c})
	if err != nil {
		return answer(c, err)
	}
	if commit := m.mergeInto(m.spending(), from, strays); commit != nil {
		return answer(c, await(m.ctx, commit))
	}
	return answer(c, ErrNoMajority)
}

// mergeInto returns nil if the journal has no gate.
func (m *Member) mergeInto(j *Journal, from string, strays []part) store.Commit {
	m.merging.Lock()
	defer m.merging.Unlock()
	if j == nil || j.merge.Load() == nil {
		return nil
	}
	return j.take(from, strays)
}

// take merges one lot at a time, so that the store's mark never passes a part that it lacks.
func (j *Journal) take(from string, strays []part) store.Commit {
	if over, err := j.mergeResult(); !over || err != nil {
		return newBatch().end(cmp.Or(err, errMerging))
	}
	at, _ := j.member.replica.position()
	if strays = lacking(strays, string(j.member.replica.row(mergedPrefix+from)), at.Landed[from]); len(strays) == 0 {
		return newBatch().end(nil)
	}
	var made store.Entry
	for _, p := range strays {
		add(&made, p.whole())
	}
	along := []store.Change{{Table: clusterTable, Key: mergedPrefix + from, Value: []byte(strays[len(strays)-1].ID)}}
	for _, c := range made.Changes {
		if c.Table == filesTable {
			along = append(along, c)
		}
	}
	commit := (*j.merge.Load())(from, made, along...)
	j.lastMerge.Store(&commit)
	return commit
}

// mergeResult is that of the gate's last merge.
func (j *Journal) mergeResult() (over bool, err error) {
	commit := j.lastMerge.Load()
	if commit == nil {
		return true, nil
	}
	select {
	case <-(*commit).Done():
		return true, (*commit).Err()
	default:
		return false, nil
	}
}

// lacking leaves out the parts that were merged and whose answer was lost, and those that were applied after all.
func lacking(strays []part, merged, landed string) []part {
	strays = after(strays, merged)
	return without(strays, leadingTo(strays, landed))
}

func marksMerge(c store.Change) bool {
	return c.Table == clusterTable && strings.HasPrefix(c.Key, mergedPrefix)
}

// leadingTo returns the part with an id, if it is there, and those that it follows. A part is applied only after those.
func leadingTo(parts []part, id string) []part {
	last := slices.IndexFunc(parts, func(p part) bool { return p.ID == id })
	if last < 0 {
		return nil
	}
	first := last
	for first > 0 && parts[first].Follows == parts[first-1].ID {
		first--
	}
	return parts[first : last+1]
}
