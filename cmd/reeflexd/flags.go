package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"reeflexd/ot"
)

// withReason gives a command the flag that every act of a person has.
func withReason(reason *string, cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(reason, "reason", "", "why, for the audit")
	return cmd
}

// A choice is a flag that takes one word of a list. Its default is what its variable has.
type choice struct {
	into  *string
	words []string
}

func oneOf(into *string, words ...string) *choice { return &choice{into, words} }

func (c *choice) String() string { return *c.into }
func (c *choice) Type() string   { return strings.Join(c.words, "|") }

func (c *choice) Set(word string) error {
	*c.into = word
	return checkWord(word, c.words)
}

// checkWord takes any word where there is no list.
func checkWord(word string, words []string) error {
	if words != nil && !slices.Contains(words, word) {
		return fmt.Errorf("it must be one of %s", strings.Join(words, ", "))
	}
	return nil
}

// A whole is a flag that takes a whole number. The flag package's own would read 010 as octal.
type whole[T int | uint16 | uint64] struct{ into *T }

func wholeNumber[T int | uint16 | uint64](into *T, byDefault T) whole[T] {
	*into = byDefault
	return whole[T]{into}
}

func (w whole[T]) String() string { return fmt.Sprint(*w.into) }
func (w whole[T]) Type() string   { return "number" }

func (w whole[T]) Set(text string) error {
	number, ok := ot.ParseNumber(text)
	if *w.into = T(number.Uint()); !ok || number.Type().Float() || w.String() != number.String() {
		return errors.New("it must be a whole number, within the limits of this flag")
	}
	return nil
}

// pairs is a flag that is given once for each KEY=VALUE, so that either may have a comma.
type pairs struct {
	into map[string]string
	form string
	// keys and values are nil where any will do.
	keys, values []string
}

func (p *pairs) String() string { return "" }
func (p *pairs) Type() string   { return p.form }

func (p *pairs) Set(text string) error {
	key, value, found := strings.Cut(text, "=")
	if _, twice := p.into[key]; twice || !found {
		return fmt.Errorf("write %s, once for each", p.form)
	}
	p.into[key] = value
	return errors.Join(checkWord(key, p.keys), checkWord(value, p.values))
}

// setAll takes the pairs from a command's arguments.
func (p *pairs) setAll(args []string) error {
	for _, arg := range args {
		if err := p.Set(arg); err != nil {
			return fmt.Errorf("%q: %w", arg, err)
		}
	}
	return nil
}
