// Command reeflexd is a write gateway for industrial devices.
package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx))
}

func (c *cli) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "reeflexd",
		Short: "A write gateway: it decides which writes reach a PLC, and records them",
		Long: "reeflexd stands between clients and devices. Reads pass. Each write is classified by a mapping,\n" +
			"allowed, held for an operator or denied, and recorded. It is not a safety function.\n\nStart with: reeflexd demo",
		SilenceErrors: true, SilenceUsage: true,
	}
	root.PersistentFlags().StringVar(&c.configPath, "config", "",
		"configuration `file` (default: $REEFLEXD_CONFIG, else ./reeflexd.toml, else "+systemConfig+")")
	root.PersistentFlags().BoolVar(&c.json, "json", false, "print JSON")
	root.AddCommand(
		c.initCommand(),
		c.runCommand(),
		c.checkCommand(),
		c.doctorCommand(),
		c.statusCommand(),
		c.holdsCommand(),
		c.budgetsCommand(),
		c.freezeCommand(),
		c.unfreezeCommand(),
		c.tripsCommand(),
		c.pointCommand(),
		c.reloadCommand(),
		c.clusterCommand(),
		c.auditCommand(),
		c.backupCommand(),
		c.restoreCommand(),
		c.explainCommand(),
		c.reachCommand(),
		c.recipeCommand(),
		c.packCommand(),
		c.operatorCommand(),
		c.mcpCommand(),
		c.probeCommand(),
		c.keygenCommand(),
		c.tokenCommand(),
		c.pkiCommand(),
		c.passwordCommand(),
		c.simCommand(),
		c.demoCommand(),
		c.versionCommand(),
	)
	return root
}

func execute(ctx context.Context) int {
	c := &cli{out: &output{to: os.Stdout}}
	root, started := c.rootCommand(), false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	root.SetArgs(keepNegatives(os.Args[1:]))
	cmd, err := root.ExecuteContextC(ctx)
	err = cmp.Or(err, c.out.failure)
	chosen, chose := errors.AsType[*exit](err)
	switch {
	case err == nil:
		return 0
	case chose:
		if chosen.cause != nil {
			report("error", chosen.cause)
		}
		return chosen.code
	case !started:
		report("error", &hinted{err, usageOf(cmd)})
		return 2
	}
	report("error", err)
	return 1
}

func usageOf(cmd *cobra.Command) string {
	help := "see `" + cmd.CommandPath() + " --help`"
	if arguments := strings.TrimPrefix(cmd.Use, cmd.Name()); arguments != "" {
		return "write `" + cmd.CommandPath() + arguments + "`, or " + help
	}
	return help
}

// group is a command that only holds others, and so refuses a word that is none of them.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}

// endOnSignal is for a command that can take long, does not watch its context, and has nothing to tidy up.
func endOnSignal(*cobra.Command, []string) { signal.Reset(os.Interrupt, syscall.SIGTERM) }
