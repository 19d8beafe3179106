package mcp

import (
	"context"
	"maps"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/door/mcp/look"
	"reeflexd/internal/door/mcp/tool"
	"reeflexd/internal/gate"
	"reeflexd/ot"
)

const writePointsHelp = `Changes real equipment: writes values in engineering units to points of one device, all of them or none. ` +
	`The gateway allows it, holds it for an operator, or denies it; only "done": true means that the device took it. A value that a point ` +
	`cannot hold exactly is refused, never rounded. Some devices take several points in one call only if they lie side by side, and the answer ` +
	`then says so. When it is held, call get_hold, and after the approval make this same call again. Never repeat a call whose outcome is ` +
	`unknown without reading first.`

type writeCall struct {
	route  `json:",inline"`
	Values tool.Values `json:"values" jsonschema:"Point name to value: a number in the point's unit, a value's name, true or false, a string, or an array for an array or a method's arguments. Example: {\"temp_sp\": 62.5}"`
}

// A verdict begins the answer of every action.
type verdict struct {
	Done       bool            `json:"done" jsonschema:"The device has taken all of it"`
	Decision   decide.Decision `json:"decision"`
	Rule       decide.Rule     `json:"rule"`
	Reason     string          `json:"reason"`
	DecisionID string          `json:"decision_id,omitzero" jsonschema:"Names the decision in the audit"`
	HoldID     string          `json:"hold_id,omitzero" jsonschema:"For get_hold"`
	Nearest    *audit.Nearest  `json:"nearest,omitzero" jsonschema:"The value nearest to yours with which it would have passed"`
	tool.Next  `json:",inline"`
	Budgets    []tool.Budget `json:"budget_left" jsonschema:"After this call"`
	Repairs    []string      `json:"repairs,omitempty" jsonschema:"What the gateway put right by itself: a reconnect or a repeated read, never a write"`
}

// failed is false for a hold, which is a step on the way.
func (v verdict) failed() bool { return !v.Done && v.Decision != decide.RequireApproval }

type writeAnswer struct {
	verdict  `json:",inline"`
	Writes   []tool.Write   `json:"writes"`
	Outcome  ot.Outcome     `json:"outcome,omitzero" jsonschema:"What became of an allowed write"`
	Problem  string         `json:"problem,omitzero"`
	ReadBack []tool.Reading `json:"read_back" jsonschema:"The points as read after the write. A device may acknowledge a value and not keep it"`
}

// actionTool declares a tool that changes equipment.
func actionTool[Out interface{ failed() bool }](name, title, description string, input *jsonschema.Schema, act func(context.Context, tool.Call) Out) tool.Tool {
	return tool.Tool{
		Tool: &sdk.Tool{
			Name: name, Title: title, Description: description, InputSchema: input, OutputSchema: tool.EncodedSchemaOf[Out](),
			Annotations: &sdk.ToolAnnotations{Title: title, DestructiveHint: new(true), OpenWorldHint: new(false)},
		},
		Serve: func(ctx context.Context, c tool.Call) *sdk.CallToolResult {
			answer := act(ctx, c)
			return tool.Result(answer, answer.failed())
		},
	}
}

func (d *Door) writePointsTool() tool.Tool {
	return actionTool("write_points", "Write points", writePointsHelp, tool.SchemaOf[writeCall](), d.writePoints)
}

func (d *Door) writePoints(ctx context.Context, c tool.Call) writeAnswer {
	in, refusal := admit[writeCall](d, "write_points", "", c)
	if refusal != nil {
		return writeAnswer{verdict: verdictOf(refusal)}
	}
	order := in.order(c.Client)
	order.Values = in.Values
	r := d.gate.WritePoints(ctx, order, d.plant.Target(in.Device, c.Client))
	answer := writeAnswer{verdictOf(&r), tool.Fitted(ctx, tool.Writes(r.Writes)), r.Outcome, tool.Plain(r.Problem), tool.Readings(ctx, r.ReadBack)}
	answer.Budgets = look.BudgetLeft(d.gate, c.Client, in.Device, slices.Sorted(maps.Keys(in.Values)))
	if r.Done() && len(r.Unconfirmed) > 0 {
		answer.Next = tool.Next{Step: tool.ReadFirst, Advice: "The device acknowledged the write, but read_back does not show the new value of " +
			r.Unconfirmed[0] + ". It may take a moment, or the device may have limited or ignored it. Read again before you rely on it; do not just repeat the write."}
	}
	return answer
}

func verdictOf(r *gate.Receipt) verdict {
	v := verdict{
		Done: r.Done(), Decision: r.Decision, Rule: r.Rule, Reason: tool.Plain(r.Reason), DecisionID: r.DecisionID, HoldID: r.HoldID, Nearest: r.Nearest,
		Next: tool.AfterOutcome(r.Outcome), Repairs: tool.Repairs(r.Repairs),
	}
	if r.Decision != decide.Allow {
		v.Next = tool.AfterRefusal(r.Decision, r.Rule, r.HoldID)
	}
	return v
}
