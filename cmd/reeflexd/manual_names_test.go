package main

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var (
	// A command begins a span of code, a line of a block, or follows sudo or a shell's keyword.
	shownCommand = regexp.MustCompile("(?m)(?:`|^ *(?:\\$ |\\./)?|sudo |until )reeflexd ((?:\\\\\n|[^`\n#&;>])+)")
	tableCommand = regexp.MustCompile("`([a-z][^`]*)`")
	shownFlag    = regexp.MustCompile(`[ \[|]--([a-z-]+)`)
)

func pagesOfTheManual(t *testing.T) []string {
	t.Helper()
	return slices.DeleteFunc(append(filesUnder(t, "docs"), "README.md"), func(name string) bool { return path.Ext(name) != ".md" })
}

// commandOf finds the command that a line of the manual runs, and says what of the line does not exist.
func commandOf(root *cobra.Command, line string) (cmd *cobra.Command, unknown []string) {
	cmd, rest, _ := root.Find(strings.Fields(strings.Replace(line, "SITE", "battery", 1))) // An unknown command gives the root.
	if cmd == root || cmd.HasSubCommands() && len(rest) > 0 && regexp.MustCompile(`^[a-z-]+$`).MatchString(rest[0]) && rest[0][0] != '-' {
		return cmd, rest
	}
	for _, flag := range shownFlag.FindAllStringSubmatch(line, -1) {
		if cmd.Flag(flag[1]) == nil {
			unknown = append(unknown, "--"+flag[1])
		}
	}
	return cmd, unknown
}

func TestEveryCommandAndFlagThatTheManualShowsExists(t *testing.T) {
	root, shown := new(cli).rootCommand(), 0
	for _, page := range pagesOfTheManual(t) {
		text := textOf(t, page)
		code := slices.Concat(codeBlock.FindAllString(text, -1), regexp.MustCompile("`[^`\n]+`").FindAllString(proseOf(t, page), -1))
		for _, match := range shownCommand.FindAllStringSubmatch(strings.Join(code, "\n"), -1) {
			shown++
			if _, unknown := commandOf(root, match[1]); len(unknown) > 0 {
				t.Errorf("%s shows `reeflexd %s`, but there is no %s", page, match[1], unknown[0])
			}
		}
	}
	if shown < 100 {
		t.Errorf("only %d commands were found, so the pattern is wrong", shown)
	}
}

func TestTheTableOfCommandsHasEveryCommandAndOnlyRealFlags(t *testing.T) {
	root, listed := new(cli).rootCommand(), map[string]bool{}
	root.InitDefaultCompletionCmd()
	for line := range strings.Lines(textOf(t, "docs/reference/cli.md")) {
		if !strings.HasPrefix(line, "| `") {
			continue
		}
		usages, _, _ := strings.Cut(line, " | ")
		for _, usage := range tableCommand.FindAllStringSubmatch(usages, -1) {
			// `point disable\|enable` stands for two commands.
			words := append(strings.Fields(usage[1]), "")
			for second := range strings.SplitSeq(words[1], `\|`) {
				cmd, unknown := commandOf(root, words[0]+" "+second+" "+strings.Join(words[2:], " "))
				if len(unknown) > 0 {
					t.Errorf("`%s` is listed, but there is no %s", usage[1], unknown[0])
				}
				listed[cmd.CommandPath()] = true
			}
		}
	}
	for commands := root.Commands(); len(commands) > 0; commands = commands[1:] {
		cmd := commands[0]
		if name := strings.Replace(cmd.CommandPath(), "station", "battery", 1); !listed[name] && !cmd.HasSubCommands() {
			t.Errorf("`%s` is not listed", name)
		} else if cmd.Name() != "completion" {
			commands = slices.Concat(commands, cmd.Commands())
		}
	}
}

// namesIn collects what a pattern's group matches in some files.
func namesIn(t *testing.T, pattern string, files ...string) []string {
	t.Helper()
	names, find := map[string]bool{}, regexp.MustCompile(pattern)
	for _, file := range files {
		for _, match := range find.FindAllStringSubmatch(textOf(t, file), -1) {
			names[match[1]] = true
		}
	}
	if len(names) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return slices.Sorted(maps.Keys(names))
}

func sourcesUnder(t *testing.T, folders ...string) []string {
	t.Helper()
	return slices.DeleteFunc(filesUnder(t, folders...), func(name string) bool {
		return path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go")
	})
}

func TestTheManualHasTheProductsRulesMetricsAndAlertsAndNoOthers(t *testing.T) {
	const rule, alert = `(reeflexd?\.[a-z]+/[a-z_]+)`, `\b(Reeflexd[A-Z]\w+)`
	pages := pagesOfTheManual(t)
	for _, kind := range []struct {
		product, manual []string
		// listedIn has each name, without what short removes.
		listedIn []string
		short    string
	}{
		{namesIn(t, `"`+rule+`"`, sourcesUnder(t, "decide", "internal", "ot")...), namesIn(t, rule, pages...), filesUnder(t, "docs/reference"), `.*/`},
		{namesIn(t, `"(reeflexd_\w+)",`, sourcesUnder(t, "internal/door/metrics")...), namesIn(t, "`(reeflexd_[a-z_]+)[`{]", pages...), []string{"docs/guides/monitoring.md"}, `^reeflexd_`},
		{namesIn(t, alert, "monitoring/alerts.yml"), namesIn(t, alert, pages...), []string{"docs/guides/runbook.md"}, `^$`},
	} {
		for _, name := range kind.manual {
			if !slices.Contains(kind.product, name) {
				t.Errorf("the manual names %s, which the product lacks", name)
			}
		}
		listed, short := namesIn(t, "[`/](\\w+)`", kind.listedIn...), regexp.MustCompile(kind.short)
		for _, name := range kind.product {
			if !slices.Contains(listed, short.ReplaceAllString(name, "")) {
				t.Errorf("the manual lacks %s", name)
			}
		}
	}
}
