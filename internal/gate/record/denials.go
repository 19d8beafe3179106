package record

import (
	"fmt"
	"slices"
	"strings"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/price"
	"reeflexd/mapping"
	"reeflexd/ot"
)

func denial(p *price.Plan, it *price.Item) (reason, next string) {
	write := it.Write()
	what, point, rule := write.String(), it.Point, it.Verdict.Rule
	remap := "if it should be written, map it in the device's pack, and have that reviewed"
	switch {
	case it.Problem != nil && it.Row == price.RowBadValue:
		return problemWords(it, &write)
	case rule == price.RuleUnreadable:
		return fmt.Sprintf("%s cannot be judged, because %s cannot be read", write.Point, it.Unreadable), NextAfter[rule]
	case rule == price.RuleInDoubt:
		return "this write keeps bits of " + write.Point + ", and the device does not show the last value sent to it yet", NextAfter[rule]
	case point == nil && it.InStructure():
		return unmappedMemberWords(p, it)
	case it.Spare() && it.Unreadable != "":
		return write.Point + " has bits that are not mapped, and it cannot be read", NextAfter[price.RuleUnreadable]
	case it.Spare():
		changed := (uint16(it.Writes[0].Value.Uint()) ^ uint16(p.Cells(it.Writes[0].Address)[0].Uint())) &^ it.Writes[0].Keep
		return fmt.Sprintf("%s changes the bits 0x%04X, which are not mapped", write.Point, changed&it.Mask), remap
	case point == nil:
		return write.Point + " is not mapped", remap
	case it.Row == price.RowUnmapped:
		return fmt.Sprintf("%s is read only (%s)", write.Point, point.Primary.Place), remap
	case rule == price.RuleNotPermitted:
		return fmt.Sprintf("%s is not in the write list of %s", what, p.Client.Name),
			fmt.Sprintf("if it should be, add %q to clients.%s.write", write.Point, p.Client.Name)
	case rule == price.RuleBadValue:
		return badValue(it, &write)
	case rule == decide.OutsideOperatingEnvelope:
		bounds, what := blame(it, what)
		return fmt.Sprintf("%s is outside the safe range %s (%s)", what, strings.TrimSpace(bounds.Range.String()+" "+bounds.Unit), point.Primary.Place),
			"write a value inside the range; no approval releases this one"
	case rule == decide.SafetyFunctionOverride && point.SafetyFunction:
		return fmt.Sprintf("%s writes to a safety function (%s)", what, point.Primary.Place), NextAfter[rule]
	case rule == decide.SafetyFunctionOverride:
		return fmt.Sprintf("%s overrides a protection (%s)", what, point.Primary.Place), NextAfter[rule]
	case mapping.IsRule(rule):
		return ruleWords(it, what)
	case rule == price.RuleInterlock:
		return interlockWords(p, it, what)
	}
	return fmt.Sprintf("%s is systemic and cannot be undone (%s)", what, point.Primary.Place), NextAfter[decide.SafetyFunctionOverride]
}

// blame narrows a write down to the element or argument that is at fault, and finds its bounds.
func blame(it *price.Item, what string) (*mapping.Point, string) {
	bounds, part := it.Point.Blame(it.To)
	if part != "" {
		what += ": " + part
	}
	return bounds, what
}

// notLaidOut says why an argument of a call is unknown, if there is a word for that.
func notLaidOut(call ot.Value) error {
	for _, argument := range call.Items() {
		if why := argument.WhyUnknown(); why != nil {
			return why
		}
	}
	return nil
}

func badValue(it *price.Item, write *audit.Write) (reason, next string) {
	point, what := blame(it, write.String())
	typed := !it.Writes[0].Area.Numbered()
	switch {
	case it.Partial && !it.Twice:
		return fmt.Sprintf("%s is written in part: it is a %s in %d registers from %s", write.Point, point.Type, point.Cells, point.Address),
			"write all of its registers in one request, and check the client's addressing"
	case it.Twice:
		return write.Point + " is written twice in one request", "write it once"
	case it.To.Flaw == mapping.NotListed:
		return fmt.Sprintf("%s is not among its values (%s)", what, point.Primary.Place), "write one of " + point.Choices()
	case it.To.Flaw == mapping.Excluded:
		return fmt.Sprintf("%s is inside a forbidden band (%s)", what, point.Primary.Place), fmt.Sprintf("write a value outside %v", point.Exclude)
	case it.To.Flaw == mapping.TooLong:
		return fmt.Sprintf("%s is longer than %d bytes (%s)", what, point.MaxLength, point.Primary.Place), "write a shorter text; a character outside ASCII takes 2 to 4 bytes"
	case typed && it.To.Flaw == mapping.NotFinite:
		return what + " is NaN or infinite", "write a finite number"
	case typed && notLaidOut(it.Writes[0].Value) != nil:
		return fmt.Sprintf("%s is given a structure that cannot be laid out, before an argument with limits: %v", write.Point, notLaidOut(it.Writes[0].Value)),
			"send exactly the structure that the server defines; if it defines none, the arguments that follow it can have no limits"
	case typed && unread(it.Writes[0].Value):
		return write.Point + " is given a value that is null, has a status, or is a structure before another item",
			"send a plain value; a structure that is not mapped by its members must be in the last item of its request"
	case typed:
		return fmt.Sprintf("%s takes %s, and is given %s (%s)", write.Point, it.Point.Shape(), shapeOf(it.Writes[0].Value), point.Primary.Place),
			"send exactly that type; if the server's own type is another, have the pack corrected"
	case it.To.Flaw == mapping.NotFinite:
		return write.Point + " is given NaN or infinity", "write a finite number, and check the client's word order"
	}
	return fmt.Sprintf("%s is given a value that is no %s", write.Point, point.Type), "write it in the point's own type"
}

// shapeOf says what kind of value was sent, however large it is.
func shapeOf(v ot.Value) string {
	switch items := v.Items(); {
	case !v.Known():
		return "no value, or one with a status other than Good"
	case !v.IsArray():
		return "one " + v.Type().String()
	case v.Type() != ot.Mixed:
		return fmt.Sprintf("an array of %d %s", len(items), v.Type())
	default:
		types := make([]string, min(len(items), maxNamed))
		for i := range types {
			types[i] = items[i].Type().String()
		}
		return "(" + listed(types, len(items), ", ") + ")"
	}
}

// unread reports whether a door could not vouch for a value, or for one of its parts.
func unread(v ot.Value) bool { return !v.Known() || slices.ContainsFunc(v.Items(), unread) }

func interlockWords(p *price.Plan, it *price.Item, what string) (reason, next string) {
	on := it.Interlock.Point
	name := p.Device.Name + "." + on.Name
	reason = fmt.Sprintf("%s needs %s to be %s (%s), ", what, name, it.Interlock.Wants(), it.Point.Primary.Place)
	read, _ := p.ValueOf(on)
	switch value, fails := p.Failing(it.Interlock, true); {
	case !fails:
		return reason + "and this request changes it", "write the two in separate requests"
	case it.Interlock.Met(read) && on.CurrentFrom == nil && !value.Known():
		return reason + "and that may have ended, by a stop or a lapsed keepalive", "write again once it has been set anew"
	case it.Interlock.Met(read) && on.CurrentFrom == nil:
		return reason + "and it may be " + on.Spell(value) + ", which was sent and is not shown yet", "write again once the device shows that the interlock is met"
	case !value.Known():
		return reason + "and it cannot be read", NextAfter[price.RuleUnreadable]
	default:
		return reason + "and it is " + on.Spell(value), "write again once the interlock is met"
	}
}
