package cluster

import (
	"bytes"
	"testing"
	"time"

	"reeflexd/budgets"
	"reeflexd/internal/check"
	"reeflexd/internal/config"
	"reeflexd/internal/door/view"
	"reeflexd/store"
)

func (all boxes) expectOnce(texts ...string) {
	all[0].t.Helper()
	var chain []byte
	for _, r := range all.sameChain() {
		chain = append(chain, r.Body...)
	}
	for _, text := range texts {
		check.Equal(all[0].t, "the records of "+text, bytes.Count(chain, []byte(text)), 1)
	}
}

func TestAPartInDoubtThatWasAppliedIsNotMergedWhenItsMemberIsActiveAgain(t *testing.T) {
	all := startBoxes(t, config.Audit{})
	all.whole()
	active, j := all.active()
	check.Must(t, await(t.Context(), j.Append(noted("in doubt"), store.Soon)))
	check.Must(t, j.End())
	at, _ := active.replica.position()
	active.unsent.change(func() {
		active.unsent.Strays = []part{{ID: at.Landed[active.Member.Member], Entry: entry(noted("in doubt")), Sealed: true}}
	})
	all.commit(noted("later"))
	all.expectOnce("in doubt", "later")
}

func TestAMergeThatWasNotCommittedIsInTheChainOnce(t *testing.T) {
	for what, overtaken := range map[string]bool{"its line is sent": false, "its line is merged": true} {
		t.Run(what, func(t *testing.T) {
			all := startBoxes(t, config.Audit{})
			active := all.whole()
			lone := all.other(active)
			lone.shut()
			if overtaken {
				all.commit(noted("meanwhile"))
			}
			active.shut()
			all[2].shut()
			lone.start()
			check.Eventually(t, "it is cut off", func() bool { return lone.Role() == view.CutOff })
			lone.unsent.addStray(noted("a stray"))
			for _, text := range []string{"first gate", "second gate"} {
				j := lone.Begin()
				j.Append(noted(text), store.Later)
				j.Serve(func(_ string, made store.Entry, along ...store.Change) store.Commit {
					return j.Append(store.Entry{Records: made.Records, Changes: along}, store.Soon)
				})
				check.Must(t, j.End())
			}
			all[2].start()
			active.start()
			all.expectOnce("a stray", "first gate", "second gate")
		})
	}
}

// A merge that its member kept, and passed on, would come a second time from the member that made it.
func TestAMergeThatFailsLeavesNoChargeAndEndsItsGate(t *testing.T) {
	all := startBoxes(t, config.Audit{})
	all.whole()
	active, j := all.active()
	from := all.other(active).Member.Member
	all.other(active).shut()
	all[2].shut()
	j.Serve(func(_ string, made store.Entry, along ...store.Change) store.Commit {
		made.Changes = along
		return j.Append(made, store.Soon)
	})
	stray := noted("a stray")
	stray.Charges = []budgets.Charge{{Amount: 1, Until: time.Hour}}
	strays := []part{{ID: "1", Entry: entry(stray)}}
	for range 2 {
		check.Equal(t, "that it is merged", await(t.Context(), active.mergeInto(j, from, strays)) == nil, false)
	}
	check.Equal(t, "that the gate must begin anew", j.Superseded(), true)
	for _, p := range active.unsent.seal() {
		check.Equal(t, "what is kept of it", len(p.Entry.Charges)+len(p.Entry.Records), 0)
	}
}

func TestTheFileOfUnsentPartsIsSavedBeforeAnyIsSent(t *testing.T) {
	dir := t.TempDir()
	u := readUnsent(dir)
	u.push(part{ID: "1"})
	check.Must(t, u.save())
	u.push(part{ID: "2", Follows: "1"})
	var afterCrash []part
	o := newOutbox(u, func() error { return nil }, func(p part) error {
		afterCrash = lacking(readUnsent(dir).Line, "", p.ID)
		return nil
	})
	check.Must(t, o.sendLine())
	check.Equal(t, "the parts that a crash would have merged again", len(afterCrash), 0)
}
