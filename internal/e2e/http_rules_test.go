package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"reeflexd/internal/gate"
)

func TestEachRuleDecidesOverHTTP(t *testing.T) {
	t.Parallel()
	const (
		irreversible, broad, systemic = `axes.reversibility="irreversible"`, `axes.blast_radius="broad"`, `axes.blast_radius="systemic"`
		staging, dev, safety          = `target.environment="stg"`, `target.environment="test"`, `target.safety_function=true`
		held, unclear                 = "require_approval", "unclassified_action"
	)
	_, bot, _ := startHTTP(t, "")
	for i, c := range []struct {
		envelope       envelope
		decision, rule string
	}{
		{setpoint, "allow", "default_allow"},
		{edit.with(irreversible, systemic), "deny", "irreversible_systemic_prod"},
		{edit.with(irreversible, systemic, `target.environment=" ＰＲＯＤ\u200b"`), "deny", "irreversible_systemic_prod"},
		{edit.with(irreversible, systemic, staging), "allow", "default_allow"},
		{setpoint.with(`action.verb="override"`, staging), "deny", "safety_function_override_prod"},
		{setpoint.with(safety, `axes.reversibility=`), "deny", "safety_function_override_prod"},
		{setpoint.with(safety, `action.verb="set_temperature"`), "deny", "safety_function_override_prod"},
		{setpoint.with(safety, dev), "allow", "default_allow"},
		{stepOf("1"), "allow", "default_allow"},
		{stepOf("1.0286"), "deny", "outside_operating_envelope_prod"},
		{stepOf("1.0000000000000002").with(staging), "deny", "outside_operating_envelope_prod"},
		{stepOf("1e308").with(dev), "allow", "default_allow"},
		{edit.with(irreversible, broad), held, "irreversible_broad_prod"},
		{setpoint.with(irreversible, `action.verb="actuate"`), held, "physical_irreversible"},
		{modeChange, held, "mode_change_live"},
		{modeChange.with(staging), "allow", "default_allow"},
		{edit.with(`action.verb="findOneAndDelete"`, `magnitude.count=21`), held, "session_delete_budget"},
		{edit.with(`action.verb="get"`, `action.ability="db/drop_table"`, `magnitude.count=21`), held, "session_delete_budget"},
		{edit.with(`action.verb=["read"]`, irreversible, `magnitude.count=21`), held, "session_delete_budget"},
		{edit.with(`action.verb="frobnicate"`, `magnitude.count=21`), "allow", "default_allow"},
		{edit.with(`magnitude.count=99999999999999999999999`), held, "cumulative_budget"},
		{edit.with(irreversible, `target.ref="/tmp/../SRV/db"`), held, "irreversible_protected_asset_prod"},
		{edit.with(irreversible, `target.ref="/srvx"`), "allow", "default_allow"},
		{edit.with(`action.ability="users/assignRole"`), held, "authority_change_prod"},
		{edit.with(`action.ability="users/roles"`, `action.verb="list"`), "allow", "read_only_internal"},

		{edit.with(`axes=`), held, unclear},
		{edit.with(`axes="safe"`, staging), held, unclear},
		{edit.with(irreversible, `axes.blast_radius=1`), held, unclear},
		{setpoint.with(safety, `target.environment=7`), held, unclear},
		{setpoint.with(`axes.externality="physicl"`), held, unclear},
		{setpoint.with(`axes.externality=["physical"]`), held, unclear},
		{setpoint.with(`axes.externality=""`), held, unclear},
		{edit.with(`axes.externality=null`), "allow", "default_allow"},

		// As adapters in Python and PHP spell it.
		{edit.with(`reeflex_version="0.1"`, `target.ref=null`, `trajectory_ref=null`, `context={"file_path":null}`,
			`approval={"present":false,"by":null,"role":null}`, `meta={"nonce":"n1","signature":"ed25519:stub:0"}`), "allow", "default_allow"},
		{edit.with(`params=[]`, `magnitude=[]`, `target.ref=42`, `Axes={"reversibility":"x"}`), "allow", "default_allow"},
	} {
		r := bot.decide(c.envelope.in(fmt.Sprint("session-", i)))
		r.want(fmt.Sprintf("%s by %s for %s", c.decision, c.rule, c.envelope), r.Decision == c.decision && r.Rule == "reeflex.policy/"+c.rule)
	}
}

func TestBudgetsHoldAtTheirExactLimitsOverHTTP(t *testing.T) {
	t.Parallel()
	g, bot, _ := startHTTP(t, "[clients.fine]\nbudgets = {physical_writes = 40, money = {JPY = 500000}}\n"+tokenLine("fine"))
	fine := bot.as("fine")
	pay := func(amount, currency string) envelope {
		return edit.with(`action.verb="pay"`, `params={"amount":`+amount+`,"currency":"`+currency+`"}`)
	}
	for i, c := range []struct {
		by     caller
		first  envelope
		passes int
		then   envelope
		blamed string
	}{
		{bot, stepOf("0.025"), 10, nil, "physical_writes"},
		{bot, stepOf("0.18"), 5, nil, "physical_envelope"},
		{bot, stepOf("0.1"), 10, nil, "physical_envelope"},
		{fine, stepOf("0.05"), 20, nil, "physical_envelope"},
		{bot, edit.with(`action.verb="purge"`, `axes.blast_radius="broad"`), 2, nil, "deletions"},
		{bot, edit.with(`axes.externality=`, `axes.blast_radius="systemic"`), 2, nil, "external_sends"},
		{bot, stepOf("0.9").with(`target.environment="dev"`, `magnitude.count=50`), 4, nil, "objects_touched"},
		{bot, pay("-2500", "EUR"), 2, pay("0.01", "USD"), "money"},
		{bot, pay(`" 2500.00"`, "EUR"), 2, nil, "money"},
		{fine, pay("250000", "jpy"), 2, nil, "money"},
		{bot, pay(`"1,000"`, "EUR"), 0, nil, "money"},
		{bot, pay(`1e999`, "EUR"), 0, nil, "money"},
		{bot, pay(`{"value":1}`, "EUR"), 0, nil, "money"},
	} {
		session := fmt.Sprint("session-", i)
		for range c.passes {
			c.by.decide(c.first.in(session)).allowed()
		}
		if c.then == nil {
			c.then = c.first
		}
		r := c.by.decide(c.then.in(session))
		r.want("one budget blamed: "+c.blamed, r.HoldID != "" && strings.Contains(r.Reason, c.blamed+" budget") && strings.Count(r.Reason, "budget") == 1)
	}

	bot.decide(stepOf("0.97")).allowed()
	bot.decide(stepOf("2")).is("deny", "outside_operating_envelope_prod")
	bot.decide(stepOf("0.04")).heldBy("cumulative_budget")
	bot.decide(stepOf("0.03")).allowed()
	bot.as("other").decide(stepOf("1")).allowed()
	g.kill()
	g.start()
	bot = g.caller("bot")
	bot.decide(stepOf("0.0001")).heldBy("cumulative_budget")
	writes := bodyOf[gate.Usage](bot.get("/v1/budgets?session_id=s")).Gauges[5]
	equal(t, "what was charged", fmt.Sprint(writes.Dimension, " ", writes.Used), "physical_writes 2")
}

func TestABadRequestIsNamedAndChargesNothing(t *testing.T) {
	t.Parallel()
	_, bot, ann := startHTTP(t, "")
	for _, change := range []string{
		`action.verb=`, `action.verb=" "`, `target.environment=`, `target.environment=null`, `agent.session_id=`, `agent.session_id=7`,
		`agent.session_id="` + strings.Repeat("s", 257) + `"`, `action.ability="` + strings.Repeat("a", 8193) + `"`,
		`magnitude.count=0`, `magnitude.count=-1`, `magnitude.count=1.5`, `magnitude.count="2"`, `magnitude.count=true`, `magnitude=3`,
		`target.safety_function="false"`, `target.safety_function=0`, `target.safety_function=null`, `target.ref=["/srv"]`,
		`magnitude.physical.envelope_fraction=-0.1`, `magnitude.physical.envelope_fraction="0.1"`,
		`magnitude.physical.envelope_fraction=1e999`, `magnitude.physical.envelope_fraction=null`, `magnitude.physical=0.4`,
	} {
		field, _, _ := strings.Cut(change, "=")
		contains(t, bot.decide(setpoint.with(change)).fails(400, "invalid_envelope").Detail, field)
	}
	bot.decide(setpoint.with(`action.verb=`, `action.Verb="read"`)).fails(400, "invalid_envelope")
	bot.post("/v1/decide", `[1]`).fails(400, "invalid_envelope")
	for _, body := range []string{
		``, `{`, `{"a":NaN}`, "{\"a\":\"\xff\"}", setpoint.String() + `{}`,
		setpoint.with(`context={"a":1,"\u0061":2}`).String(),
		setpoint.with(`context=` + strings.Repeat("[", 64) + strings.Repeat("]", 64)).String(),
	} {
		bot.post("/v1/decide", body).fails(400, "invalid_json")
	}
	ann.decide(setpoint).fails(403, "forbidden")
	bot.get("/v1/status").fails(403, "forbidden")
	bot.get("/v1/budgets").fails(400, "invalid_request")
	bot.get("/v1/nothing").fails(404, "not_found")
	bot.send(http.MethodPut, "/v1/decide", "").fails(405, "method_not_allowed")
	equal(t, "the accounts charged", len(bodyOf[gate.Usage](ann.get("/v1/budgets")).Gauges), 0)

	bot.post("/v1/decide", "\uFEFF"+edit.String()+"\r\n").allowed()
}
