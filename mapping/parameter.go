package mapping

import (
	"math"
	"slices"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/internal/tomlfile"
	"reeflexd/ot"
)

var (
	// verbKeys mean something only for a point with a verb.
	verbKeys = []string{
		"exclude", "safe", "override", "carries", "stops", "max_step", "max_travel", "max_writes",
		"max_rate", "max_reversals", "max_changes", "min_dwell", "on_limit", "trip_for", "toward_safe",
		"interlocks", "current_from", "keepalive", "reversibility", "blast_radius", "approvals",
	}
	// parameterKeys belong to the parameter, which aliases share.
	parameterKeys = slices.Concat(
		[]string{"description", "waive", "unit", "readable", "heartbeat", "verb", "safety_function", "range", "values"}, verbKeys)
)

// Each write searches these lists, and each alias lays them out again.
const (
	maxValues  = 256
	maxList    = 64
	MaxAliases = 16
)

const (
	// modeLapse is what keepalive = true means on a mode.
	modeLapse = 5 * time.Second
	// longestWait bounds settle and the period of a keepalive.
	longestWait = 24 * time.Hour
)

func (d *draft) readParameter() {
	t := d.table
	d.readMeaning()
	d.Unit, _ = t.Get("unit").Text()
	d.Heartbeat, _ = t.Get("heartbeat").Bool()
	d.readKeepalive()
	if readable, ok := t.Get("readable").Bool(); ok {
		d.WriteOnly = !readable
	}
	d.readRange()
	d.readValues()
	d.readSafe()
	d.RangeOpen = d.opensRange()
	d.MaxStep, _ = positive(t.Get("max_step"))
	d.MaxTravel = readLimit(t.Get("max_travel"), positive)
	d.MaxWrites = readLimit(t.Get("max_writes"), count)
	d.readOverTime()
	d.readResponse()

	switch {
	case d.Heartbeat:
		const hint, message = "remove it, or remove heartbeat", "a heartbeat takes any value at any time, so it has no verb and no rules"
		refuse(t.Among(slices.Concat([]string{"verb", "range", "values", "max_length"}, verbKeys)...), hint, message)
		if d.SafetyFunction {
			t.Get("safety_function").Problemf(hint, message)
		}
	case !t.Get("verb").Present():
		refuse(t.Among(verbKeys...), "add a verb, or remove this", "has no effect on a point without a verb, which is read only")
	case d.Verb != "":
		d.checkVerbKeys()
		d.checkOverTime()
	}
}

// readMeaning reads what points, functions and methods have in common.
func (d *draft) readMeaning() {
	t := d.table
	d.Description, _ = t.Get("description").Prose()
	d.readWaivers()
	d.readApprovals()
	d.Verb, _ = tomlfile.OneOf(t.Get("verb"), decide.PhysicalVerbs...)
	d.SafetyFunction, _ = t.Get("safety_function").Bool()
	d.Reversibility, d.BlastRadius = decide.Recoverable, decide.Single
	if d.Verb == decide.Actuate || d.Verb == decide.Flash {
		d.Reversibility = decide.Irreversible
	}
	if word, ok := tomlfile.OneOf(t.Get("reversibility"), decide.Reversibilities...); ok {
		d.Reversibility = word
	}
	if word, ok := tomlfile.OneOf(t.Get("blast_radius"), decide.BlastRadii...); ok {
		d.BlastRadius = word
	}
}

// checkVerbKeys looks at which keys stand together, and so holds even where one of them was wrong.
func (d *draft) checkVerbKeys() {
	t := d.table
	if len(t.Among("range", "values")) == 0 {
		const hint = "add range = [MIN, MAX] or values = { NAME = NUMBER }"
		switch {
		case d.Verb == decide.Set && d.Type == ot.Opaque:
			t.Get("verb").Problemf(`use "mode", "actuate" or "flash"`, "nothing bounds a structure or bytes, so it cannot be a set")
		case d.Verb == decide.Set && d.Type == ot.String:
			if !t.Get("max_length").Present() {
				t.Get("verb").Problemf(`add values = ["A", "B"]; or max_length = BYTES, for free text`, "a set of a string needs values or max_length")
			}
		case d.Verb == decide.Set:
			t.Get("verb").Problemf(hint, "a set needs a range or values")
		default:
			refuse(t.Among("max_step", "max_travel"), hint, "needs a range or values, to size a step from an unknown value")
		}
	}
	if safe := t.Get("safe"); !safe.Present() {
		refuse(t.Among("carries"), "add safe, or remove carries", "points are carried by a safe value, and there is none")
		refuse(t.Among("stops"), "add safe, or remove stops", "only a safe value stops anything, and there is none")
	} else {
		d.checkMayBeSafe(safe)
	}
	switch field := t.Get("keepalive"); {
	case !d.Keepalive:
	case d.Verb != decide.Set && d.Verb != decide.Mode || t.Get("max_writes").Present():
		field.Problemf("remove it: every write to this point counts", "is only for a set or a mode with no max_writes")
	case d.Lapse == 0 && !d.WriteOnly:
		field.Problemf(giveLapse, "needs a period on a set that can be read")
	}
}

const giveLapse = `write the time after which the device lets the value lapse, as in keepalive = "6s"`

func (d *draft) readKeepalive() {
	field := d.table.Get("keepalive")
	if !field.IsBool() {
		d.Lapse, d.Keepalive = field.Duration(time.Millisecond, longestWait)
	} else if d.Keepalive, _ = field.Bool(); d.Keepalive && d.Verb == decide.Mode {
		d.Lapse = modeLapse
	}
}

func (d *draft) checkMayBeSafe(safe tomlfile.Field) {
	if d.SafetyFunction || d.Verb == decide.Override || d.Verb == decide.Flash {
		safe.Problemf("remove it: a safe value passes every rule", "a safety function, an override and a flash have no safe value")
	}
}

func positive(field tomlfile.Field) (float64, bool) {
	number, ok := field.Number()
	if ok && number.Float() <= 0 {
		field.Problemf("write a number above 0, or leave the limit out", "must be above 0, not %s", number)
		return 0, false
	}
	return number.Float(), ok
}

func count(field tomlfile.Field) (float64, bool) {
	n, ok := field.Int(1, math.MaxInt32)
	return float64(n), ok
}

func readLimit(field tomlfile.Field, amount func(tomlfile.Field) (float64, bool), otherKeys ...string) *budgets.Limit {
	const hint = `write it as { amount = 30, per = "1h" }`
	if !field.Present() {
		return nil
	}
	limit := &budgets.Limit{}
	if !field.IsTable() {
		field.Problemf(hint, "needs an amount and a period")
		return limit
	}
	t, _ := field.Table()
	t.Allow(append([]string{"amount", "per"}, otherKeys...)...)
	limit.Amount, _ = amount(t.Get("amount").Required(hint))
	limit.Per, _ = t.Get("per").Required(hint).Period()
	return limit
}

// checkAddress holds the parameter against one of its addresses.
func (d *draft) checkAddress() {
	if !d.ReadOnly() && (d.Area == ot.Input || d.Area == ot.Discrete) {
		d.table.Get(d.Area.String()).Problemf("use holding or coil; or make this a point of its own, with no verb or heartbeat",
			"this table cannot be written, and %s is not read only", d.Primary.Name)
	}
	if d.WriteOnly && d.IsMember() {
		d.table.Get("member").Problemf("remove readable = false", "a member cannot be told from its neighbours in a structure that is not read")
	}
	if d.WriteOnly && d.Packed() {
		d.table.Get("bits").Problemf("map the whole register, with a name in values for each word that may be written",
			"a field cannot be told from its neighbours in a word with readable = false")
	}
}
