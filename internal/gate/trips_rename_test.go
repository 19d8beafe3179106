package gate

import (
	"testing"

	"reeflexd/decide"
	"reeflexd/internal/check"
	"reeflexd/internal/gate/price"
	"reeflexd/ot/modbus/modbustest"
)

func TestARequestUnderWayAtARenamingBeginsAndMeetsTheTripOfTheNewName(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.edit(plantPack, "[points.damper]", "[points.damper]\nmax_step = 10\non_limit = \"trip\"")
	r.restart()
	sendAcross := func(from, to string, value uint16) decide.Rule {
		stalled, resume := r.stallReads()
		answer := r.sendAside("tuner", modbustest.WriteRegister(111, value))
		<-stalled
		r.edit("reeflexd.toml", "[clients."+from+"]", "[clients."+to+"]")
		reloaded := r.swap()
		resume()
		check.Must(t, <-reloaded)
		<-answer
		return decide.Rule(r.lastResult().Rule)
	}
	check.Equal(t, "the rule for too large a step", sendAcross("tuner", "optimiser", 50), price.RulePointLimit)
	check.Equal(t, "the trips", len(r.Trips()), 1)
	check.Equal(t, "the tripped client", r.Trips()[0].Client, "optimiser")
	check.Equal(t, "the rule for a small step", sendAcross("optimiser", "tuner", 5), price.RuleTripped)
	r.expectWrites()
}

func TestATripThatFollowsACredentialShortensNoOther(t *testing.T) {
	t.Parallel()
	play(newRig(t), `
edit pack [points.damper] -> [points.damper]\nmax_step = 10\non_limit = "trip"
edit pack [points.fan] -> [points.fan]\non_limit = "trip"\ntrip_for = "1m"
tuner fc6 111 50 => 04 point_limit
agent fc6 101 50 => 04 point_limit
change config from = ["127.0.0.3"] -> from = ["127.0.0.33"]
change config from = ["127.0.0.2"] -> from = ["127.0.0.2", "127.0.0.3"]
reload
wait 2m
tuner fc6 111 5 => 04 tripped
`)
}
