package daemon

import (
	"net/netip"

	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/door/notify"
)

func (d *Daemon) newNotifier() *notify.Notifier {
	return notify.New(notify.Source{
		Config: d.Gate.Config, Status: d.Status, Holds: d.Gate.Holds, Trips: d.Gate.Trips, Denials: d.Gate.SubscribeTo(notify.MayTellOfDenial), Records: d.store,
	}, d.log)
}

func notifyWarnings(cfg *config.Config) (warnings []string) {
	for _, t := range cfg.Notify {
		if t.Wants(config.OnHold) && t.After >= cfg.HoldTTL {
			warnings = append(warnings, "a hold expires after "+audit.Period(cfg.HoldTTL)+", before notify."+t.Name+" is told of it: shorten its after")
		}
		if t.URL == nil || t.URL.Scheme != "http" {
			continue
		}
		if address, _ := netip.ParseAddr(t.URL.Hostname()); !address.IsLoopback() && t.URL.Hostname() != "localhost" {
			warnings = append(warnings, "the URL and the messages of notify."+t.Name+" cross the network in the clear: use https://")
		}
	}
	return warnings
}
