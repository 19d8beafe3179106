//go:build interop

package simulation

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"reeflexd/internal/check"
)

// mutantEpisodes bounds the search for each mutant.
const mutantEpisodes = 100

// All mutants are compiled into one binary, through an overlay, so the product's files stay as they are.
func TestEachBrokenPromiseIsCaught(t *testing.T) {
	dir := t.TempDir()
	binary := filepath.Join(dir, "simulation.test")
	if out, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", writeOverlay(t), "-o", dir, ".", "../gate").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Run("ovens", func(t *testing.T) { catchEach(t, binary, "TestThePromisesHold", mutants) })
	t.Run("station", func(t *testing.T) { catchEach(t, binary, "TestRulesAndLimitsHold", stationMutants) })
	t.Run("unread", func(t *testing.T) { catchUnread(t, filepath.Join(dir, "gate.test")) })
}

func catchEach(t *testing.T, binary, test string, mutants []mutant) {
	simulate := func(t *testing.T, m mutant, seed int) (string, error) {
		cmd := exec.CommandContext(t.Context(), binary, "-test.run="+test,
			fmt.Sprint("-simulation.seed=", seed), fmt.Sprint("-simulation.operations=", episodeLength), "-simulation.until="+m.breaks)
		cmd.Env = append(os.Environ(), "MUTANT="+m.name)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	// A seed proves nothing of a mutant unless the product passes it.
	var sound [mutantEpisodes + 1]func() (string, error)
	for seed := range sound {
		sound[seed] = sync.OnceValues(func() (string, error) { return simulate(t, mutant{}, seed) })
	}
	for _, m := range mutants {
		t.Run(m.breaks+": "+m.name, func(t *testing.T) {
			t.Parallel()
			for seed := 1; seed <= mutantEpisodes; seed++ {
				out, err := simulate(t, m, seed)
				if _, breach, found := strings.Cut(out, "broken: "+m.breaks+": "); found && err != nil {
					if out, err := sound[seed](); err != nil {
						t.Fatalf("with no mutant: %v\n%s", err, out)
					}
					breach, _, _ = strings.Cut(breach, ", after\n")
					t.Logf("seed %d: %s", seed, breach)
					return
				}
			}
			t.Errorf("%d episodes did not catch it", mutantEpisodes)
		})
	}
}

func writeOverlay(t *testing.T) (path string) {
	root, err := filepath.Abs("../..")
	check.Must(t, err)
	sources := map[string]string{}
	for _, m := range slices.Concat(mutants, stationMutants, unreadMutants) {
		path := filepath.Join(root, m.file)
		if sources[path] == "" {
			text, err := os.ReadFile(path)
			check.Must(t, err)
			sources[path] = strings.Replace(string(text), "\nimport ", "\nimport mutation \"os\"\nimport ", 1)
		}
		if strings.Count(sources[path], m.sound) != 1 {
			t.Errorf("%s must have %q once, for the mutant %q", m.file, m.sound, m.name)
		}
		text := strings.ReplaceAll(m.text, "MUTANT", fmt.Sprintf(`(mutation.Getenv("MUTANT") == %q)`, m.name))
		sources[path] = strings.Replace(sources[path], m.sound, text, 1)
	}
	if t.Failed() {
		t.FailNow()
	}
	dir, replace := t.TempDir(), map[string]string{}
	for path, text := range sources {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		check.Must(t, os.WriteFile(replace[path], []byte(text), 0o600))
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	check.Must(t, err)
	path = filepath.Join(dir, "overlay.json")
	check.Must(t, os.WriteFile(path, overlay, 0o600))
	return path
}
