package look

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/audit/index"
	"reeflexd/internal/config"
	"reeflexd/internal/door/mcp/tool"
	"reeflexd/internal/door/view"
	"reeflexd/ot"
)

const listDecisionsHelp = `Your part of the audit, newest first, however old: the decisions on your own writes, by any protocol, and on other ` +
	`clients' and people's writes to points that you may write, such as a button pressed on the console. Use it to learn why a point ` +
	`has moved, or what became of a call whose answer you lost. Repeats of one refused or free write appear once. If the answer has next_cursor, give it as cursor for older ones.`

const usualDecisions = 20

type decisionsQuery struct {
	Device  string `json:"device,omitzero" jsonschema:"Only this device"`
	Point   string `json:"point,omitzero" jsonschema:"Only decisions on this point of that device"`
	Own     bool   `json:"own,omitzero" jsonschema:"Only your own"`
	Client  string `json:"client,omitzero" jsonschema:"Only those of this client or person"`
	Verdict string `json:"verdict,omitzero" jsonschema:"Only these: allow, hold or deny"`
	Since   string `json:"since,omitzero" jsonschema:"From this time on: 2027-01-31 (UTC), 2027-01-31T14:00:00Z, or how long ago, as 90m or 7d"`
	Until   string `json:"until,omitzero" jsonschema:"Before this time"`
	Cursor  string `json:"cursor,omitzero" jsonschema:"The next_cursor of the answer before"`
	Limit   int    `json:"limit,omitzero" jsonschema:"20 unless given, 200 at most"`
}

type decisionsAnswer struct {
	Decisions  []decision `json:"decisions"`
	Next       string     `json:"next_cursor,omitzero" jsonschema:"There may be older ones"`
	Incomplete []string   `json:"incomplete,omitempty" jsonschema:"Records that could not be searched, so that there may be more than this shows"`
}

type decision struct {
	Time     time.Time       `json:"time"`
	ID       string          `json:"decision_id"`
	Client   string          `json:"client" jsonschema:"The client or person who asked. Empty for one that is not known"`
	Own      bool            `json:"own"`
	Device   string          `json:"device,omitzero"`
	Recipe   string          `json:"recipe,omitzero" jsonschema:"The recipe that was decided on, or of which this is a step"`
	Decision decide.Decision `json:"decision"`
	Rule     decide.Rule     `json:"rule"`
	Observed bool            `json:"observed,omitzero" jsonschema:"The device only observes, so the write was sent whatever the decision"`
	Writes   []tool.Write    `json:"writes" jsonschema:"100 at most. Of another's decision, only the points that you may write"`
	Outcome  ot.Outcome      `json:"outcome,omitzero"`
	private  `json:",inline"`
}

// private is shown only to the client that was decided on. So one agent's words never reach another.
type private struct {
	Reason  string   `json:"reason,omitzero"`
	Stated  string   `json:"stated_reason,omitzero" jsonschema:"The reason that you gave"`
	HoldID  string   `json:"hold_id,omitzero"`
	Repairs []string `json:"repairs,omitempty"`
	Ending  string   `json:"recipe_ending,omitzero" jsonschema:"How a recipe that was allowed ended"`
}

func decisionOf(ctx context.Context, e *index.Entry, own bool) decision {
	writes := make([]tool.Write, len(e.Writes))
	for i, w := range e.Writes {
		writes[i] = tool.Write{Point: tool.PointOf(w.Point), From: w.From, To: w.To, FromName: w.FromName, ToName: w.ToName, Unit: w.Unit, FromUnread: w.FromUnread}
	}
	return decision{
		Time: e.Time, ID: e.DecisionID, Client: e.Client, Own: own, Device: e.Device, Recipe: e.Recipe, Decision: *e.Decision, Rule: e.Rule,
		Observed: e.Observed, Writes: tool.Fitted(ctx, writes), Outcome: e.Outcome,
		private: private{Reason: tool.Plain(e.Text), Stated: e.Stated, HoldID: e.HoldID, Repairs: tool.Repairs(e.Repairs), Ending: tool.Plain(e.RecipeEnding)},
	}
}

func recipeName(recipe *audit.Recipe) string {
	if recipe == nil {
		return ""
	}
	return recipe.Name
}

func (l *lane) listDecisions(ctx context.Context, caller ot.Client, asked decisionsQuery) (answer decisionsAnswer, _ error) {
	cfg := l.gate.Config()
	client, clientErr := clientOf(cfg, caller)
	q, err := asked.query(cfg, caller.Name)
	if err = errors.Join(clientErr, err); err != nil {
		return answer, err
	}
	page, err := l.audit.SearchAs(ctx, view.ViewerOf(cfg, client), q)
	if err != nil && !errors.Is(err, index.ErrInvalid) {
		err = errors.New("the audit cannot be read; tell a person")
	}
	for _, e := range page.Items {
		answer.Decisions = append(answer.Decisions, decisionOf(ctx, e, e.Client == client.Name))
	}
	for _, gap := range page.Gaps {
		answer.Incomplete = append(answer.Incomplete, gap.String())
	}
	if page.Next != 0 {
		answer.Next = strconv.FormatUint(page.Next, 10)
	}
	return answer, err
}

func (asked *decisionsQuery) query(cfg *config.Config, caller string) (q index.Query, err error) {
	if q.Limit, err = pageSize(asked.Limit, usualDecisions, index.MostLimit); err != nil {
		return q, err
	}
	if asked.Own && asked.Client != "" && asked.Client != caller {
		return q, errors.New("own and client exclude each other")
	} else if asked.Own {
		asked.Client = caller
	}
	for _, p := range [][2]string{{"client", asked.Client}, {"verdict", asked.Verdict}, {"since", asked.Since}, {"until", asked.Until}} {
		if p[1] == "" {
			continue
		}
		if err := q.Set(p[0], p[1]); err != nil {
			return q, fmt.Errorf("%s: %w", p[0], err)
		}
	}
	if asked.Cursor != "" && q.Set("before", asked.Cursor) != nil {
		return q, errors.New("cursor must be the next_cursor of an earlier answer")
	}
	q.Points, err = asked.points(cfg)
	return q, err
}

// points takes an alias back to the name under which writes are recorded.
func (asked *decisionsQuery) points(cfg *config.Config) ([]string, error) {
	switch {
	case asked.Device == "" && asked.Point == "":
		return nil, nil
	case asked.Device == "":
		return nil, errors.New("point needs its device")
	}
	d, err := deviceNamed(cfg, asked.Device)
	if err != nil || asked.Point == "" {
		return []string{asked.Device + ".*"}, err
	}
	p := d.Pack.Point(asked.Point)
	if p == nil {
		return nil, errors.New(d.Name + " has no such point; list_points gives their names")
	}
	return []string{d.Name + "." + p.Primary.Name}, nil
}
