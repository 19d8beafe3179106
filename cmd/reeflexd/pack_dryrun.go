package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"reeflexd/internal/pack/dryrun"
)

func (c *cli) packTestCommand() *cobra.Command {
	var (
		seed    uint64
		samples uint16
	)
	cmd := &cobra.Command{
		Use: "test DIR", Short: "Run a pack's tests, and generated writes, through the gate", Args: cobra.ExactArgs(1),
		Long: "Runs the pack's own [[tests]], and then writes generated from each point's type and bounds, through the gate\n" +
			"against a simulated device. It needs no configuration and touches no real device. Exits with 1 if any fails.",
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := c.dryRun(cmd.Context(), args[0], dryrun.Options{Seed: seed, Samples: int(samples)})
			if err == nil {
				err = show(c, result, c.printDryRun)
			}
			if err == nil && result.Failed > 0 {
				return &exit{code: 1}
			}
			return err
		},
	}
	cmd.Flags().Var(wholeNumber(&seed, 0), "seed", "the same seed generates the same writes")
	cmd.Flags().Var(wholeNumber(&samples, dryrun.DefaultSamples), "samples", "random writes to each point, besides those at its bounds")
	return cmd
}

func (c *cli) dryRun(ctx context.Context, dir string, options dryrun.Options) (dryrun.Report, error) {
	progress := startProgress("testing")
	defer progress.end()
	pack, _, err := c.checkAnyPack(dir)
	if err != nil {
		return dryrun.Report{}, err
	}
	options.Progress = progress.set
	return dryrun.Run(ctx, pack, options)
}

func (c *cli) printDryRun(r dryrun.Report) {
	for _, test := range r.Tests {
		if test.Failure == "" {
			c.say("ok    " + test.Name)
		} else {
			c.say("FAIL  " + test.Name)
			c.say("      " + test.Place + ": " + test.Failure)
		}
	}
	if len(r.Tests) == 0 {
		c.say("note: the pack has no [[tests]], so nothing says that its limits are the intended ones")
	}
	if len(r.UntestedRules) > 0 {
		c.say("note: no test expects a refusal by the rule " + strings.Join(r.UntestedRules, ", ") + `; give one rule = "NAME"`)
	}
	for _, point := range r.Mismatches {
		c.say("FAIL  generated writes to " + point.Name)
		c.say("      " + point.Place + ": " + point.Failure)
	}
	verdict, g := "ok", r.Generated
	if r.Failed > 0 {
		verdict = fmt.Sprintf("%d FAILED", r.Failed)
	}
	c.say(fmt.Sprintf("%s: %s, tests %d, generated writes %d to %d points (seed %d: %d allowed, %d held, %d denied)",
		verdict, r.Edition, len(r.Tests), g.Allowed+g.Held+g.Denied, r.Points, r.Seed, g.Allowed, g.Held, g.Denied))
}
