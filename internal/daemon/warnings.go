package daemon

import (
	"maps"
	"slices"

	"reeflexd/internal/config"
	"reeflexd/internal/pack/packdir"
	"reeflexd/mapping"
)

// Warnings lists what is valid in a configuration, but easily not what was meant.
func Warnings(cfg *config.Config) (warnings []string) {
	for _, d := range cfg.SortedDevices() {
		if d.Mode == config.Observe {
			warnings = append(warnings, d.Name+" is unprotected: it only observes, and forwards every write from anyone")
		}
		if d.Connection.ListenTLS != nil && d.Mode == config.Enforce && !cfg.HasHolders() {
			warnings = append(warnings, "no client can connect to "+d.Name+": with TLS an address names nobody, so give one a certificate")
		}
		if d.Connection.NeedsLogin && !hasLogins(cfg) {
			warnings = append(warnings, "no client can log in to "+d.Name+": give one a password_hash or a certificate, or set anonymous = true to know clients by address")
		}
	}
	if c := cfg.Cluster; c == nil || c.Member != c.Witness {
		warnings = append(warnings, operatorWarnings(cfg)...)
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Recipes)) {
		if failure := cfg.Recipes[name].Failure(); failure != "" {
			warnings = append(warnings, "recipe "+name+" is not registered: "+failure)
		}
	}
	return slices.Concat(warnings, mqttWarnings(cfg), notifyWarnings(cfg), packdir.Notices(cfg.PacksDir))
}

func operatorWarnings(cfg *config.Config) (warnings []string) {
	const add = `add a person with roles = ["operator"] under [people]`
	operators := len(cfg.HumanOperators())
	if operators == 0 {
		return []string{"nobody can approve or freeze: " + add}
	}
	for _, d := range cfg.SortedDevices() {
		if i := slices.IndexFunc(d.Pack.Points, func(p *mapping.Point) bool { return p.Approvals > operators }); i >= 0 && d.Protected() {
			warnings = append(warnings, d.Name+"."+d.Pack.Points[i].Name+" needs two people's approval, and there is only one operator: "+add)
		}
	}
	return warnings
}

func hasLogins(cfg *config.Config) bool {
	for _, client := range cfg.Clients {
		if client.Password != nil {
			return true
		}
	}
	return cfg.HasHolders()
}

func mqttWarnings(cfg *config.Config) []string {
	if cfg.MQTT == nil {
		return nil
	}
	for _, p := range cfg.People {
		if p.Is(config.Operator) && p.PublicKey != nil {
			return nil
		}
	}
	return []string{"nobody can answer over MQTT: give an operator the public_key that `reeflexd keygen` prints"}
}
