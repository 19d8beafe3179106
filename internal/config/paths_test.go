package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func withPasswordIn(t *testing.T, file string) string {
	return write(t, "site = 'north'\n[mqtt]\nbroker = 'tcp://127.0.0.1'\nusername = 'edge'\npassword_file = '"+file+"'\n")
}

func TestACredentialIsReadFromSystemdOrElseWhereItIsKept(t *testing.T) {
	path, handed := withPasswordIn(t, "credential:mqtt.password"), t.TempDir()
	for env, dir := range map[string]string{"": filepath.Join(filepath.Dir(path), "credentials"), handed: handed} {
		t.Setenv("CREDENTIALS_DIRECTORY", env)
		want := filepath.Join(dir, "mqtt.password")
		if _, err := Load(path); err == nil || !strings.Contains(err.Error(), "LoadCredential=mqtt.password:") {
			t.Fatalf("a missing credential gives %v", err)
		}
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		put(t, want, "secret\n")
		if cfg, err := Load(path); err != nil || cfg.MQTT.PasswordFile != want {
			t.Fatalf("%s is not used: %v", want, err)
		}
	}
}

func TestACredentialIsANameAndNoPath(t *testing.T) {
	for _, name := range []string{"", "..", "../reeflexd.toml", "/etc/passwd", "a:b", " a"} {
		if _, err := Load(withPasswordIn(t, "credential:"+name)); err == nil || !strings.Contains(err.Error(), "not the name of a credential") {
			t.Errorf("%q gives %v", name, err)
		}
	}
}
