package main

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"reeflexd/internal/config"
	"reeflexd/internal/pack/packdir"
	"reeflexd/internal/pack/sheet"
	"reeflexd/mapping"
)

const exitLooser, exitTrouble = 1, 2

func (c *cli) packDiffCommand() *cobra.Command {
	format := "text"
	cmd := &cobra.Command{
		Use: "diff OLD NEW", Short: "Compare two packs by meaning, loosening first", Args: cobra.ExactArgs(2), PreRun: endOnSignal,
		Long: "Compares two pack folders by what the gate would let through.\n" +
			"Exits with 0 if the new one is the same or only tighter, 1 if it is looser, and 2 on an error.\n" +
			"A change whose direction is unclear counts as looser. An empty folder stands for a pack that maps nothing.",
		RunE: func(_ *cobra.Command, args []string) error {
			difference, err := c.diffFolders(args[0], args[1])
			if err == nil {
				err = render(c, difference, func() error {
					if format == "markdown" {
						return sheet.DiffMarkdown(c.out, &difference)
					}
					return sheet.DiffText(c.out, &difference)
				})
			}
			switch {
			case err != nil:
				return &exit{exitTrouble, err}
			case difference.Looser:
				return &exit{code: exitLooser}
			}
			return nil
		},
	}
	cmd.Flags().Var(oneOf(&format, "text", "markdown"), "format", "text, or markdown for a pull request")
	return cmd
}

func (c *cli) diffFolders(oldDir, newDir string) (mapping.Difference, error) {
	defer startProgress("comparing").end()
	old, oldErr := loadOrNone(oldDir)
	proposed, newErr := loadOrNone(newDir)
	if err := errors.Join(oldErr, newErr); err != nil {
		return mapping.Difference{}, err
	}
	sitePacks := packdir.SitePacks(filepath.Join(newDir, ".."))
	// A reviewer may have no configuration.
	if catalogue, err := load(c, config.LoadCatalogue); err == nil {
		sitePacks = append(sitePacks, packdir.SitePacks(catalogue.PacksDir)...)
	}
	return mapping.Diff(old, proposed, sitePacks...), nil
}

// loadOrNone lets a pack that is new in a pull request be compared with nothing.
func loadOrNone(dir string) (*mapping.Pack, error) {
	if entries, err := os.ReadDir(dir); err == nil && len(entries) == 0 {
		return &mapping.Pack{}, nil
	}
	return mapping.Load(dir)
}
