package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/door/control"
	"reeflexd/internal/pack/replay"
	"reeflexd/mapping"
)

type replayFlags struct {
	devices []string
	base    int
	since   time.Time
}

// noBase keeps each device's own.
const noBase = -1

func (c *cli) packReplayCommand() *cobra.Command {
	var flags replayFlags
	cmd := &cobra.Command{
		Use: "replay DIR", Short: "List the recorded verdicts that a proposed pack would change", Args: cobra.ExactArgs(1),
		Long: "Decides the audit's requests again, in order, with the pack in DIR and today's clients and budgets.\n" +
			"It reads no device and changes nothing, and works with the daemon running or not.",
		RunE: func(cmd *cobra.Command, args []string) error {
			pack, err := mapping.Load(args[0])
			if err != nil {
				return err
			}
			cfg, err := load(c, config.LoadForTrial)
			if err != nil {
				return err
			}
			trial, err := c.trialConfig(cfg, pack, flags)
			if err != nil {
				return err
			}
			return c.withAudit(cmd.Context(), func(records control.Audit) error { return c.replay(cmd.Context(), cfg, trial, records, flags.since) })
		},
	}
	cmd.Flags().StringSliceVar(&flags.devices, "device", nil, "a `device` that gets the pack (default: each that has a pack of its name)")
	cmd.Flags().Var(wholeNumber(&flags.base, noBase), "base", "the base of a relocatable pack, if it is not the device's own")
	cmd.Flags().Func("since", "list only the requests from this `time` on: "+timeHelp, timeFlag(&flags.since))
	return cmd
}

func (c *cli) trialConfig(cfg *config.Config, pack *mapping.Pack, flags replayFlags) (*config.Config, error) {
	if pack.ForSite() {
		if !c.json {
			c.say(fmt.Sprintf("replaying with %s on %s", pack.Edition(), config.TheSite))
		}
		return cfg.WithSitePack(pack)
	}
	packs, err := packsByDevice(cfg, pack, flags)
	if err != nil {
		return nil, err
	}
	trial, dangling := cfg.WithPacks(packs)
	for _, entry := range dangling {
		report("warning", fmt.Errorf("%s, which the new pack lacks; the configuration must change with it", entry))
	}
	if !c.json {
		c.say(fmt.Sprintf("replaying with %s on %s", pack.Edition(), strings.Join(slices.Sorted(maps.Keys(packs)), ", ")))
	}
	return trial, nil
}

func packsByDevice(cfg *config.Config, pack *mapping.Pack, flags replayFlags) (packs map[string]*mapping.Pack, err error) {
	names := flags.devices
	for _, d := range cfg.SortedDevices() {
		if len(flags.devices) == 0 && d.Pack.Name == pack.Name {
			names = append(names, d.Name)
		}
	}
	all := "; the devices are " + strings.Join(slices.Sorted(maps.Keys(cfg.Devices)), ", ")
	if len(names) == 0 {
		return nil, &hinted{fmt.Errorf("no device has a pack named %s", pack.Name), "name one with --device" + all}
	}
	packs = map[string]*mapping.Pack{}
	for _, name := range names {
		switch d := cfg.Devices[name]; {
		case d == nil:
			err = &hinted{fmt.Errorf("there is no device %q", name), "check --device" + all}
		case flags.base != noBase:
			packs[name], err = pack.Relocate(flags.base)
		case !pack.Relocatable:
			packs[name] = pack
		case d.Pack.Relocatable:
			packs[name], err = pack.Relocate(d.Pack.Base)
		default:
			err = &hinted{fmt.Errorf("pack %s is relocatable, and %s has no base", pack.Name, name), "give the wire address of its address 0 with --base"}
		}
		if err != nil {
			return nil, err
		}
	}
	return packs, nil
}

// replay prints each finding as it comes: with --json as JSON Lines, of which the last is the summary.
func (c *cli) replay(ctx context.Context, inForce, trial *config.Config, records control.Audit, since time.Time) error {
	head, err := records.Head()
	if err != nil {
		return err
	}
	progress := startProgress("replaying records")
	options := replay.Options{
		Since: since, InForce: inForce,
		Progress: func(seq uint64) { progress.set(int(seq), int(head.Seq)) },
		Found: func(f replay.Finding) error {
			line := audit.Encode(f)
			if !c.json {
				line = []byte(audit.Printable(stamp(f.Time) + "  " + f.String()))
			}
			_, err := c.out.Write(append(line, '\n'))
			return err
		},
	}
	summary, err := replay.Run(ctx, trial, records.Records(0, head.Seq), options)
	if progress.end(); err == nil {
		c.printReplayed(summary)
	}
	return err
}

func (c *cli) printReplayed(s replay.Summary) {
	if c.json {
		fmt.Fprintf(c.out, "%s\n", audit.Encode(map[string]replay.Summary{"summary": s}))
		return
	}
	c.say(fmt.Sprintf("requests %d: looser %d, tighter %d, unknown %d, the same %d",
		s.Requests, s.Looser, s.Tighter, s.Unknown, s.Requests-s.Looser-s.Tighter-s.Unknown))
	if s.Unknown > 0 {
		c.say("note: an unknown verdict is not charged, so later requests may find more budget than they would have")
	}
	if s.Assumed > 0 {
		c.say(fmt.Sprintf("note: for %d the gateway had not read the device, which is taken to have kept what it was last written", s.Assumed))
	}
	if s.Skipped > 0 {
		c.say(fmt.Sprintf("note: %d more were not replayed: no pack decided them, their device is gone, or the audit does not have their values", s.Skipped))
	}
}
