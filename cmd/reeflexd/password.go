package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"reeflexd/ot/opcua/password"
)

type hashed struct {
	Hash string `json:"password_hash"`
}

func (c *cli) passwordCommand() *cobra.Command {
	return &cobra.Command{
		Use: "password", Short: "Print the password_hash line for an OPC UA user", Args: cobra.NoArgs, PreRun: endOnSignal,
		Long:    "Reads a password from the terminal, or from the first line of standard input, and prints\nthe line to put under [clients.NAME]. The user name is NAME.",
		Example: "  reeflexd password\n  reeflexd password < tuner.password",
		RunE: func(*cobra.Command, []string) error {
			plain, err := readPassword(os.Stdin)
			if err != nil {
				return err
			}
			hash, err := password.New(plain, password.DefaultRounds)
			if err != nil {
				return err
			}
			return show(c, hashed{hash.String()}, func(h hashed) { c.say(fmt.Sprintf("password_hash = %q", h.Hash)) })
		},
	}
}

func readPassword(in *os.File) (string, error) {
	if term.IsTerminal(int(in.Fd())) {
		fmt.Fprint(os.Stderr, "Password: ")
		defer fmt.Fprintln(os.Stderr)
		typed, err := term.ReadPassword(int(in.Fd()))
		return string(typed), err
	}
	lines := bufio.NewScanner(in)
	lines.Scan()
	return strings.TrimPrefix(lines.Text(), "\uFEFF"), lines.Err()
}
