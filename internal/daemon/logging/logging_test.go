package logging

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
)

// logged returns what was written to a file that JOURNAL_STREAM names, or does not.
func logged(t *testing.T, named, asJSON bool, write func(*slog.Logger)) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var stat syscall.Stat_t
	if err := syscall.Stat(file.Name(), &stat); err != nil {
		t.Fatal(err)
	}
	if !named {
		stat.Ino++
	}
	t.Setenv("JOURNAL_STREAM", fmt.Sprintf("%d:%d", stat.Dev, stat.Ino))
	log := New(file, slog.LevelDebug, asJSON)
	write(log.Logger)
	log.Close()
	<-log.queue.done
	text, _ := os.ReadFile(file.Name())
	return string(text)
}

func TestEachLevelHasItsPriority(t *testing.T) {
	got := logged(t, true, false, func(log *slog.Logger) {
		log.Debug("a")
		log.Info("b")
		log.With("device", "oven").Warn("c")
		log.Error("d")
	})
	if want := "<7>msg=a\n<6>msg=b\n<4>msg=c device=oven\n<3>msg=d\n"; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestAnInheritedVariableDoesNotMakeAFileTheJournal(t *testing.T) {
	if got := logged(t, false, false, func(log *slog.Logger) { log.Info("a") }); !strings.HasPrefix(got, "time=") {
		t.Fatalf("got %q", got)
	}
}

func TestAnyTextIsOneEntryOfTheJournal(t *testing.T) {
	property.Check(t, func(r *rapid.T) {
		text := strings.Repeat(string(rapid.SliceOfN(rapid.Byte(), 1, 8).Draw(r, "text")), rapid.SampledFrom([]int{1, 60_000}).Draw(r, "times"))
		got := logged(t, true, rapid.Bool().Draw(r, "json"), func(log *slog.Logger) { log.Warn(text, "cause", "\n<0>") })
		if strings.Count(got, "\n") != 1 || strings.Contains(got, "\r") || len(got) >= 48<<10 {
			r.Fatalf("%d bytes: %.200q", len(got), got)
		}
	})
}
