package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/door/control"
	"reeflexd/internal/door/view"
	"reeflexd/internal/gate"
)

func (c *cli) holdsCommand() *cobra.Command {
	return group("holds", "See and answer the writes that wait for an operator",
		c.holdsListCommand(),
		&cobra.Command{
			Use: "show ID", Short: "Show one hold; the first digits of its id will do", Args: cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error {
				return ask(cmd.Context(), c, control.Hold.Ask, args[0], c.printHold)
			},
		},
		c.resolveCommand(gate.Approve, "Release the client's next identical request, once"),
		c.resolveCommand(gate.Reject, "Deny the client this move, and any other in its direction, until the hold's time is up"),
		c.resolveCommand(gate.AcceptOffer, "Give the client the grant that the hold offers"),
	)
}

func (c *cli) holdsListCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "list", Short: "List the pending holds, the gravest first", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			statuses := []holds.Status{holds.Pending}
			if all {
				statuses = holds.Statuses
			}
			return ask(cmd.Context(), c, control.Holds.Ask, statuses, c.printHolds)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list those that were answered or have ended too")
	return cmd
}

func (c *cli) resolveCommand(choice gate.Choice, short string) *cobra.Command {
	resolution := control.Resolution{Choice: choice}
	return withReason(&resolution.Reason, &cobra.Command{
		Use: string(choice) + " ID", Short: short, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			resolution.ID = args[0]
			return ask(cmd.Context(), c, control.Resolve.Ask, resolution, func(h view.Hold) { c.printAnswer(choice, h) })
		},
	})
}

func (c *cli) printAnswer(choice gate.Choice, h view.Hold) {
	switch choice {
	case gate.Approve:
		if h.Status == holds.Pending {
			c.say("approved, and not yet released: " + h.Summary)
			c.say("A second person must approve hold " + audit.ShortID(h.ID) + " within " + until(h.Expires) + ".")
			return
		}
		c.say("approved: " + h.Summary)
		again := " sends the same request"
		if h.Device == "" {
			again = " resubmits it"
		}
		c.say("It passes once, if " + h.Client + again + " within " + until(h.Expires) + ".")
	case gate.Reject:
		c.say("rejected: " + h.Summary)
	case gate.AcceptOffer:
		c.say("granted what hold " + audit.ShortID(h.ID) + " offered: " + h.Given.TopUp.Plain())
		c.say(howToWithdraw(h.Given))
	}
}

func (c *cli) printHolds(list []view.Hold) {
	if len(list) == 0 {
		c.say("no holds")
		return
	}
	rows := [][]string{{"ID", "STATUS", "EXPIRES IN", "REQUEST"}}
	if !slices.ContainsFunc(list, func(h view.Hold) bool { return h.Status != holds.Pending }) {
		slices.SortStableFunc(list, func(a, b view.Hold) int { return cmp.Compare(b.Gravity, a.Gravity) })
	}
	for _, h := range list {
		status, left := string(h.Status), "-"
		if h.Status == holds.Pending && h.Needs > 1 {
			status += fmt.Sprintf(" (%d of %d)", len(h.Approvers), h.Needs)
		} else if string(h.Stage) != status && h.Status != holds.Pending {
			status += " (" + string(h.Stage) + ")"
		}
		if h.Status == holds.Pending || h.Status == holds.Approved {
			left = until(h.Expires)
		}
		rows = append(rows, []string{h.ID, status, left, h.Summary})
	}
	c.table(rows...)
}

func (c *cli) printHold(h view.Hold) {
	status := string(h.Status)
	if h.Ending != nil {
		status += ": " + audit.WhyEnded(*h.Ending)
	}
	rows := [][]string{{"hold", h.ID}, {"status", status}, {"request", h.Summary}, {"so far", h.Progress}, {"details", h.Why}}
	for _, w := range h.Writes {
		rows = append(rows, []string{"write", w.String()})
	}
	if h.Device == "" {
		rows = append(rows, []string{"envelope", string(h.Envelope)})
	}
	if h.Request != "" {
		rows = append(rows, []string{"message", h.Request})
	}
	for _, excess := range h.Exceeds {
		rows = append(rows, []string{"exceeds", string(excess.Rule) + " " + excess.Of})
	}
	rows = append(rows, []string{"created", stamp(h.Created)}, []string{"expires", stamp(h.Expires)})
	if h.Grant != nil {
		rows = append(rows, []string{"offers", h.Grant.String()})
	}
	if h.Given != nil {
		rows = append(rows, []string{"grant", h.Given.ID})
	}
	if h.Next != "" {
		rows = append(rows, []string{"next hold", h.Next})
	}
	if h.DecidedBy != nil {
		rows = append(rows, []string{"answered", *h.DecidedBy + " at " + stamp(*h.Decided)})
	}
	if h.Reason != nil {
		rows = append(rows, []string{"reason", *h.Reason})
	}
	c.table(rows...)
}
