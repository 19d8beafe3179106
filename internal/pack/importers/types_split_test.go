package importers

import (
	"testing"

	"reeflexd/internal/check"
	"reeflexd/ot"
)

func TestAFormatWithADecimalPointIsNoType(t *testing.T) {
	for text, want := range map[string]ot.Type{"F3.2": ot.Unknown, "U1.6": ot.Unknown, "S3,2": ot.Unknown, "F 32": ot.Float32, "32-bit float": ot.Float32} {
		check.Equal(t, text, knownType(text), want)
	}
}
