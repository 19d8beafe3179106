package main

import (
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"reeflexd/internal/check"
)

const belowTheGate = `budgets|decide|decide/holds|mapping|mapping/expression|ot|store|internal/(audit|config)`

// layers says what of the project each package may import. The first row that matches a package applies.
var layers = []struct{ packages, mayImport string }{
	{`decide|budgets|ot|mapping/expression|internal/disk`, ``},
	{`decide/holds`, `decide`},
	{`ot/.*test`, `ot|ot/.*|internal/check`},
	{`ot/.*`, `ot|ot/.*|internal/disk`},
	{`store`, `budgets|internal/disk`},
	{`internal/tomlfile`, `ot|internal/tomlfile/memory`},
	{`mapping`, `budgets|decide|decide/holds|mapping/expression|ot|ot/opcua/nodeid|internal/tomlfile`},
	{`internal/driver`, `mapping|ot|ot/.*|internal/(config/fault|tomlfile)`},
	{`internal/audit`, `budgets|decide|decide/holds|ot`},
	{`internal/audit/.*`, belowTheGate + `|internal/audit/index|internal/gate/price`},
	{`internal/gate/line`, `mapping|ot`},
	{`internal/gate/history`, `decide|decide/holds|mapping|ot|internal/config`},
	{`internal/gate/state`, belowTheGate},
	{`internal/gate/price`, belowTheGate + `|internal/gate/(history|state)`},
	{`internal/gate/record`, belowTheGate + `|internal/gate/(history|state|price)`},
	{`internal/gate`, belowTheGate + `|internal/gate/.*`},
	{`internal/recipe`, `decide|mapping|ot|internal/audit|internal/gate|internal/gate/(history|price)`},
	// Doors reach a device through the gate alone, so they know no protocol.
	{`internal/door/.*`, `budgets|decide|decide/holds|mapping|ot|store|internal/.*`},
	{`.*`, `.*`},
}

// assemblers are the packages that put a gateway together, and that nothing else may import.
var assemblers = regexp.MustCompile(`^(cmd/.*|internal/(daemon|demo|doctor))$`)

func TestImportsRunOneWay(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "reeflexd/...").Output()
	if err != nil || !strings.Contains(string(out), "reeflexd/internal/gate ") {
		t.Fatalf("listing the packages: %v\n%s", err, out)
	}
	matches := func(pattern, name string) bool { return regexp.MustCompile(`^(` + pattern + `)$`).MatchString(name) }
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		name, layer := strings.TrimPrefix(paths[0], "reeflexd/"), 0
		for !matches(layers[layer].packages, name) {
			layer++
		}
		for _, path := range paths[1:] {
			imported, own := strings.CutPrefix(path, "reeflexd/")
			if own && (!matches(layers[layer].mayImport, imported) || assemblers.MatchString(imported) && !assemblers.MatchString(name)) {
				t.Errorf("%s must not import %s", name, imported)
			}
		}
	}
}

// forbidden says what the code of some folders may not do, whatever it may import.
var forbidden = []struct{ files, code, because string }{
	{`internal/(gate|recipe)/.*`, `\bot\.(Coil|Discrete|Input|Holding|Function|Node|Method)\b`, "the gate knows no protocol's kinds of address"},
	{`internal/gate/(price|state|history)/.*`, `"(os|net|net/http|context)"|\btime\.(Now|Since|Until|After|NewTimer)\b`, "it has no socket, file or clock"},
	{`internal/gate/(price|record|history|line)/.*|internal/recipe/.*|internal/door/.*`, `\.Apply\(|\.NewEntry\(`, "only the gate changes the state"},
	{`internal/gate/price/.*`, `Ledger\.Add\(|Holds\(\)\.(Put|Delete|Sweep)|State\.Sweep`, "pricing only reads its view"},
}

func TestEachPartOfTheGateKeepsToItsJob(t *testing.T) {
	root := os.DirFS("../..")
	for _, rule := range forbidden {
		files, code, read := regexp.MustCompile(`^(`+rule.files+`)\.go$`), regexp.MustCompile(rule.code), 0
		check.Must(t, fs.WalkDir(root, "internal", func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !files.MatchString(path) || strings.HasSuffix(path, "_test.go") {
				return err
			}
			text, err := fs.ReadFile(root, path)
			if read++; code.Match(text) {
				t.Errorf("%s has %s, but %s", path, code.Find(text), rule.because)
			}
			return err
		}))
		if read == 0 {
			t.Errorf("no file matches %s", rule.files)
		}
	}
}
