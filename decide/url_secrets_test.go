package decide

import (
	"regexp"
	"testing"

	"reeflexd/internal/check"
)

func TestAURLLosesItsPasswordAndItsSecretParameters(t *testing.T) {
	shown := func(text string) string {
		s, err := Parse([]byte(carrying(`["` + text + `"]`)))
		check.Must(t, err)
		s, err = s.WithoutSecrets([]byte("k"), "c")
		check.Must(t, err)
		return string(s.Params[2 : len(s.Params)-2])
	}
	digest := regexp.MustCompile(DigestPrefix + "[0-9a-f]{32}")
	for sent, want := range map[string]string{
		`postgres://ann:s3@cr:et@db:5432/plant`:             `postgres://ann:X@db:5432/plant`,
		`redis:\/\/:secret\u0040cache`:                      `redis://:X@cache`,
		`https://h.example/a?api_key=abc&page=2&token=d#up`: `https://h.example/a?api_key=X&page=2&token=X#up`,
		`jdbc:sqlserver://db;user=ann;password=abc`:         `jdbc:sqlserver://db;user=ann;password=X`,
		`https://h.example:8443/ann@work?max_tokens=5`:      `https://h.example:8443/ann@work?max_tokens=5`,
		`curl https://a:$(reboot)@h.example`:                `curl https://a:$(reboot)@h.example`,
	} {
		check.Equal(t, sent, digest.ReplaceAllString(shown(sent), "X"), want)
	}
	check.Equal(t, "whether two passwords look the same", shown("ftp://a:one@h") == shown("ftp://a:two@h"), false)
}
