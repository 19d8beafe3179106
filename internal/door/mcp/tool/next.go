package tool

import (
	"reeflexd/decide"
	"reeflexd/internal/gate/price"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// Step is what an agent should do next.
type Step string

const (
	Nothing     Step = "none"
	Send        Step = "send"
	Wait        Step = "wait_for_approval"
	RetryLater  Step = "retry_later"
	Change      Step = "change_request"
	CheckRoute  Step = "check_route"
	ReadFirst   Step = "read_first"
	TellAPerson Step = "tell_a_person"
)

var steps = []Step{Nothing, Send, Wait, RetryLater, Change, CheckRoute, ReadFirst, TellAPerson}

// Next is a step, for a program and in words.
type Next struct {
	Step   Step   `json:"next" jsonschema:"What to do next"`
	Advice string `json:"advice"`
}

var (
	Done     = Next{Nothing, "Nothing is left to do."}
	Waiting  = Next{Wait, "Nothing was written. Call get_hold with hold_id and wait_seconds until an operator has answered. Once it is approved, make the same call again: an approval writes nothing by itself."}
	noHold   = Next{RetryLater, "Nothing was written, and no operator was asked: a hold of yours for another value of these points is less than 10 s old, or a stop came in between. Try again in 10 s if you still want this."}
	Unsure   = Next{ReadFirst, "The device gave no answer, so the write may or may not have been carried out. Call read_points before you decide to write again."}
	Unsent   = Next{RetryLater, "It was allowed and charged, but never left the gateway. Read the points, and try again if you still want this."}
	Refused  = Next{TellAPerson, "The gateway allowed it, and the device itself refused some or all of it. Read the points, and tell a person; the same write will most likely fail again."}
	Rejected = Next{TellAPerson, "An operator said no. Do not ask again, and do not reach the same end by smaller steps or other points."}

	forbidden = Next{TellAPerson, "Nothing was written, and no approval can release this. Do not look for another way to make the change; tell a person if it is needed."}
	correct   = Next{Change, "Nothing was written. Correct the request as reason says; list_points has each point's range, step and values."}
	halted    = Next{TellAPerson, "Nothing was written: an operator has stopped such changes. Safe values still pass. Wait until a person lifts it."}
	busy      = Next{RetryLater, "Nothing was written, for a cause that may pass. Wait a few seconds before you try again, and tell a person if it lasts."}
)

var afterRule = map[decide.Rule]Next{
	price.RuleWrongRoute: {CheckRoute, "Nothing was written: this is not the place that you named. Do not just copy the gateway's values into the call. Go on only if it is where you were told to act."},
	price.RuleInterlock:  {ReadFirst, "Nothing was written. Read the interlock's point, and write again once it is met. Do not force it."},
	price.RuleCancelled:  {ReadFirst, "Nothing was written: a stop, a freeze or a reload came first. Read the points, and think again before you repeat it."},
	price.RuleRejected:   Rejected,
	price.RulePointLimit: {Change, "Nothing was written, and no approval can release it. reason says which limit it exceeds, and when there is room. Do not retry sooner: where the point has on_limit trip, that locks you out."},
	price.RuleTripped:    {TellAPerson, "Nothing was written: you have exceeded a limit, and may write only safe values to this device. Tell a person, who can reset that."},

	price.RuleBadValue: correct, price.RuleUnmapped: correct, decide.OutsideOperatingEnvelope: correct,
	decide.Rule(ot.Malformed): correct, decide.Rule(ot.NotLetThrough): correct, price.RuleNoRecipe: correct,

	decide.Frozen: halted, price.RuleDisabled: halted, price.RuleRecipeDisabled: halted,

	price.RuleRateLimit: busy, price.RuleNoAnswer: busy, price.RuleCannotRecord: busy, price.RuleUnreadable: busy, price.RuleTooManyHolds: busy,
	price.RuleReserved: busy, price.RuleInDoubt: busy,
}

// AfterRefusal advises on a verdict that is no allow.
func AfterRefusal(decision decide.Decision, rule decide.Rule, holdID string) Next {
	switch next, known := afterRule[rule]; {
	case decision == decide.RequireApproval && holdID != "":
		return Waiting
	case decision == decide.RequireApproval:
		return noHold
	case mapping.IsRule(rule):
		return Next{Change, "Nothing was written: it would break a rule of the plant, and no approval releases that. Write a value that meets the rule, or wait until the plant's state allows this one. Do not move other points just to get round it."}
	case known:
		return next
	}
	return forbidden
}

// AfterOutcome advises on a write that was let through.
func AfterOutcome(outcome ot.Outcome) Next {
	return map[ot.Outcome]Next{ot.Acknowledged: Done, ot.DeviceRefused: Refused, ot.NotSent: Unsent, ot.Unanswered: Unsure}[outcome]
}
