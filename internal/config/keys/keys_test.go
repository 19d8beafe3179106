package keys

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
)

func TestAKeyIsPrivateAndNeverOverwritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lead.key")
	key, err := Generate(path)
	if err != nil {
		t.Fatal(err)
	}
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
		t.Errorf("its mode is %v", info.Mode())
	}
	if _, err := Generate(path); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second key gave %v", err)
	}
	text, _ := os.ReadFile(path)
	if err := os.WriteFile(path, append([]byte("\uFEFF"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...), 0o600); err != nil {
		t.Fatal(err)
	}
	if loaded, err := Load(path); err != nil || !key.Equal(loaded) {
		t.Errorf("as Windows saves it, it loads as another key, or not at all: %v", err)
	}
}

func TestAFileThatIsNoKeySaysWhatItIs(t *testing.T) {
	for text, want := range map[string]string{
		"": "not a PEM file",
		"-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----\n":   `holds "PUBLIC KEY"`,
		"-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n": "damaged",
	} {
		if _, err := parsePrivate([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestEveryRealPublicKeyIsReadBack(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		key := Public(ed25519.NewKeyFromSeed(rapid.SliceOfN(rapid.Byte(), 32, 32).Draw(t, "seed")))
		if parsed, err := ParsePublic(FormatPublic(key)); err != nil || !key.Equal(parsed) {
			t.Fatalf("got %x, %v", parsed, err)
		}
	})
}

func TestAKeyThatAnybodyCouldSignForIsRefused(t *testing.T) {
	zeros, ones := strings.Repeat("00", 30), strings.Repeat("ff", 30)
	for _, point := range []string{"00" + zeros + "00", "00" + zeros + "80", "01" + zeros + "00", "ec" + ones + "7f", "ee" + ones + "7f"} {
		key, _ := hex.DecodeString(point)
		if _, err := ParsePublic(FormatPublic(key)); err == nil {
			t.Errorf("%s was accepted", point)
		}
	}
}
