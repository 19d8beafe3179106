package gate

import "testing"

// The rig's relay keeps to unit 1, so to the gate a new upstream_unit is one device at another address.
const (
	moveDevice = `edit config environment = -> upstream_unit = 2\nenvironment =` + "\n"
	moveBack   = `edit config upstream_unit = 2\n -> \n` + "\n"
)

func TestAPointsLimitsFollowItsDeviceToAnotherUpstream(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"max_travel, counted once however often it moves": `
bulk fc6 101 20 => 00 default_allow
` + moveDevice + `
bulk fc6 101 40 => 00 default_allow
bulk fc6 101 55 => 06 point_limit
` + moveBack + `
bulk fc6 101 55 => 06 point_limit
bulk fc6 101 50 => 00 default_allow
records rename => 2
`,
		"max_writes, also after a crash": `
bulk fc6 112 1 => 00 default_allow
` + moveDevice + `
crash
bulk fc6 112 2 => 06 point_limit
`,
		"min_dwell, also back at an address with an older history": `
edit pack carries = ["speed"] -> min_dwell = { stopped = "5m" }\non_limit = "deny"
bulk fc6 10 0x047F => 00 standing
bulk fc6 10 0x047E => 00 safe_value
` + moveDevice + `
bulk fc6 10 0x047F => 04 point_limit
wait 5m
bulk fc6 10 0x047F => 00 standing
bulk fc6 10 0x047E => 00 safe_value
` + moveBack + `
bulk fc6 10 0x047F => 04 point_limit
`,
		"max_rate": `
edit pack [points.damper] -> [points.damper]\nmax_rate = { amount = 30, per = "1m" }
bulk fc6 111 30 => 00 default_allow
` + moveDevice + `
bulk fc6 111 40 => 06 point_limit
`,
		"a value in force": `
set holding 101 30
reads lag
bulk fc6 101 45 => 00 default_allow
` + moveDevice + `
bulk fc6 101 15 => 06 point_limit
`,
		"but no keepalive, since it may be another machine": `
bulk fc6 161 20 => 00 default_allow
freeze
` + moveDevice + `
bulk fc6 161 20 => 04 frozen
`,
		"but not from a rig to the live device": `
edit config environment = "production" -> environment = "staging"
bulk fc6 112 1 => 00 default_allow
edit config environment = "staging" -> upstream_unit = 2\nenvironment = "production"
bulk fc6 112 2 => 00 default_allow
`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			play(newRig(t), script)
		})
	}
}

func TestATripTakesItsDevicesNewAddressSoThatALaterNameFindsIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	play(r, `
edit pack [points.damper] -> [points.damper]\nmax_step = 10\non_limit = "trip"
tuner fc6 111 50 => 04 point_limit
`+moveDevice+`
crash
tuner fc6 111 5 => 04 tripped
`)
	renamed := *r.Config().Devices["plant"]
	renamed.Name = "kiln"
	if r.state.Trip("tuner", &renamed, r.time()) == nil {
		t.Error("the trip is not found under a new name")
	}
}
