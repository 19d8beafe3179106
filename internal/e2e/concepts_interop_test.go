//go:build interop

package e2e

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestTheWorkedExampleGivesTheVerdictsAndCostsThatItStates(t *testing.T) {
	plant, gateway, dir := freeAddress(t), freeAddress(t), t.TempDir()
	_, port, _ := net.SplitHostPort(gateway)
	here := strings.NewReplacer("127.0.0.1:5020", plant, "5502", port, `"root"`, strconv.Itoa(os.Getuid()),
		`"oven"`, `"oven"`+"\ntimeout = \"10s\"", "mbpoll", "mbpoll -o 10",
		"approve ID", `approve $(reeflexd holds list | grep -oE '^[0-9a-f]{32}')`)
	file := filepath.Join(dir, "reeflexd.toml")
	must(t, os.WriteFile(file, []byte(here.Replace(blocksOf(t, "../README.md", "toml")[0])), 0o600))
	install, _, _ := strings.Cut(blocksOf(t, "../README.md", "sh")[2], "#")
	must(t, exec.Command(binary, append(strings.Fields(install)[1:], "--config", file)...).Run())
	spawn(t, binary, "sim", "--listen", plant).await("The plant serves")
	spawn(t, binary, "run", "--config", file).await("msg=ready")
	run := func(script string) string {
		cmd := exec.Command("sh", "-c", here.Replace(blocksOf(t, "start/concepts.md", "sh")[0]+script))
		cmd.Env = append(os.Environ(), "REEFLEXD_CONFIG="+file, "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"))
		out, _ := cmd.CombinedOutput() // mbpoll fails when it is refused
		return string(out)
	}

	answers := map[string]string{"allow": "Written 1", "hold": "is busy", "deny": "Illegal data value|server failure", "": "approved"}
	rows := regexp.MustCompile("(?m)^\\| `(.*)` \\| ?(\\w*) \\|.*\\| ([0-9.]+) \\|$").FindAllStringSubmatch(readText(t, "../../docs/start/concepts.md"), -1)
	equal(t, "the number of steps", len(rows), 9)
	for _, row := range rows {
		out := run(strings.ReplaceAll(row[1], "`, then `", "; ") + "; reeflexd budgets")
		if !regexp.MustCompile("(?s)(" + answers[row[2]] + `).*physical_envelope +` + regexp.QuoteMeta(row[3]) + " ").MatchString(out) {
			t.Fatalf("%s\ngave:\n%s", row[0], out)
		}
	}
}
