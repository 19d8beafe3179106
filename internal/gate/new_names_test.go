package gate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/state"
	"reeflexd/ot"
	"reeflexd/store"
)

const rejectAStep = `
bulk fc6 101 30 => 06 point_limit
reject 1
bulk fc6 101 5 => 04 rejected
`

// renameDevice restarts the gate alone, since the rig's relay knows only one name.
func (r *rig) renameDevice(name string) *Gate {
	text, err := os.ReadFile(filepath.Join(r.dir, "reeflexd.toml"))
	check.Must(r.t, err)
	renamed := strings.NewReplacer("devices.plant", "devices."+name, `"plant.`, `"`+name+`.`).Replace(string(text))
	return r.restartedWith(renamed)
}

// restartedWith returns another gate, which goes on from the rig's store under another configuration.
func (r *rig) restartedWith(text string) *Gate {
	path := filepath.Join(r.dir, "other.toml")
	check.Must(r.t, os.WriteFile(path, []byte(text), 0o600))
	cfg, err := config.Load(path)
	check.Must(r.t, err)
	r.stop()
	kept, err := store.Inspect(r.dir)
	check.Must(r.t, err)
	r.start()
	g, err := New(cfg, kept, r.store, r.time)
	check.Must(r.t, err)
	return g
}

func TestARejectionOutlastsANewNameOfItsPoint(t *testing.T) {
	t.Parallel()
	play(newRig(t), rejectAStep+`
change pack [points.fan] -> [points.blower]
change config "plant.fan", -> "plant.blower",
change config "plant.fan", -> "plant.blower",
reload
bulk fc6 101 5 => 04 rejected
bulk fc6 111 5 => 00 default_allow
`+moveDevice+`
bulk fc6 101 5 => 04 rejected
wait 24h
bulk fc6 101 5 => 00 default_allow
`)
}

func TestARejectionOutlastsANewNameOfItsDevice(t *testing.T) {
	t.Parallel()
	for name, before := range map[string]string{"at its address": "", "after a move": moveDevice} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			play(r, rejectAStep+before)
			client := ot.Client{Name: "bulk"}
			write := price.InUnits{Client: client, Device: "kiln", Values: map[string]ot.Value{"fan": ot.Text("5")}}
			receipt := r.renameDevice("kiln").WritePoints(t.Context(), write, r.relay.Target("plant", client))
			check.Equal(t, "the rule", receipt.Rule, price.RuleRejected)
		})
	}
}

func TestAPointStaysDisabledOnADeviceWhoseOldAddressAnotherHasTaken(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	play(r, "disable plant.fan")
	text, err := os.ReadFile(filepath.Join(r.dir, "reeflexd.toml"))
	check.Must(t, err)
	_, device, _ := strings.Cut(string(text), "[devices.plant]")
	device, _, _ = strings.Cut(device, "[clients")
	moved := strings.Replace(string(text), "unit = 1", "unit = 2", 1)
	var refs []string
	for _, d := range r.restartedWith(moved + "[devices.kiln]" + device).Disabled() {
		refs = append(refs, d.Point)
	}
	check.Equal(t, "the disabled points", strings.Join(refs, " "), "kiln.fan plant.fan")
}

func TestAHaltFromARunWithNoStoreFollowsItsPointToAnotherAddress(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	disabled := state.DisabledPoint{Point: "damper"}
	disabled.Follow(r.Config().Devices["plant"])
	play(r, "edit pack holding = 111 -> holding = 113")
	r.MergeHalts([]store.Change{{Table: state.DisabledPoints, Key: "id", Value: audit.Encode(disabled)}})
	play(r, "bulk fc6 113 5 => 04 disabled")
}

func TestAHoldAboutARuleEndsIfItsSitePackChangesWhileTheDaemonIsDown(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const sitePack = "packs/site/pack.toml"
	check.Must(t, os.Mkdir(filepath.Join(r.dir, "packs/site"), 0o700))
	check.Must(t, os.WriteFile(filepath.Join(r.dir, sitePack),
		[]byte("format = 1\npack = 'site'\nversion = '1.0.0'\n[rules.low]\nrequire = 'plant.damper <= 20'\non_limit = 'hold'\n"), 0o600))
	play(r, `edit config required_reviews -> site_packs = ["site"]\nrequired_reviews`+"\nbulk fc6 111 30 => 06 low\nrestart\nholds => pending")
	r.edit(sitePack, "20", "10")
	r.crash()
	check.Equal(t, "the hold's ending", r.Holds()[0].Ending, holds.Remapped)
}
