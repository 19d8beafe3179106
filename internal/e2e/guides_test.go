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

	"reeflexd/ot/sim"
)

// A reader follows a site's guide in an empty folder, on ports of its own.
type reader struct {
	t          *testing.T
	dir, plant string
	here       *strings.Replacer
	// skip has the commands that it leaves out.
	skip *regexp.Regexp
}

var (
	guideBlock = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")
	figures    = regexp.MustCompile(`-?[0-9][0-9.]*`)
	awaited    = map[string]string{"sim": "The plant serves", "run": "msg=ready"}
)

// followGuide runs a guide's commands in order, and leaves its plant and daemon running.
func followGuide(t *testing.T, site *sim.Site, skip string) *reader {
	r, gateway := &reader{t: t, dir: t.TempDir(), plant: freeAddress(t), skip: regexp.MustCompile(skip)}, freeAddress(t)
	_, port, _ := net.SplitHostPort(gateway)
	r.here = strings.NewReplacer("127.0.0.1:5020", r.plant, "5502", port, `"root"`, strconv.Itoa(os.Getuid()),
		`"production"`, "\"production\"\ntimeout = \"10s\"", "mbpoll", "mbpoll -o 10",
		site.Name+" &", site.Name+" --listen "+r.plant+" &", " control ", " control --to "+gateway+" ")
	for _, block := range guideBlock.FindAllStringSubmatch(readText(t, "../../docs/guides/"+site.Name+".md"), -1) {
		switch language, text := block[1], block[2]; {
		case language == "toml":
			must(t, os.WriteFile(filepath.Join(r.dir, "reeflexd.toml"), []byte(r.here.Replace(text)), 0o600))
		case language == "text":
			for _, step := range strings.Split("\n"+text, "\n$ ")[1:] {
				command, shown, _ := strings.Cut(step, "\n")
				r.compare(command, shown)
			}
		case strings.HasSuffix(text, "&\n"):
			for line := range strings.Lines(r.here.Replace(text)) {
				launch(t, r.shell("exec "+strings.TrimSuffix(line, "&\n"))).await(awaited[strings.Fields(line)[1]])
			}
		default:
			if out, err := r.shell(text).CombinedOutput(); err != nil {
				t.Fatalf("%s: %v\n%s", text, err, out)
			}
		}
	}
	return r
}

func (r *reader) shell(script string) *exec.Cmd {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = r.dir, []string{"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH")}
	return cmd
}

// compare wants each line that the guide shows. The figures of what runs in real time may differ.
func (r *reader) compare(command, shown string) {
	if r.skip.MatchString(command) {
		return
	}
	printed, err := r.shell(r.here.Replace(command)).CombinedOutput()
	if err != nil && !strings.Contains(shown, "failed") {
		r.t.Fatalf("%s: %v\n%s", command, err, printed)
	}
	plain := func(text string) string {
		if strings.Contains(command, "control --fault") || strings.HasSuffix(command, "trips") {
			text = figures.ReplaceAllString(text, "N")
		}
		return strings.Join(strings.Fields(text), " ")
	}
	for line := range strings.Lines(shown) {
		if line = plain(line); line != "..." && !strings.Contains(plain(string(printed)), line) {
			r.t.Errorf("%s does not print\n%s\nbut\n%s", command, line, printed)
		}
	}
}

// gauges reads the plant itself, and not through the gateway.
func (r *reader) gauges(site *sim.Site) map[string]float64 {
	plant, err := sim.Dial(r.plant)
	must(r.t, err)
	defer plant.Close()
	values, err := site.ReadGauges(plant)
	must(r.t, err)
	byName := map[string]float64{}
	for i, gauge := range site.Gauges {
		byName[gauge.Name] = values[i]
	}
	return byName
}

// The whole day, which takes long, is among the tests with the tag interop.
func TestTheGuidesOfTheSitesPrintWhatTheyShow(t *testing.T) {
	t.Parallel()
	for site, moving := range map[*sim.Site]string{sim.Battery: "battery", sim.Station: "pumps"} {
		t.Run(site.Name, func(t *testing.T) {
			t.Parallel()
			page := readText(t, "../../docs/guides/"+site.Name+".md")
			wholeDay := regexp.MustCompile("\\$ reeflexd sim " + site.Name + " day\n[^`]*\nwrites: [0-9]{5,} passed, 0 held, 0 denied\n")
			equal(t, "whether it shows a day with no refusal", wholeDay.MatchString(page), true)
			equal(t, moving+" after the oscillating controller", followGuide(t, site, "^mbpoll| day$").gauges(site)[moving], 0)
		})
	}
}
