package mapping

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheDigestCoversEveryFileButSignaturesAndGit(t *testing.T) {
	files := map[string]string{MainFile: header, "docs/a.md": "one\ntwo\n", "docs/a.png": "\x89PNG\r\n"}
	want := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%x  docs/a.md\n%x  docs/a.png\n%x  pack.toml\n",
		sha256.Sum256([]byte("one\ntwo\n")), sha256.Sum256([]byte("\x89PNG\r\n")), sha256.Sum256([]byte(header)))))
	for _, c := range []struct {
		name, text string
		same       bool
	}{
		{MainFile, header, true},
		{MainFile, "\uFEFF" + strings.ReplaceAll(header, "\n", "\r\n"), true},
		{"docs/a.md", "\uFEFFone\r\ntwo\r\n", true},
		{"signatures/a.toml", "x", true},
		{".git/HEAD", "x", true},
		{".git", "gitdir: elsewhere", true},
		{MainFile, header + "# a comment", false},
		{"docs/a.md", "one\n", false},
		{"docs/a.png", "\x89PNG\n", false},
		{"docs/signatures/a", "", false},
		{"signatures.toml", "", false},
		{"._pack.toml", "\x00\x05", false},
		{"docs/sample.toml", "not parsed", false},
	} {
		changed := maps.Clone(files)
		changed[c.name] = c.text
		if pack, err := loadFiles(changed); err != nil {
			t.Error(err)
		} else if (pack.Digest == want) != c.same {
			t.Errorf("with %s as %q, the digest stays the same: %v", c.name, c.text, !c.same)
		}
	}
}

func TestFilesBesidePackTomlAddPointsThatNameEachOther(t *testing.T) {
	pack, err := loadFiles(map[string]string{
		MainFile: header + "[points.a]\ncoil = 1\nsame_as = 'b'", "MORE.TOML": "[points.b]\ncoil = 2\nverb = 'mode'",
	})
	if err != nil {
		t.Fatal(err)
	}
	if a := pack.Points[0]; a.Name != "a" || a.Primary.Place != "test/MORE.TOML:1" {
		t.Errorf("the first point is %+v", a)
	}
}

func TestAFolderThatIsNoProperPackIsRefused(t *testing.T) {
	sparse := func(path string, size int64) error {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			return err
		}
		return os.Truncate(path, size)
	}
	for want, spoil := range map[string]func(dir string) error{
		"pack.toml: cannot be read": func(dir string) error { return os.Remove(filepath.Join(dir, MainFile)) },
		"link: is a symbolic link":  func(dir string) error { return os.Symlink(MainFile, filepath.Join(dir, "link")) },
		"control character":         func(dir string) error { return sparse(filepath.Join(dir, "a\nb"), 0) },
		"larger than 32 MiB":        func(dir string) error { return sparse(filepath.Join(dir, "big"), 1<<30) },
		"more than 1000 files": func(dir string) (err error) {
			for i := 0; i < maxEntries && err == nil; i++ {
				err = sparse(filepath.Join(dir, fmt.Sprint(i)), 0)
			}
			return err
		},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, MainFile), []byte(header), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := spoil(dir); err != nil {
			t.Fatal(err)
		}
		_, err := Load(dir)
		wantOneProblem(t, dir, err, want)
	}
}
