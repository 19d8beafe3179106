package notify

import (
	"bytes"
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/record"
	"reeflexd/store"
)

const (
	// deniedFor is how long a denial stays one case with those like it. A target that fails is tried for as long.
	deniedFor = time.Hour
	// A start looks at this many records, as far as they are this young, for what the daemon before it has not told.
	lateRecords, lateFor = 10_000, deniedFor / 2
	maxDenials           = 1000
)

// Records is the audit.
type Records interface {
	Span() (store.Span, error)
	Records(after, last uint64) iter.Seq2[store.Record, error]
}

// untold has the rules that refuse for a passing circumstance, or for one that is an event of its own.
var untold = []decide.Rule{
	price.RuleNoAnswer, price.RuleCancelled, price.RuleCannotRecord, price.RuleInDoubt, price.RuleTripped,
	// An operator's answer came twice, or too late.
	"reeflexd.answer/not_resolvable", "reeflexd.answer/not_found", "reeflexd.answer/approved_already",
	"reeflexd.answer/stale_challenge", "reeflexd.answer/cannot_record",
}

// A denial is all that one rule has refused of one client at one device, with no pause of deniedFor. It has the words of the first.
type denial struct {
	Client string `json:"client,omitzero"`
	Device string `json:"device,omitzero"`
	Text   string `json:"text"`
	// Last moves by whole periods of repeats, so that a cyclic client does not wear out the flash.
	Since time.Time `json:"since"`
	Last  time.Time `json:"last"`
}

// MayTellOfDenial picks the records that a notifier follows. A count of free writes has an outcome.
func MayTellOfDenial(r *audit.Record) bool {
	switch r.Kind {
	case audit.Decision:
		return r.Decision != nil && *r.Decision == decide.Deny && !r.Observed && !slices.Contains(untold, r.Rule)
	case audit.Refusal:
		return !slices.Contains(untold, r.Rule)
	case audit.Repeat:
		return r.Outcome == ""
	default:
		return r.Kind == audit.Trip
	}
}

// noteDenials takes records in their order. It may be given one twice.
func (m *memory) noteDenials(records []*audit.Record, now time.Time) {
	maps.DeleteFunc(m.Denials, func(_ string, d *denial) bool { return now.Sub(d.Last).Abs() >= deniedFor })
	tripped := map[string]bool{}
	for _, r := range records {
		if r.Kind == audit.Trip {
			tripped[r.DecisionID] = true
		}
	}
	for _, r := range records {
		sender := r.Client
		if r.Kind == audit.Refusal {
			sender = cmp.Or(r.By, "via:"+r.Address) // Its repeats are counted under this name.
		}
		key := strings.Join([]string{sender, r.Device, string(r.Rule)}, "/")
		switch d := m.Denials[key]; {
		case r.Kind == audit.Trip, tripped[r.DecisionID], now.Sub(r.Time) > lateFor:
		case d != nil && r.Time.Sub(d.Last) >= record.RepeatPeriod:
			d.Last = r.Time
		case d == nil && r.Kind != audit.Repeat && len(m.Denials) < maxDenials:
			m.Denials[key] = &denial{r.Client, r.Device, cut(denialWords(r), maxSentence), r.Time, r.Time}
		}
	}
}

func denialWords(r *audit.Record) string {
	if r.Kind == audit.Refusal {
		return "The gateway " + r.Sentence() + "."
	}
	return "A request of " + cmp.Or(r.Client, r.Address, "an unknown sender") + " was denied: " + r.Reason + "."
}

func (m *memory) denialEvents() (events []event) {
	for key, d := range m.Denials {
		events = append(events, event{
			kind: config.OnDenied, key: key, version: d.Since.UTC().Format(time.RFC3339Nano),
			since: d.Since, last: d.Last, client: d.Client, device: d.Device, text: d.Text,
		})
	}
	return events
}

// lateDenials reads the end of the audit. What cannot be read is a fault of the store, which is told as such.
func lateDenials(from Records) (found []*audit.Record) {
	span, err := from.Span()
	if err != nil {
		return nil
	}
	for stored, err := range from.Records(max(span.Floor, span.Head.Seq-min(span.Head.Seq, lateRecords)), span.Head.Seq) {
		if err != nil {
			break
		}
		mayBe := slices.ContainsFunc([]string{`"deny"`, `"refusal"`, `"trip"`}, func(word string) bool { return bytes.Contains(stored.Body, []byte(word)) })
		if r := new(audit.Record); mayBe && json.Unmarshal(stored.Body, r) == nil && MayTellOfDenial(r) {
			found = append(found, r)
		}
	}
	return found
}
