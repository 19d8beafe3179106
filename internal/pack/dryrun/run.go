package dryrun

import (
	"context"
	"fmt"
	"slices"

	"reeflexd/decide"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// DefaultSamples is how many random writes each writable point gets, besides those at its edges.
const DefaultSamples = 16

// Options say which writes are generated. The same seed gives the same writes.
type Options struct {
	Seed    uint64
	Samples int
	// Progress, if set, is called after each test and each point.
	Progress func(done, total int)
}

// Outcome is the result of one of the pack's tests, or of the writes generated for one point.
type Outcome struct {
	Name  string `json:"name"`
	Place string `json:"place"`
	// Failure is empty if it passed.
	Failure string `json:"failure,omitzero"`
}

// Tally counts writes by their verdict.
type Tally struct {
	Allowed int `json:"allowed"`
	Held    int `json:"held"`
	Denied  int `json:"denied"`
}

func (t *Tally) add(d decide.Decision) {
	*[...]*int{decide.Allow: &t.Allowed, decide.RequireApproval: &t.Held, decide.Deny: &t.Denied}[d]++
}

// Report is what came of testing a pack.
type Report struct {
	mapping.Edition `json:",inline"`
	Tests           []Outcome `json:"tests"`
	// UntestedRules are those that no test expects a refusal by.
	UntestedRules []string `json:"untested_rules,omitempty"`

	Seed      uint64 `json:"seed"`
	Points    int    `json:"points"`
	Generated Tally  `json:"generated"`
	// Mismatches has the points on which a generated write failed.
	Mismatches []Outcome `json:"mismatches"`

	Failed int `json:"failed"`
}

// Run tries the pack's own tests and its recipes, and then generated writes to each point. A site pack must be bound. It fails only if ctx ends.
func Run(ctx context.Context, pack *mapping.Pack, o Options) (Report, error) {
	// A generated write tries its point's own keys. What the rules are meant to refuse, only the pack's tests can say.
	r, d, bare := Report{Edition: pack.Edition(), Seed: o.Seed}, newDevice(pack), newDevice(pack.EachPointAlone())
	tested := d.alone()
	if pack.ForSite() {
		tested = siteOf(pack)
	}
	done := 0
	advance := func() error {
		if done++; o.Progress != nil {
			o.Progress(done, len(pack.Tests)+len(pack.Points))
		}
		return ctx.Err()
	}
	for i := range pack.Tests {
		test := &pack.Tests[i]
		r.Tests = append(r.Tests, r.outcome(test.Name, fmt.Sprintf("%s:%d", test.File, test.Line), tested.runCase(test)))
		if err := advance(); err != nil {
			return r, err
		}
	}
	r.UntestedRules = untestedRules(pack)
	for _, recipe := range pack.Recipes {
		r.Tests = append(r.Tests, r.outcome("recipe "+recipe.Name, recipe.Place, d.tryRecipe(recipe, o)))
		if err := ctx.Err(); err != nil {
			return r, err
		}
	}
	for _, point := range bare.pack.Points {
		if generated(point) {
			r.Points++
			if err := bare.generate(point, o, &r.Generated); err != nil {
				r.Mismatches = append(r.Mismatches, r.outcome(point.Name, point.Place, err))
			}
		}
		if err := advance(); err != nil {
			return r, err
		}
	}
	return r, nil
}

// generated leaves out the two tables that no request can write, and a point that stands for no write.
func generated(point *mapping.Point) bool {
	return point.Area != ot.Input && point.Area != ot.Discrete && point.CheckWritten() == nil
}

func (r *Report) outcome(name, place string, failure error) Outcome {
	if failure == nil {
		return Outcome{Name: name, Place: place}
	}
	r.Failed++
	return Outcome{name, place, failure.Error()}
}

// Err is nil if everything passed, and else names the first failure.
func (r *Report) Err() error {
	for _, o := range slices.Concat(r.Tests, r.Mismatches) {
		if o.Failure != "" {
			return fmt.Errorf("%d test(s) of pack %s failed; the first is %q (%s): %s", r.Failed, r.Name, o.Name, o.Place, o.Failure)
		}
	}
	return nil
}
