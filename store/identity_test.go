package store

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func put(t *testing.T, dir, name, text string, mode fs.FileMode) {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), mode), os.Chmod(path, mode)))
}

func has(t *testing.T, dir, name, want string, mode fs.FileMode) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	if info, _ := os.Stat(filepath.Join(dir, name)); string(text) != want || info.Mode() != mode {
		t.Errorf("%s has %q and the mode %s, want %q and %s", name, text, info.Mode(), want, mode)
	}
}

// identified returns a closed store with files beside it, and a backup of it that lies within its folder.
func identified(t *testing.T) (dir, backup string) {
	dir, outside := filled(t), t.TempDir()
	put(t, dir, "pki/own.key", "key", 0o600)
	put(t, dir, "pki/trusted/plc.der", "plc", 0o644)
	put(t, dir, "secret", "secret", 0o600)
	put(t, dir, keptPrefix+"1/own.key", "older", 0o600)
	put(t, outside, "shadow", "not the gateway's", 0o600)
	must(t, os.Symlink(filepath.Join(outside, "shadow"), filepath.Join(dir, "link")))
	r := reader(t, dir)
	for _, name := range []string{"monday", "tuesday"} {
		var stream bytes.Buffer
		must(t, r.SendBackup(&stream))
		backup = filepath.Join(dir, name)
		_, err := SaveBackup(backup, dir, &stream)
		must(t, err)
	}
	must(t, r.Close())
	return dir, backup
}

func TestABackupHasEveryOtherFileOfTheStateFolderInPrivate(t *testing.T) {
	t.Parallel()
	_, backup := identified(t)
	var names []string
	must(t, fs.WalkDir(os.DirFS(backup), ".", func(name string, entry fs.DirEntry, err error) error {
		must(t, err)
		if info, _ := entry.Info(); info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %s", name, info.Mode())
		}
		names = append(names, name)
		return nil
	}))
	if got := strings.Join(names, " "); got != ". archive pki pki/own.key pki/trusted pki/trusted/plc.der reeflexd.db secret" {
		t.Errorf("got %s", got)
	}
}

func TestASpareBecomesTheGatewayOfTheBackup(t *testing.T) {
	t.Parallel()
	_, backup := identified(t)
	spare := t.TempDir()
	put(t, spare, "pki/own.key", "the spare's", 0o600)
	put(t, spare, "pki/trusted/bench.der", "bench", 0o644)
	result, err := Restore(spare, backup, amended)
	must(t, err)
	has(t, spare, "pki/own.key", "key", 0o600)
	has(t, spare, "pki/trusted/plc.der", "plc", 0o644)
	has(t, result.Kept, "pki/own.key", "the spare's", 0o600)
	if _, err := os.Readlink(filepath.Join(spare, "link")); err != nil || exists(filepath.Join(spare, "pki/trusted/bench.der")) ||
		!slices.Equal(result.Identity, []string{"link", "pki", "secret"}) {
		t.Errorf("got %v, %v", result.Identity, err)
	}
}

func TestARestoreOnTheSameBoxTrustsNobodyAgain(t *testing.T) {
	t.Parallel()
	dir, backup := identified(t)
	must(t, errors.Join(os.Remove(filepath.Join(dir, "pki/trusted/plc.der")), os.Remove(filepath.Join(dir, "secret")), os.Truncate(filepath.Join(dir, FileName), 100)))
	result, err := Restore(dir, backup, amended)
	must(t, err)
	if has(t, dir, "secret", "secret", 0o600); exists(filepath.Join(dir, "pki/trusted/plc.der")) {
		t.Errorf("it took %v", result.Identity)
	}
}

func TestABackupWhoseKeyIsAlteredOrMissingChangesNothing(t *testing.T) {
	t.Parallel()
	_, backup := identified(t)
	for _, spoil := range []func(*testing.T, string){flip(0), func(t *testing.T, path string) { must(t, os.Remove(path)) }} {
		spoil(t, filepath.Join(backup, "pki/own.key"))
		spare := t.TempDir()
		_, err := Restore(spare, backup, amended)
		if left, _ := os.ReadDir(spare); err == nil || !strings.Contains(err.Error(), "own.key") || len(left) > 0 {
			t.Errorf("got %v, and %v is left", err, left)
		}
	}
}
