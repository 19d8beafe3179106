package decide

import (
	"fmt"
	"slices"
)

// Decision is a verdict's word. The zero Decision is Deny, and the worse of two is the lesser.
type Decision uint8

const (
	Deny Decision = iota
	RequireApproval
	Allow
)

var decisionWords = []string{"deny", "require_approval", "allow"}

func (d Decision) String() string { return decisionWords[d] }

func (d Decision) MarshalText() ([]byte, error) { return d.AppendText(nil) }

func (d Decision) AppendText(b []byte) ([]byte, error) { return append(b, d.String()...), nil }

func (d *Decision) UnmarshalText(text []byte) error {
	i := slices.Index(decisionWords, string(text))
	if i < 0 {
		return fmt.Errorf("%q is not allow, require_approval or deny", text)
	}
	*d = Decision(i)
	return nil
}

// Verdict is a decision and the rule that made it.
type Verdict struct {
	Decision Decision `json:"decision"`
	Rule     Rule     `json:"rule"`
}
