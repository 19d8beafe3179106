package decide

import "slices"

// Rule is the id of the rule behind a decision.
type Rule string

const (
	UnclassifiedAction       Rule = "reeflex.policy/unclassified_action"
	IrreversibleSystemic     Rule = "reeflex.policy/irreversible_systemic_prod"
	SafetyFunctionOverride   Rule = "reeflex.policy/safety_function_override_prod"
	OutsideOperatingEnvelope Rule = "reeflex.policy/outside_operating_envelope_prod"
	IrreversibleBroad        Rule = "reeflex.policy/irreversible_broad_prod"
	PhysicalIrreversible     Rule = "reeflex.policy/physical_irreversible"
	ModeChangeLive           Rule = "reeflex.policy/mode_change_live"
	SessionDeleteBudget      Rule = "reeflex.policy/session_delete_budget"
	CumulativeBudget         Rule = "reeflex.policy/cumulative_budget"
	ProtectedAsset           Rule = "reeflex.policy/irreversible_protected_asset_prod"
	AuthorityChange          Rule = "reeflex.policy/authority_change_prod"
	ReadOnlyInternal         Rule = "reeflex.policy/read_only_internal"
	DefaultAllow             Rule = "reeflex.policy/default_allow"
	Frozen                   Rule = "reeflex.policy/frozen"
)

// Overspent says which budgets an action would exceed.
type Overspent struct{ Deletions, Others bool }

// A matter is all that a rule may look at.
type matter struct {
	Facts
	Overspent
	policy *Policy
}

func (m matter) production() bool   { return m.Environment == Production }
func (m matter) live() bool         { return m.Environment.Live() }
func (m matter) irreversible() bool { return m.Reversibility == Irreversible }
func (m matter) physical() bool     { return m.Externality == Physical }

const (
	environment   = GuessedEnvironment
	reversibility = GuessedReversibility
	blastRadius   = GuessedBlastRadius
)

// rules stand in order: the first that matches wins. reads names the fields
// that, when guessed, make a match a question for a person instead.
var rules = [...]struct {
	id       Rule
	decision Decision
	reads    Guess
	when     func(m matter) bool
}{
	{IrreversibleSystemic, Deny, reversibility | blastRadius | environment, func(m matter) bool {
		return m.irreversible() && m.BlastRadius == Systemic && m.production()
	}},
	{SafetyFunctionOverride, Deny, environment, func(m matter) bool {
		changes := m.Verb == Set || m.Verb == Mode || m.Verb == Flash || m.Verb == Update || m.Verb == Delete
		return m.physical() && m.live() && (m.Verb == Override || m.SafetyFunction && changes)
	}},
	{OutsideOperatingEnvelope, Deny, environment, func(m matter) bool {
		return m.physical() && m.live() && !(m.Fraction <= 1)
	}},
	{IrreversibleBroad, RequireApproval, reversibility | blastRadius | environment, func(m matter) bool {
		return m.irreversible() && m.BlastRadius == Broad && m.production()
	}},
	{PhysicalIrreversible, RequireApproval, reversibility | environment, func(m matter) bool {
		return m.physical() && m.production() && m.irreversible() && (m.Verb == Actuate || m.Verb == Flash)
	}},
	{ModeChangeLive, RequireApproval, environment, func(m matter) bool {
		return m.physical() && m.production() && m.Verb == Mode
	}},
	{SessionDeleteBudget, RequireApproval, 0, func(m matter) bool {
		return m.Deletions
	}},
	{CumulativeBudget, RequireApproval, 0, func(m matter) bool {
		return m.Others
	}},
	{ProtectedAsset, RequireApproval, reversibility | environment, func(m matter) bool {
		return m.irreversible() && m.production() && m.policy.protects(m.Ref)
	}},
	{AuthorityChange, RequireApproval, environment, func(m matter) bool {
		return m.production() && m.Verb != Read && m.policy.changesAuthority(m.Ability)
	}},
	{ReadOnlyInternal, Allow, 0, func(m matter) bool {
		return m.Verb == Read && m.Externality == Internal
	}},
	{DefaultAllow, Allow, 0, func(matter) bool {
		return true
	}},
}

// Decide gives the verdict on an action, and appends to holding every rule
// that would hold it, so that an approval can be bound to those alone.
func (p *Policy) Decide(facts Facts, overspent Overspent, holding []Rule) (Verdict, []Rule) {
	m, first := matter{facts, overspent, p}, len(holding)
	for i := range rules {
		rule := &rules[i]
		if !rule.when(m) {
			continue
		}
		unsure := facts.Guessed&rule.reads != 0 ||
			rule.decision == Allow && facts.Guessed&GuessedExternality != 0 && m.live()
		switch {
		case unsure:
			if !slices.Contains(holding[first:], UnclassifiedAction) {
				holding = append(holding, UnclassifiedAction)
			}
		case rule.decision == RequireApproval:
			holding = append(holding, rule.id)
		case rule.decision == Deny, len(holding) == first:
			return Verdict{rule.decision, rule.id}, holding[:first]
		}
	}
	return Verdict{RequireApproval, holding[first]}, holding
}

// HoldRules lists the rules of the envelope that can hold an action.
func HoldRules() []Rule {
	ids := []Rule{UnclassifiedAction}
	for _, rule := range rules {
		if rule.decision == RequireApproval {
			ids = append(ids, rule.id)
		}
	}
	return ids
}
