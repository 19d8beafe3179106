package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/door/control"
	"reeflexd/internal/pack/draft"
	"reeflexd/internal/pack/learn"
	"reeflexd/mapping"
)

type learned struct {
	Dir           string `json:"dir"`
	Points        int    `json:"points"`
	*learn.Result `json:",inline"`
}

type learnFlags struct {
	out, packDir, wordOrder string
	since                   time.Time
}

func (c *cli) packLearnCommand() *cobra.Command {
	var f learnFlags
	cmd := &cobra.Command{
		Use: "learn DEVICE", Short: "Draft a pack from the writes that a device got in observe mode",
		Long: "Learn reads the audit, with the daemon running or not. Every point of the draft is read only:\n" +
			"the values, rates and budgets that each client needed stand beside it as comments.",
		Example: "  reeflexd pack learn oven --out drafts/oven --since 7d", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			f.out = cmp.Or(f.out, args[0]+"-draft")
			result, err := c.learn(cmd.Context(), args[0], f)
			switch {
			case errors.Is(err, learn.ErrNothingSeen):
				return &hinted{err, `run ` + args[0] + ` with mode = "observe" while its clients work`}
			case errors.Is(err, learn.ErrWordOrder):
				return &hinted{err, "add --word-order high-first or low-first, from the device's manual"}
			case err != nil:
				return err
			}
			return show(c, result, c.printLearned)
		},
	}
	cmd.Flags().StringVar(&f.out, "out", "", "the new `folder` for the draft, which also names the pack (default: DEVICE-draft)")
	cmd.Flags().StringVar(&f.packDir, "pack", "", "take names, types and units from the pack in this `folder` (default: the device's own, if any)")
	cmd.Flags().Func("since", "only the writes from this `time` on: "+timeHelp, timeFlag(&f.since))
	addWordOrder(cmd, &f.wordOrder)
	return cmd
}

func (c *cli) learn(ctx context.Context, name string, f learnFlags) (learned, error) {
	device, err := c.loadDevice(name)
	if err = errors.Join(err, draft.Vacant(f.out)); err != nil {
		return learned{}, err
	}
	progress := startProgress("reading the audit")
	defer progress.end()
	traffic := learn.Traffic{Device: name, Window: device.Config.Budgets.Window, Since: f.since}
	if traffic.Pack, err = device.LoadPack(f.packDir); errors.Is(err, config.ErrNoPack) {
		traffic.Pack = &mapping.Pack{}
	} else if err != nil {
		return learned{}, err
	}
	err = c.withAudit(ctx, func(records control.Audit) error {
		head, err := records.Head()
		if err != nil {
			return err
		}
		return traffic.Read(records.Records(0, head.Seq), func(seq uint64) error {
			progress.set(int(seq), int(head.Seq))
			return ctx.Err()
		})
	})
	if err != nil {
		return learned{}, err
	}
	result, err := traffic.Draft(f.wordOrder)
	if err != nil {
		return learned{}, fmt.Errorf("%s: %w", name, err)
	}
	_, err = result.Draft.Write(f.out)
	return learned{f.out, result.Draft.Len(), result}, err
}

func (c *cli) printLearned(result learned) {
	c.say(fmt.Sprintf("seen from %s to %s; budgets are the most in any %s", stamp(result.From), stamp(result.To), result.Window))
	rows := [][]string{{"CLIENT", "POINTS", "REQUESTS", "PER SECOND", "PHYSICAL_WRITES", "PHYSICAL_ENVELOPE"}}
	for _, n := range result.Clients {
		least := map[bool]string{true: "at least "}[n.AtLeast]
		rows = append(rows, []string{
			n.Client, fmt.Sprint(len(n.Points)), fmt.Sprint(n.Requests), audit.Amount(n.WritesPerSecond),
			least + audit.Amount(n.PhysicalWrites), least + audit.Amount(n.PhysicalEnvelope),
		})
	}
	c.table(rows...)
	c.sayEach("note: ", result.Notes)
	c.say(fmt.Sprintf("drafted %s: %d points, all read only, with what each client wrote as comments", result.Dir, result.Points))
}
