package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"reeflexd/internal/door/control"
	"reeflexd/internal/door/export"
	"reeflexd/store"
)

func (c *cli) auditCommand() *cobra.Command {
	return group("audit", "Read and check the audit, with the daemon running or not",
		c.auditTailCommand(),
		c.auditSearchCommand(),
		c.auditStoryCommand(),
		c.auditReportCommand(),
		c.auditExportCommand(),
		&cobra.Command{
			Use: "verify", Short: "Check that no record was changed, removed or moved", Args: cobra.NoArgs, PreRun: endOnSignal,
			RunE: func(cmd *cobra.Command, _ []string) error {
				return c.withAudit(cmd.Context(), c.verify)
			},
		},
	)
}

func (c *cli) verify(records control.Audit) error {
	proof, err := records.Verify()
	if err != nil {
		return err
	}
	return show(c, proof, func(proof store.Proof) { c.printProof("ok", proof) })
}

func (c *cli) printProof(verdict string, proof store.Proof) {
	count := proof.Seq
	for _, a := range proof.Absent {
		count -= a.Last.Seq - a.First + 1
	}
	c.say(fmt.Sprintf("%s: %d records, head %s", verdict, count, proof.Hash))
	for _, a := range proof.Absent {
		fate := "deleted as configured"
		if a.Kind == store.RestoreKind {
			fate = "not found by a restore"
		}
		c.say(fmt.Sprintf("records %d to %d were %s, as record %d says", a.First, a.Last.Seq, fate, a.Record))
	}
	for _, gap := range proof.Gaps {
		where := fmt.Sprintf("as record %d says", gap.Record)
		if gap.Record == 0 {
			where = "not yet recorded"
		}
		c.say(fmt.Sprintf("GAP, %s: %s", where, gap.Reason))
	}
}

func (c *cli) auditTailCommand() *cobra.Command {
	var (
		count  uint64
		follow bool
	)
	cmd := &cobra.Command{
		Use: "tail", Short: "Print the newest records in plain words", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := c.daemon()
			if err != nil {
				return err
			}
			format := export.Words
			if c.json {
				format = export.JSONLines
			}
			tail := export.NewTail(c.out, format, client, count)
			if !follow {
				return tail.Look(cmd.Context())
			}
			return tail.Follow(cmd.Context(), func(why error) { report("warning", fmt.Errorf("waiting for the daemon: %s", why.Error())) })
		},
	}
	cmd.Flags().VarP(wholeNumber(&count, 20), "lines", "n", "how many records")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing new records")
	return cmd
}
