package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/daemon"
	"reeflexd/internal/door/view"
	"reeflexd/internal/pack/dryrun"
)

type checked struct {
	Config    string           `json:"config"`
	Devices   []checkedDevice  `json:"devices"`
	SitePacks []view.SitePack  `json:"site_packs,omitempty"`
	Clients   int              `json:"clients"`
	People    int              `json:"people"`
	Standing  []standingLimits `json:"standing_limits"`
	Warnings  []string         `json:"warnings"`
}

type checkedDevice struct {
	view.Setup
	Points int `json:"points"`
}

func (c *cli) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use: "check", Short: "Check the configuration and its packs, without starting", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			cfg, err := load(c, config.Load)
			if err != nil {
				return err
			}
			dryrun.Register(cfg)
			result := checked{Config: cfg.Path, People: len(cfg.People), Warnings: daemon.Warnings(cfg)}
			for name := range cfg.Clients {
				// A person who may run recipes is among them too.
				if cfg.People[name] == nil {
					result.Clients++
				}
			}
			result.Standing, result.SitePacks = standingLimitsOf(cfg), view.SitePacksOf(cfg)
			for _, d := range cfg.SortedDevices() {
				result.Devices = append(result.Devices, checkedDevice{view.SetupOf(d), len(d.Pack.Points)})
			}
			return show(c, result, c.printChecked)
		},
	}
}

func (c *cli) printChecked(result checked) {
	rows := [][]string{{"DEVICE", "ENVIRONMENT", "MODE", "LISTEN", "UPSTREAM", "PACK", "SIGNED BY", "POINTS", "DIGEST"}}
	for _, d := range result.Devices {
		rows = append(rows, append(setupCells(d.Setup), fmt.Sprint(d.Points), audit.ShortID(d.Mapping)))
	}
	c.table(rows...)
	c.printSitePacks(result.SitePacks)
	c.printStandingLimits(result.Standing)
	c.warn(result.Warnings...)
	c.say(fmt.Sprintf("ok: devices %d, clients %d, people %d", len(result.Devices), result.Clients, result.People))
}
