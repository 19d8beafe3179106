package audit

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/ot"
)

// Sentence says what the record says in one line of plain words, safe for a terminal.
func (r *Record) Sentence() string { return Printable(r.sentence()) }

func (r *Record) sentence() string {
	switch r.Kind {
	case Decision:
		return r.decisionSentence()
	case Outcome:
		return joined(": ", r.Client+"'s write to "+r.Device+" "+outcomeWords[r.Outcome], r.Reason)
	case Repeat:
		return fmt.Sprintf("%d more from %s, %s: %s", r.Count, r.who(), r.Rule, r.Reason)
	case Hold:
		return joined(": ", joined(" by ", "hold "+ShortID(r.HoldID)+" of "+r.Client+" is "+string(r.Status), r.answerers()),
			endingWords[r.Ending], r.Reason)
	case Approval:
		return joined(": ", "hold "+ShortID(r.HoldID)+" of "+r.Client+" is approved by "+r.By+", and needs a second person", r.Reason)
	case Withdrawal:
		return joined(": ", r.By+" withdrew the grant of "+r.Grant.String(), r.Reason)
	case Refusal:
		return joined(" from ", joined(" to hold ", "refused a message over "+r.Address, ShortID(r.HoldID)), r.By) + ": " + r.Reason
	case Grant:
		return joined(": ", r.By+" granted "+r.Grant.String(), r.Reason)
	case Freeze:
		return joined(": ", r.By+" froze the gateway", r.Reason)
	case Unfreeze:
		return joined(": ", r.By+" unfroze the gateway", r.Reason)
	case Trip, TripEnded:
		return r.tripSentence()
	case Mapping:
		return r.mappingSentence()
	case Reload, ReloadRefused:
		return r.reloadSentence()
	case Disable, Enable:
		return joined(": ", r.By+" "+string(r.Kind)+"d "+strings.Join(r.Points, ", "), r.Reason)
	case Trust, Distrust:
		return r.trustSentence()
	case Fault:
		return joined(". Next: ", r.Reason, r.Next)
	case FaultEnded:
		return "this fault has ended: " + r.Reason
	case Gap:
		return cmp.Or(r.Reason, fmt.Sprintf("%d records were lost while the disk was failing", r.Count))
	}
	return r.Reason
}

func (r *Record) decisionSentence() string {
	line := fmt.Sprintf("%s %s: %s (%s).", r.Headline(), r.who(), r.Reason, r.Rule)
	for _, change := range r.ChangedElsewhere {
		line += fmt.Sprintf(" %s was changed elsewhere: it was acknowledged as %s, and read as %s.",
			change.Point, change.Acknowledged, change.Found)
	}
	for _, repair := range r.Repairs {
		line += " reeflexd " + repair + "."
	}
	return joined(" Next: ", joined(" ", line, OwnWords(r.Client, r.Stated)), r.Next)
}

// OwnWords quotes the reason that a client stated, so that it cannot pass for the gateway's. It is empty if there is none.
func OwnWords(client, stated string) string {
	if stated == "" {
		return ""
	}
	return fmt.Sprintf("(%s's own words, unchecked: %q)", client, stated)
}

// Headline is a decision in one or two words.
func (r *Record) Headline() string {
	words := [...][2]string{
		decide.Deny: {"DENIED", "would deny"}, decide.RequireApproval: {"HELD", "would hold"}, decide.Allow: {"allowed", "would allow"},
	}[*cmp.Or(r.Decision, new(decide.Deny))]
	if r.Observed {
		return words[1]
	}
	return words[0]
}

func (r *Record) answerers() string {
	if r.Status == holds.Approved && len(r.Approvers) > 1 {
		return strings.Join(r.Approvers, " and ")
	}
	return r.By
}

func (r *Record) who() string { return cmp.Or(r.Client, r.Address, "unknown senders") }

var outcomeWords = map[ot.Outcome]string{
	ot.Acknowledged:  "was acknowledged",
	ot.DeviceRefused: "was refused by the device",
	ot.NotSent:       "was not sent",
	ot.Unanswered:    "may or may not have been carried out",
}

var endingWords = map[holds.Ending]string{
	holds.TimedOut:        "its time ran out",
	holds.Unused:          "it was approved, but not used in time",
	holds.Moved:           "it was approved, but the value had moved",
	holds.Withdrawn:       "its grant was withdrawn",
	holds.Superseded:      "a later request of its client replaced it",
	holds.Overruled:       "another hold on the same point was rejected",
	holds.Stopped:         "a stop concerned one of its points",
	holds.Frozen:          "the gateway was frozen before the approval was used",
	holds.Disabled:        "its point or recipe was disabled",
	holds.Restarted:       "the daemon restarted before the approval was used",
	holds.Remapped:        "its mapping, device or client changed",
	holds.ApproverChanged: "the name, role or credentials of its first approver changed",
	holds.Outgrown:        "the retry exceeded a rule that the operator had not seen",
	holds.Needless:        "its client no longer needs it",
	holds.Unrecorded:      "the disk failed as the approval was being used",
}

// WhyEnded puts an ending into words.
func WhyEnded(ending holds.Ending) string { return endingWords[ending] }

func joined(separator, first string, rest ...string) string {
	for _, part := range rest {
		if part != "" {
			first += separator + part
		}
	}
	return first
}

func (w *Write) String() string {
	to, from := cmp.Or(w.ToName, w.To.String()), cmp.Or(w.FromName, w.From.String())
	if w.ToName == "" {
		to = joined(" ", to, w.Unit)
	}
	switch {
	case !w.To.Known():
		return w.Point
	case strings.HasSuffix(w.Envelope.Action.Ability, "/call"):
		return w.Point + "(" + strings.TrimSuffix(strings.TrimPrefix(to, "["), "]") + ")"
	case !w.From.Known():
		return w.Point + " to " + to
	case w.From.Equal(w.To):
		return w.Point + " at " + to
	}
	if w.FromUnread {
		from += " (not read)"
	}
	return w.Point + " from " + from + " to " + to
}

// Doubt names the other numbers that a point may have had, as " (it may also be at 50)", or is empty.
func (w *Write) Doubt() string {
	var others []string
	for _, value := range w.OrFrom {
		if value.IsNumber() && w.ToName == "" {
			others = append(others, value.String())
		}
	}
	if len(others) == 0 {
		return ""
	}
	return " (it may also be at " + strings.Join(others, " or ") + ")"
}

// ShortID is enough of an id to type.
func ShortID(id string) string { return id[:min(len(id), 8)] }

// Amount spells a budget's amount without the noise of float sums.
func Amount(amount float64) string {
	if math.IsInf(amount, 1) {
		return "unlimited"
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(amount, 'g', 6, 64), 64)
	return ot.Real(ot.Float64, rounded).String()
}

// Period spells a duration as people write it: 1h, 15m, 1m30s.
func Period(d time.Duration) string {
	if d >= time.Second {
		d = d.Round(time.Second)
	} else if d >= time.Millisecond {
		d = d.Round(time.Millisecond)
	}
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// Printable escapes whatever a terminal would act on or hide, so that users' text stays text.
func Printable(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// maxQuoted is how many bytes of an adapter's text a sentence shows. The envelope has them all.
const maxQuoted = 200

// AppendQuoted keeps an adapter's words apart from the gate's own.
func AppendQuoted(to []byte, text string) []byte {
	if len(text) > maxQuoted {
		return append(strconv.AppendQuote(to, strings.ToValidUTF8(text[:maxQuoted], "")), "…"...)
	}
	return strconv.AppendQuote(to, text)
}
