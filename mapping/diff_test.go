package mapping

import (
	"strings"
	"testing"
)

const reviewed = `[points]
sp = { holding = 0, type = "int16", scale = 0.1, unit = "degC", verb = "set", range = [20.0, 90.0], exclude = [[40, 45]], max_step = 10, max_travel = { amount = 30, per = "1h" }, interlocks = [{ point = "level", max = 5 }] }
blind = { holding = 1, type = "int16", verb = "set", range = [0, 50], readable = false }
run = { holding = 10, type = "uint16", verb = "mode", values = { off = 0, on = 1, test = 2 }, override = "test", safe = "off" }
purge = { holding = 11, type = "uint16", verb = "actuate" }
trip = { holding = 20, type = "int16", verb = "override", safety_function = true }
level = { input = 0, type = "int16" }
`

const outlives = "an earlier start can land after the stop, and its approval outlives it"

func TestDiffSaysWhatChangedInUnitsAndWhichWay(t *testing.T) {
	for _, c := range []struct{ old, now, want string }{
		{"90.0]", "120.0]", "sp: upper limit 90 → 120 degC, LOOSER"},
		{"[20.0, 90.0]", "[10, 80]", "sp: lower limit 20 → 10 degC, LOOSER\nsp: upper limit 90 → 80 degC, tighter"},
		{"[20.0, 90.0], exclude = [[40, 45]]", "[50, 90]", "sp: lower limit 20 → 50 degC, tighter\nsp: exclude removed: [40, 45] degC, neutral"},
		{"[[40, 45]]", "[[40, 42], [42, 46]]", "sp: exclude [40, 45] degC → [40, 42] degC, [42, 46] degC, tighter"},
		{"[[40, 45]]", "[[40, 42], [43, 46]]", "sp: exclude [40, 45] degC → [40, 42] degC, [43, 46] degC, LOOSER"},
		{"[0, 50]", "[0, 40]", "blind: upper limit 50 → 40, LOOSER (unclear): it is never read, so a narrower band makes the worst case cheaper"},
		{"max_step = 10, ", "", "sp: max_step removed: 10 degC, LOOSER"},
		{`30, per = "1h"`, `30, per = "90m"`, "sp: max_travel 30 degC per 1h → 30 degC per 90m, tighter"},
		{`30, per = "1h"`, `30, per = "30s"`, "sp: max_travel 30 degC per 1h → 30 degC per 30s, LOOSER"},
		{"max = 5", "equals = 5", "sp: interlock level is at most 5 → level is 5, tighter"},
		{"max = 5", "min = 0, max = 6", "sp: interlock level is at most 5 → level is between 0 and 6, LOOSER"},
		{`"level", max`, `"trip", max`, "sp: interlock removed: level is at most 5, LOOSER\nsp: interlock added: trip is at most 5, tighter"},
		{`0, type = "int16" }`, `0, type = "int16", scale = 2 }`, "level: scale added: 2, LOOSER (unclear): it is read to judge sp"},
		{"holding = 0,", "holding = 2,", "sp: address holding 0 → holding 2, LOOSER (unclear)"},
		{"purge =", "vent =", "vent: name purge → vent, LOOSER (unclear): clients' write and standing lists go by name"},
		{`override = "test", `, "", "run: value test = 2 (override) → test = 2, LOOSER"},
		{"on = 1, ", "", "run: value removed: on = 1, tighter"},
		{"on = 1", "running = 1", "run: value on = 1 → running = 1, neutral"},
		{`safe = "off"`, `safe = ["off", "on"]`, "run: safe value added: on = 1, LOOSER: it is free, and passes every rule and a freeze"},
		{`, safe = "off"`, "", "run: stops removed: purge, LOOSER: " + outlives +
			"\nrun: safe value removed: off = 0, tighter: it can now be held, or refused in a freeze"},
		{`safe = "off"`, `safe = "off", stops = []`, "run: stops removed: purge, LOOSER: " + outlives},
		{`safe = "off"`, `safe = "off", stops = ["purge"]`, "comments, layout or other files changed, neutral"},
		{`safe = "off"`, `safe = "off", stops = ["purge", "sp"]`, "run: stops added: sp, tighter"},
		{`verb = "mode"`, `verb = "set"`, "run: verb mode → set, LOOSER"},
		{`"degC", verb = "set"`, `"degC", verb = "mode"`, "sp: verb set → mode, tighter\nrun: stops added: sp, tighter"},
		{`, safety_function = true`, "", "trip: safety function removed: yes, LOOSER"},
		{`"actuate"`, `"actuate", blast_radius = "broad"`, "purge: blast radius single → broad, tighter"},
		{`, verb = "actuate"`, "", "purge: verb actuate → read only, LOOSER (unclear): a request that covers it, and leaves it as it is, no longer counts as writing it\n" +
			"purge: reversibility irreversible → recoverable, neutral"},
		{"[points]", "[points]\nx = { holding = 2, type = 'int16' }", "x: point added: read only; holding 2; type int16, LOOSER: a request that covers it, and leaves it as it is, can now pass"},
		{"[points]", "[points]\nx = { holding = 3, type = 'int16' }", "x: point added: read only; holding 3; type int16, neutral"},
		{"[points]", "[points]\nx = { holding = 3, type = 'int16', same_as = 'sp' }", "x: alias added: set; holding 3; type int16; same_as sp, LOOSER"},
		{"purge =", "# purge =", "purge: point removed: actuate; holding 11; type uint16; reversibility irreversible, tighter"},
		{"[20.0, 90.0]", "[20, 90] ", "comments, layout or other files changed, neutral"},
		{"", "", ""},
	} {
		if !strings.Contains(reviewed, c.old) {
			t.Fatalf("the pack has no %q", c.old)
		}
		d := Diff(packOf(t, reviewed), packOf(t, strings.Replace(reviewed, c.old, c.now, 1)))
		var lines []string
		for _, change := range d.Changes {
			lines = append(lines, change.String())
		}
		if got := strings.Join(lines, "\n"); got != c.want || d.Looser != strings.Contains(c.want, "LOOSER") {
			t.Errorf("%s → %s:\n got %s\nwant %s", c.old, c.now, got, c.want)
		}
	}
}

func TestAnotherWayOfNumberingTheSameRegistersChangesNoVerdict(t *testing.T) {
	modicon, err := loadText(strings.Replace(header, `"wire"`, `"modicon"`, 1) + "[points]\np = { holding = 40001, type = 'int16', verb = 'mode' }")
	if err != nil {
		t.Fatal(err)
	}
	if d := Diff(packOf(t, "[points]\np = { holding = 0, type = 'int16', verb = 'mode' }"), modicon); d.Summary() != "0 looser, 0 tighter, 1 neutral" {
		t.Errorf("got %v", d.Changes)
	}
}

func TestAFirstPackIsLooserThanNoneAndNoneIsTighter(t *testing.T) {
	if pack := packOf(t, reviewed); !Diff(&Pack{}, pack).Looser || Diff(pack, &Pack{}).Looser {
		t.Errorf("got %v", Diff(pack, &Pack{}).Changes)
	}
}

func TestAnActuateThatBecomesReadOnlyIsLooserIfOnlyItsAliasLiesBesideAWritablePoint(t *testing.T) {
	const points = `[points]
sp = { holding = 0, type = 'int16', verb = 'set', range = [0, 8] }
second = { holding = 1, type = 'int16', same_as = 'dose' }
dose = { holding = 9, type = 'int16'`
	if d := Diff(packOf(t, points+", verb = 'actuate' }"), packOf(t, points+" }")); !d.Looser {
		t.Errorf("a block of sp and second was held and now passes, and the diff says %v", d.Changes)
	}
}

func TestAShortDiffHasTheLooserChangesFirstAndCountsTheRest(t *testing.T) {
	old, now := packOf(t, reviewed), packOf(t, strings.NewReplacer("max_step = 10", "max_step = 5", "on = 1", "running = 1", "[0, 50]", "[-1, 51]").Replace(reviewed))
	first, counts := DiffUpTo(old, now, 1)(nil)
	if len(first) != 1 || first[0] != Diff(old, now).Changes[0] || first[0].Point != "blind" || counts[Looser] != 2 || counts[Tighter] != 1 || counts[Neutral] != 1 {
		t.Errorf("got %v, %v", first, counts)
	}
}

func TestAPointThatBecomesReadOnlyIsLooserIfALapseOrAStopMadeItCountAsANeighbour(t *testing.T) {
	const points = `[points]
stop = { holding = 0, type = 'int16', verb = 'mode', safe = 0 }
p = { holding = 1, type = 'int16'`
	for keys, want := range map[string]bool{
		", verb = 'set', range = [0, 8]": false, ", verb = 'set', range = [0, 8], keepalive = '6s'": true, ", verb = 'mode'": true,
	} {
		if d := Diff(packOf(t, points+keys+" }"), packOf(t, points+" }")); d.Looser != want {
			t.Errorf("without%s the diff says %v", keys, d.Changes)
		}
	}
}

func TestFewerValuesAreLooserWhereAWriteAfterALapseIsPricedAsTheWorstCase(t *testing.T) {
	const point = `[points]
sp = { holding = 0, type = 'int16', verb = 'set', keepalive = '1s', max_step = 6, values = { `
	if d := Diff(packOf(t, point+"off = 0, on = 2, high = 8 } }"), packOf(t, point+"on = 2, high = 8 } }")); !d.Looser {
		t.Errorf("high was held after a lapse and now passes, and the diff says %v", d.Changes)
	}
}

func TestWhatOnlyLooksLikeANarrowingIsLooser(t *testing.T) {
	const point = "[points.p]\nholding = 0\ntype = 'uint16'\nverb = 'mode'\n"
	const dwelling = "values = { off = 0, on = 1 }\nmin_dwell = { off = '1h' }\n"
	for _, c := range [][2]string{
		{"range = [2, 8]", "range = [2, 8]\nvalues = { low = 2, none = 0 }"},
		{dwelling + "safe = 'off'", dwelling},
	} {
		if d := Diff(packOf(t, point+c[0]), packOf(t, point+c[1])); !d.Looser {
			t.Errorf("from %q to %q is only %v", c[0], c[1], d.Changes)
		}
	}
}
