package price

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/history"
	"reeflexd/internal/gate/state"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// consultHolds lets approvals and rejections have their say on a request that nothing denies.
func (p *Plan) consultHolds() {
	held := p.Verdict.Decision == decide.RequireApproval
	if p.Verdict.Decision == decide.Deny || !held && len(p.View.State.Holds().InForce(p.Client.Name)) == 0 {
		return
	}
	if p.Hold = p.rejected(held); p.Hold != nil {
		p.Verdict = Deny(RuleRejected)
		return
	}
	p.consider(p.ask(), p.coveredBy)
}

// consider turns a hold verdict into what the open holds make of it. A request that
// needs no approval still uses up one that was given for it: else it would pass twice.
func (p *Price) consider(q holds.Question, covers func(*state.Hold) bool) {
	book := p.View.State.Holds()
	find := func(status holds.Status, matches func(*state.Hold) bool) *state.Hold {
		for _, h := range book.InForce(q.Client) {
			if h.Status == status && matches(h) {
				return h
			}
		}
		return nil
	}
	// It is the same question as that of a hold which covers it.
	covering := find(holds.Approved, covers)
	if covering == nil {
		covering = find(holds.Pending, covers)
	}
	if covering != nil {
		q.Subject = covering.Subject
	} else {
		// A hold that replaces an outgrown one has its subject, and may show less than that one did.
		for slices.ContainsFunc(book.InForce(q.Client), func(h *state.Hold) bool { return h.Open() && h.Subject == q.Subject }) {
			q.Subject += "+"
		}
	}
	if p.Question = q; p.Verdict.Decision == decide.Allow {
		p.Hold = find(holds.Approved, func(h *state.Hold) bool { return h.Subject == q.Subject })
		return
	}
	switch p.Fate, p.Hold = book.Consider(&p.Question, p.View.Now); p.Fate {
	case holds.Release:
		p.Verdict = Allow(RuleApproved)
	case holds.Overflow:
		p.Verdict = Deny(RuleTooManyHolds)
	}
}

func (p *Plan) sameDevice(h *state.Hold) bool {
	return h.Detail.Device == p.Device.Name && h.Detail.Mapping == p.Device.Pack.Digest && h.Detail.Base == p.Device.Pack.Base
}

// coveredBy reports whether the request has every target of a hold, and asks for nothing that the hold does not show.
func (p *Plan) coveredBy(h *state.Hold) bool {
	if !p.sameDevice(h) || h.Detail.Recipe != nil || h.Detail.Request != p.FunctionRequest() {
		return false
	}
	// Most of a client's holds are about other points, and each trial of a refusal asks them all.
	if len(h.Points) > 0 && !p.Any(func(it *Item) bool { return it.Writable() && it.History.Ref == h.Points[0] }) {
		return false
	}
	shown, found := make(map[string]*audit.Write, len(h.Detail.Writes)), map[string]bool{}
	for i := range h.Detail.Writes {
		shown[h.Detail.Writes[i].Point] = &h.Detail.Writes[i]
	}
	for i := range p.Items {
		it := &p.Items[i]
		if !it.Writable() {
			continue
		}
		w, named := shown[it.History.Ref], h.Touches([]string{it.History.Ref})
		switch now := it.values(); {
		case it.asked() && !named:
			return false
		case named && !it.Kept:
			if found[it.History.Ref] = true; w == nil || !sameValue(w.To, now.To) || it.Charged() && !covers(it.Point.Parameter, w, &now) {
				return false
			}
		case it.bound && (w == nil || !covers(it.Point.Parameter, w, &now)):
			return false
		}
	}
	return len(found) == len(slices.Compact(slices.Clone(h.Points)))
}

// covers reports whether a write is a step in the direction shown that is no larger, from every value that may be in force.
func covers(p *mapping.Parameter, shown, now *audit.Write) bool {
	if !now.Carried && !sameValue(shown.To, now.To) {
		return false
	}
	within := func(from ot.Value) bool {
		return slices.ContainsFunc(shown.Froms(), func(seen ot.Value) bool {
			switch {
			case sameValue(from, seen) || history.Near(p, from, seen):
				return true
			case seen.Known():
				return (p.Verb == decide.Set || history.Continuous(p)) && !p.Beyond(from) && !slices.ContainsFunc(from.Items(), p.Beyond) &&
					history.Between(from, seen, shown.To, history.SlackOf(p))
			}
			// The worst case was shown, which says nothing of a value that is only bound.
			to := mapping.Reading{Value: now.To}
			return !now.Carried && p.Move(from, to).Step <= p.Move(seen, to).Step+history.SlackOf(p)
		})
	}
	return !slices.ContainsFunc(now.Froms(), func(from ot.Value) bool { return !sameValue(from, shown.To) && !within(from) })
}

// sameValue also holds for a value that has been through the store, where a float32 or bytes lose their type.
func sameValue(a, b ot.Value) bool {
	return history.Alike(a, b) || a.Type() != b.Type() && bytes.Equal(audit.Encode(a), audit.Encode(b))
}

// Raises reports whether the verdict needs a new hold.
func (p *Price) Raises() bool {
	return p.Verdict.Decision == decide.RequireApproval && p.Fate == holds.Ask
}

// ask names the points, their values now and after, and the mapping. It leaves out
// heartbeats and whatever stays as it is, and so the function code and the alias.
func (p *Plan) ask() holds.Question {
	q := holds.Question{Client: p.Client.Name, Exceeds: slices.Clone(p.Exceeds)}
	var lines []string
	for i := range p.Items {
		it := &p.Items[i]
		if it.asked() {
			q.Points = append(q.Points, it.History.Ref)
		}
		if it.asked() || it.bound {
			w := it.values()
			lines = append(lines, fmt.Sprintf("%q %s %s", it.History.Ref, w.Froms(), w.To))
		}
	}
	slices.Sort(q.Points)
	slices.Sort(lines)
	digest := sha256.Sum256([]byte(strings.Join(append(lines, p.Device.Pack.Digest, p.FunctionRequest()), "\n")))
	q.Subject = hex.EncodeToString(digest[:])
	return q
}

// FunctionRequest is the whole message of a vendor function, in hex, and otherwise empty.
func (p *Plan) FunctionRequest() string {
	if !p.Request.Writes[0].Area.Message() {
		return ""
	}
	return hex.EncodeToString(p.Request.Raw)
}

// values has as much of a write as an approval binds.
func (it *Item) values() audit.Write {
	w := audit.Write{From: it.From.Abridged(), To: it.To.Value.Abridged(), Carried: it.bound}
	if it.Charged() || it.bound {
		w.OrFrom = it.others()
	}
	return w
}

// HoldToFollow leaves out a hold that is about another value, whose approval would release nothing of this.
func (p *Price) HoldToFollow() string {
	if p.Hold == nil || p.Fate == holds.TooSoon {
		return ""
	}
	return p.Hold.ID
}
