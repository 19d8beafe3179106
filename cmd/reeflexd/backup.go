package main

import (
	"errors"
	"io/fs"

	"github.com/spf13/cobra"

	"reeflexd/internal/control"
	"reeflexd/store"
)

func (c *cli) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backup FOLDER", Short: "Copy the store and its archives to a new folder, with the daemon running or not", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return c.withAudit(cmd.Context(), func(records control.Audit) error {
				proof, err := control.BackUp(cmd.Context(), records, args[0])
				if errors.Is(err, fs.ErrExist) {
					return &hinted{err, "name a folder that is not there yet, so that no backup is overwritten"}
				} else if err != nil {
					return err
				}
				return show(c, proof, func(proof store.Proof) { c.printProof("backed up to "+args[0]+", and verified", proof) })
			})
		},
	}
}
