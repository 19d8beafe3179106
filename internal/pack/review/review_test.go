package review

import (
	"bytes"
	"crypto/ed25519"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
	"reeflexd/mapping"
)

var (
	key    = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{7}, ed25519.SeedSize))
	digest = strings.Repeat("ab", 32)
)

// frozen was checked with `openssl pkeyutl -verify -rawin`. Packs in the field carry such files.
const frozen = `format = 1
digest = "abababababababababababababababababababababababababababababababab"
public_key = "6kpsY+KcUgq+9VB7Ey7F+ZVHdq6+vnuSQh7qaRRG0iw="
signature = "/oC1Vrm0lU7CJ31xva0vKz/OWT8b8JxwT5YZnNXnhiOGwKwqrZez7bRkGgVUoMBrtxr9TdnwvjFz4qa2fUpjAA=="
`

func TestTheFormatOfASignatureDoesNotChange(t *testing.T) {
	s := Sign(digest, key)
	if string(s.Encode()) != frozen || s.FileName() != "signatures/fe812c12f3ab4ce6.sig" {
		t.Errorf("%s is\n%s", s.FileName(), s.Encode())
	}
}

func readOne(text string) File {
	return Read(fstest.MapFS{"signatures/a.sig": {Data: []byte(text)}, "signatures/README": {}, "signatures/._a.sig": {}})[0]
}

func TestASignatureSurvivesWindowsLineEndsAndAByteOrderMark(t *testing.T) {
	if f := readOne("\uFEFF" + strings.ReplaceAll(frozen, "\n", "\r\n")); f.Err != nil || f.Digest != digest || !f.Key.Equal(key.Public()) {
		t.Errorf("got %+v", f)
	}
}

func TestAFileThatIsNoSignatureSaysWhy(t *testing.T) {
	bare := Signature{digest, key.Public().(ed25519.PublicKey), ed25519.Sign(key, []byte(digest))}
	for text, want := range map[string]string{
		"": "not a file as",
		strings.Replace(frozen, "format = 1", "format = 2\nmore = 1", 1):       "it has format 2",
		strings.Replace(frozen, "abab", "abac", 1):                             "altered",
		string(bare.Encode()):                                                  "altered",
		frozen + "by = 'lead'\n":                                               "not a file as",
		frozen + strings.Repeat("#\n", 4000):                                   "larger than",
		string(Signature{digest, make([]byte, 32), make([]byte, 64)}.Encode()): "anybody could sign",
	} {
		if err := readOne(text).Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200q gives %v, want %q", text, err, want)
		}
	}
}

func vouchesForNothingElse(t interface{ Fatalf(string, ...any) }, text string) {
	if f := readOne(text); f.Err == nil && f.Key.Equal(key.Public()) && f.Digest != digest {
		t.Fatalf("%q passes as a signature of %s", text, f.Digest)
	}
}

func TestNoChangedByteMakesASignatureOfAnotherDigest(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		text := []byte(frozen)
		text[rapid.IntRange(0, len(text)-1).Draw(t, "at")] = rapid.SampledFrom([]byte("0123456789abcdefAB+/=\" \n")).Draw(t, "to")
		vouchesForNothingElse(t, string(text))
	})
}

func FuzzRead(f *testing.F) {
	f.Add(frozen)
	f.Fuzz(func(t *testing.T, text string) { vouchesForNothingElse(t, text) })
}

func TestSigningWritesNothingThroughALink(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	if err := os.Symlink(outside, filepath.Join(dir, folder)); err != nil {
		t.Fatal(err)
	}
	_, err := Sign(digest, key).Save(dir)
	if written, _ := os.ReadDir(outside); err == nil || len(written) > 0 {
		t.Errorf("got %v, and %v outside the pack", err, written)
	}
}

func TestAPrivateKeyIsFoundAfterACertificateInTheSameFile(t *testing.T) {
	block := func(kind string) string { return "-----BEGIN " + kind + "-----\nAAAA\n-----END " + kind + "-----\n" }
	pack, err := mapping.LoadFS(fstest.MapFS{
		"pack.toml":  {Data: []byte("format = 1\npack = 'p'\nversion = '1.0.0'\n[points.a]\nnode = 'i=2267'\ntype = 'uint8'\n")},
		"device.pem": {Data: []byte(block("CERTIFICATE") + block("RSA PRIVATE KEY"))},
	}, ".")
	if err != nil {
		t.Fatal(err)
	}
	if err := CheckPublishable(pack); err == nil || !strings.Contains(err.Error(), "device.pem") {
		t.Fatalf("got %v", err)
	}
}
