package cluster

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"reeflexd/internal/check"
)

func TestAMemberThatDiedJustAfterItsOfferBringsNoRemovedFileBack(t *testing.T) {
	t.Parallel()
	rows := map[string][]byte{}
	// Each call is a daemon that starts, looks once, and dies.
	look := func(dir string) {
		f := &files{stateDir: dir, path: filepath.Join(dir, "agreed")}
		changes, err := f.sync(func() map[string][]byte { return maps.Clone(rows) }, true, true)
		check.Must(t, err)
		for _, c := range changes {
			if rows[c.Key] = c.Value; c.Value == nil {
				delete(rows, c.Key)
			}
		}
	}
	a, b := t.TempDir(), t.TempDir()
	trusted := func(dir string) string { return filepath.Join(dir, "pki", "client.der") }
	trust := func(dir string) {
		check.Must(t, os.MkdirAll(filepath.Dir(trusted(dir)), 0o755))
		check.Must(t, os.WriteFile(trusted(dir), []byte("certificate"), 0o644))
		look(dir)
	}
	has := func(dir string) bool {
		look(dir)
		_, err := os.Stat(trusted(dir))
		return err == nil
	}
	trust(a)
	check.Equal(t, "the other member has it", has(b), true)
	check.Must(t, os.Remove(trusted(b)))
	look(b)
	check.Equal(t, "the first member has it after the removal", has(a), false)
	check.Equal(t, "the other member has it again", has(b), false)
	trust(a)
	check.Equal(t, "it can be trusted anew", has(a) && has(b), true)
}
