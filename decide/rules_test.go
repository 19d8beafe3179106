package decide

import (
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
)

var defaults = NewPolicy(DefaultProtectedRefs, DefaultAuthorityWords)

// envelope reads "verb environment reversibility blast_radius externality", where - is absent.
func envelope(words string) Envelope {
	var w []Word
	for word := range strings.FieldsSeq(words) {
		w = append(w, Word(strings.TrimPrefix(word, "-")))
	}
	return Envelope{Action: Action{Verb: w[0]}, Target: Target{Environment: w[1]}, Axes: Axes{w[2], w[3], w[4]}}
}

func TestTheFirstRuleThatMatchesWins(t *testing.T) {
	safety := func(e *Envelope) { e.Target.SafetyFunction = true }
	fraction := func(f float64) func(*Envelope) {
		return func(e *Envelope) { e.Magnitude.Physical.EnvelopeFraction = f }
	}
	ref := func(ref string) func(*Envelope) { return func(e *Envelope) { e.Target.Ref = ref } }
	ability := func(ability string) func(*Envelope) { return func(e *Envelope) { e.Action.Ability = ability } }
	for _, c := range []struct {
		words     string
		with      func(*Envelope)
		overspent Overspent
		decision  Decision
		rule      Rule
	}{
		{words: "delete production irreversible systemic internal", decision: Deny, rule: IrreversibleSystemic},
		{words: "delete staging irreversible systemic internal", decision: Allow, rule: DefaultAllow},
		{words: "override staging reversible single physical", decision: Deny, rule: SafetyFunctionOverride},
		{words: "override dev reversible single physical", decision: Allow, rule: DefaultAllow},
		{words: "override production reversible single internal", decision: Allow, rule: DefaultAllow},
		{words: "set_limit prod reversible single physical", with: safety, decision: Deny, rule: SafetyFunctionOverride},
		{words: "read prod reversible single physical", with: safety, decision: Allow, rule: DefaultAllow},
		{words: "actuate prod irreversible single physical", with: safety, decision: RequireApproval, rule: PhysicalIrreversible},
		{words: "set stg reversible single physical", with: fraction(1), decision: Allow, rule: DefaultAllow},
		{words: "set stg reversible single physical", with: fraction(math.Nextafter(1, 2)), decision: Deny, rule: OutsideOperatingEnvelope},
		{words: "set live reversible single physical", with: fraction(math.NaN()), decision: Deny, rule: OutsideOperatingEnvelope},
		{words: "set test reversible single physical", with: fraction(2), decision: Allow, rule: DefaultAllow},
		{words: "flash prd irreversible broad physical", decision: RequireApproval, rule: IrreversibleBroad},
		{words: "flash prd irreversible scoped physical", decision: RequireApproval, rule: PhysicalIrreversible},
		{words: "mode production reversible single physical", overspent: Overspent{Others: true}, decision: RequireApproval, rule: ModeChangeLive},
		{words: "mode staging reversible single physical", decision: Allow, rule: DefaultAllow},
		{words: "delete dev reversible single internal", overspent: Overspent{true, true}, decision: RequireApproval, rule: SessionDeleteBudget},
		{words: "read dev reversible single internal", overspent: Overspent{Others: true}, decision: RequireApproval, rule: CumulativeBudget},
		{words: "delete prod irreversible single internal", with: ref("/tmp/../VAR//lib/db"), decision: RequireApproval, rule: ProtectedAsset},
		{words: "delete prod irreversible single internal", with: ref("/srv"), decision: RequireApproval, rule: ProtectedAsset},
		{words: "delete prod irreversible single internal", with: ref("/srv2/x"), decision: Allow, rule: DefaultAllow},
		{words: "update prod reversible single internal", with: ability("aws/attachIAMPolicy"), decision: RequireApproval, rule: AuthorityChange},
		{words: "update prod reversible single internal", with: ability("shop/stroller-migrant"), decision: Allow, rule: DefaultAllow},
		{words: "list prod reversible single internal", with: ability("users/roles"), decision: Allow, rule: ReadOnlyInternal},

		{words: "update production - - internal", decision: RequireApproval, rule: UnclassifiedAction},
		{words: "update moon irreversible systemic internal", decision: RequireApproval, rule: UnclassifiedAction},
		{words: "update production reversible - internal", decision: Allow, rule: DefaultAllow},
		{words: "override production - - physical", decision: Deny, rule: SafetyFunctionOverride},
		{words: "set production - - physical", with: fraction(1.5), decision: Deny, rule: OutsideOperatingEnvelope},
		{words: "override moon reversible single physical", decision: RequireApproval, rule: UnclassifiedAction},
		{words: "update moon reversible single internal", overspent: Overspent{Others: true}, decision: RequireApproval, rule: CumulativeBudget},
		{words: "override staging reversible single pysical", decision: RequireApproval, rule: UnclassifiedAction},
		{words: "override dev reversible single pysical", decision: Allow, rule: DefaultAllow},
		{words: "read production reversible single -", decision: Allow, rule: DefaultAllow},
		{words: "OVER\u200bRIDE ＰＲＯＤ reversible single Physi\u00adcal", decision: Deny, rule: SafetyFunctionOverride},
	} {
		e := envelope(c.words)
		if c.with != nil {
			c.with(&e)
		}
		if got, _ := defaults.Decide(e.Canonical(), c.overspent, nil); got != (Verdict{c.decision, c.rule}) {
			t.Errorf("%s (%+v, %s): got %v, want %v %s", c.words, e.Target, e.Action.Ability, got, c.decision, c.rule)
		}
	}
}

func TestAHoldListsEveryRuleThatItExceeds(t *testing.T) {
	e := envelope("flash production irreversible broad physical")
	_, got := defaults.Decide(e.Canonical(), Overspent{Others: true}, nil)
	if want := []Rule{IrreversibleBroad, PhysicalIrreversible, CumulativeBudget}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAVerbTakesItsMostGuardedMeaning(t *testing.T) {
	for _, c := range []struct {
		words, ability string
		want           Verb
	}{
		{"set dev reversible single physical", "plc/clear", Set},
		{"set dev reversible single internal", "", Update},
		{"set_temperature dev reversible single physical", "", Update},
		{"GET dev reversible single internal", "", Read},
		{"findOneAndDelete dev reversible single internal", "", Delete},
		{"dELeTe dev reversible single internal", "", Delete},
		{"get_and_send dev reversible single internal", "", Emit},
		{"refund dev reversible single internal", "", Transact},
		{"list dev reversible single internal", "db/drop-table", Delete},
		{"list dev reversible single internal", "drop/show-table", Read},
		{"frobnicate dev irreversible single internal", "", Delete},
		{"frobnicate dev recoverable single internal", "", Update},
	} {
		e := envelope(c.words)
		e.Action.Ability = c.ability
		if got := e.Canonical().Verb; got != c.want {
			t.Errorf("%s (%s): got %s, want %s", c.words, c.ability, got, c.want)
		}
	}
}

func TestAWideActionCountsAsMany(t *testing.T) {
	for radius, want := range map[string]int64{"single": 3, "scoped": 3, "broad": 10, "systemic": 20, "-": 20} {
		e := envelope("update dev reversible " + radius + " internal")
		e.Magnitude.Count = 3
		if got := e.Canonical().Count; got != want {
			t.Errorf("%s: got %d, want %d", radius, got, want)
		}
	}
}

func TestTheFractionOfAMove(t *testing.T) {
	for _, c := range [][3]float64{{55, 62, 0.1}, {85, 92, 1.0286}, {200, 60, 1}, {Unknown, 62, 0.6}, {55, 55, 0}, {55, 13, 1.1}} {
		if got := (Range{20, 90}).Fraction(c[0], c[1]); math.Abs(got-c[2]) > 5e-5 {
			t.Errorf("%v to %v: got %v, want %v", c[0], c[1], got, c[2])
		}
	}
}

func TestAFractionIsAboveOneExactlyWhenTheValueIsOutside(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		low := rapid.Float64Range(-1e9, 1e9).Draw(t, "low")
		r := Range{low, low + rapid.Float64Range(1e-3, 1e12).Draw(t, "span")}
		requested := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{
			r.Min, r.Max, math.Nextafter(r.Min, math.Inf(-1)), math.Nextafter(r.Max, math.Inf(1)),
		})).Draw(t, "requested")
		f := r.Fraction(rapid.OneOf(rapid.Float64(), rapid.Just(Unknown)).Draw(t, "current"), requested)
		if outside := requested < r.Min || requested > r.Max; !(f >= 0) || math.IsInf(f, 0) || f > 1 != outside {
			t.Fatalf("the fraction is %v", f)
		}
	})
}

func FuzzLeavingOutAnAxisNeverAllowsMore(f *testing.F) {
	f.Add("findOneAndDelete", "db/Drop", "/srv/x", "prod", "irreversible", "broad", "internal")
	f.Add("ｓｅｔ\xff", "a\xffB", "", "stg", "recoverable", "single", "physical")
	f.Fuzz(func(t *testing.T, verb, ability, ref, environment, reversibility, radius, externality string) {
		e := Envelope{
			Action: Action{Verb: Word(verb), Ability: ability}, Target: Target{Ref: ref, Environment: Word(environment)},
			Axes: Axes{Word(reversibility), Word(radius), Word(externality)},
		}
		whole, _ := defaults.Decide(e.Canonical(), Overspent{}, nil)
		e.Axes.Reversibility, e.Axes.BlastRadius = "", ""
		if vague, _ := defaults.Decide(e.Canonical(), Overspent{}, nil); vague.Decision == Allow && whole.Decision != Allow {
			t.Errorf("%v became %v", whole, vague)
		}
	})
}
