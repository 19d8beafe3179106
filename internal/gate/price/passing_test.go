package price

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"reeflexd/decide"
	"reeflexd/internal/check"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/history"
)

// plantWithRules has some rules that each give the fan a bound of its own.
func plantWithRules(t testing.TB, rules int) *plant {
	var text []byte
	for i := range rules {
		text = fmt.Appendf(text, "[rules.r%d]\nrequire = 'fan + status <= %d'\n", i, 10+i)
	}
	return plantWith(t, string(text))
}

// plantWith has some more text in its pack.
func plantWith(t testing.TB, text string) *plant {
	dir := t.TempDir()
	check.Must(t, os.CopyFS(dir, os.DirFS("../../../testdata")))
	pack, err := os.OpenFile(filepath.Join(dir, "packs/plant/pack.toml"), os.O_APPEND|os.O_WRONLY, 0)
	check.Must(t, err)
	_, err = pack.WriteString(text)
	check.Must(t, err)
	check.Must(t, pack.Close())
	d := newPlant(t)
	d.config, err = config.Load(filepath.Join(dir, "reeflexd.toml"))
	check.Must(t, err)
	d.history = history.Restore(nil, true, d.config, d.view.Now)
	return d
}

// The search runs under the gate's mutex for each refusal, so a stop may have to wait for it. Allocations measure it under any load.
func TestTheSearchForWhatWouldPassCostsAFewVerdictsHoweverManyRulesThereAre(t *testing.T) {
	d, request := plantWithRules(t, 1000), write("tuner", fan, 1000)
	verdict := testing.AllocsPerRun(1, func() { d.price(request) })
	search := testing.AllocsPerRun(1, func() {
		p := d.price(request)
		check.Equal(t, "the decision", p.Verdict.Decision, decide.Deny)
		p.NearestPassing()
		p.Passing(p.Items[0].Point)
	})
	if search > 40*verdict {
		t.Errorf("the search costs as much as %.0f verdicts", search/verdict)
	}
	nearest, _ := plantWithRules(t, 20).price(request).NearestPassing()
	check.Equal(t, "the nearest value with fewer rules", nearest.String(), "10")
}

func BenchmarkRefusalByRules(b *testing.B) {
	for _, rules := range []int{1, 1000} {
		b.Run(fmt.Sprint(rules), func(b *testing.B) {
			d, request := plantWithRules(b, rules), write("tuner", fan, 1000)
			for b.Loop() {
				d.price(request).NearestPassing()
			}
		})
	}
}
