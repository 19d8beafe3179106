package draft

import (
	"strings"
	"testing"

	"github.com/BurntSushi/toml"

	"reeflexd/internal/check"
)

func TestAQuotedTextMeansTheSameInAComment(t *testing.T) {
	for _, text := range []string{"two  spaces", "tab\tand\nline", "no\u00a0break", `"\`, " Größe ", "\x1b[2J\u202e"} {
		var p page
		p.comment("value = " + Quote(text))
		var got struct{ Value string }
		check.Must(t, toml.Unmarshal([]byte(strings.TrimPrefix(p.String(), "# ")), &got))
		check.Equal(t, p.String(), got.Value, text)
	}
}
