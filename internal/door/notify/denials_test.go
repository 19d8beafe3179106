package notify

import (
	"fmt"
	"testing"
	"time"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/door/view"
	"reeflexd/internal/gate/price"
)

func (n *night) record(records ...audit.Record) {
	var picked []*audit.Record
	for _, r := range records {
		if r.Time = n.now; MayTellOfDenial(&r) {
			picked = append(picked, &r)
		}
	}
	n.memory.noteDenials(picked, n.now)
}

func denied(rule decide.Rule) audit.Record {
	return audit.Record{Kind: audit.Decision, DecisionID: string(rule), Client: "tuner", Device: "oven", Decision: new(decide.Deny), Rule: rule, Reason: "no"}
}

func repeated(rule decide.Rule) audit.Record {
	return audit.Record{Kind: audit.Repeat, Client: "tuner", Device: "oven", Rule: rule, Count: 600}
}

func TestLikeDenialsAreToldOnceUntilTheyHavePausedForAnHour(t *testing.T) {
	n := newNight(t, 0)
	n.record(denied(price.RuleInterlock), denied(price.RuleInterlock))
	for range 90 {
		n.pass(60)
		n.record(repeated(price.RuleInterlock))
	}
	n.restart()
	n.record(denied(price.RuleInterlock), denied(price.RuleBadValue))
	n.pass(3600)
	n.record(denied(price.RuleInterlock))
	n.pass(1)
	n.want("0:deniedx1 5400:deniedx1 9000:deniedx1")
}

func TestOnlyADenialThatComesAgainEscalates(t *testing.T) {
	n := newNight(t, 5*time.Minute)
	n.record(denied(price.RuleInterlock), denied(price.RuleBadValue))
	for range 10 {
		n.pass(60)
		n.record(repeated(price.RuleInterlock))
	}
	n.want("300:deniedx1")
}

func TestWhatPassesOrIsAnEventOfItsOwnIsNotToldAsADenial(t *testing.T) {
	n, observed := newNight(t, 0), denied(price.RuleInterlock)
	observed.Observed = true
	n.record(observed, denied(price.RuleNoAnswer), denied(price.RuleCannotRecord), denied(price.RuleTripped), repeated(decide.CumulativeBudget),
		denied(price.RulePointLimit), audit.Record{Kind: audit.Trip, DecisionID: string(price.RulePointLimit)},
		audit.Record{Kind: audit.Refusal, Address: "mqtt", Rule: "reeflexd.answer/not_resolvable"})
	n.pass(5)
	n.record(audit.Record{Kind: audit.Refusal, Address: "mqtt", Rule: "reeflexd.answer/bad_signature"})
	n.pass(5)
	n.want("5:deniedx1")
}

func TestAFloodOfKindsOfDenialIsBounded(t *testing.T) {
	n := newNight(t, 0)
	for i := range maxDenials + 5 {
		n.record(denied(decide.Rule(fmt.Sprint(i))))
	}
	check.Equal(t, "the denials that are kept", len(n.memory.Denials), maxDenials)
}

func TestOneLostAnswerAndAReloadOfOneMemberAfterTheOtherAreNoNews(t *testing.T) {
	n := newNight(t, 0)
	differs := &view.Cluster{Problems: []string{"other rules"}, Members: []view.Member{{Name: "b", Differs: []string{"oven"}}}}
	for range 5 {
		n.status.Devices[0].Problem, n.status.Cluster = "silent", differs
		n.pass(5)
		n.status.Devices[0].Problem, n.status.Cluster = "", nil
		n.pass(75)
	}
	n.status.Devices[0].Problem, n.status.Cluster = "silent", differs
	n.pass(60)
	n.want("409:devicex1 429:clusterx1")
}
