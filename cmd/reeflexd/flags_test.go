package main

import (
	"testing"

	"reeflexd/internal/check"
)

func TestAFlagReadsNoOctalAndCutsNoNumberShort(t *testing.T) {
	var n uint16
	for text, want := range map[string]uint16{"010": 10, "09": 9, "040000": 40000, "0x10": 16, "1_000": 1000, "65535": 65535} {
		check.Equal(t, "the error for "+text, wholeNumber(&n, 1).Set(text), nil)
		check.Equal(t, text, n, want)
	}
	for _, text := range []string{"", "65536", "-1", "1.5", "1_", "0x-5", "0b1"} {
		if wholeNumber(&n, 1).Set(text) == nil {
			t.Errorf("%q was read as %d", text, n)
		}
	}
	var signed int
	check.Equal(t, "the error for -1", wholeNumber(&signed, 0).Set("-1"), nil)
	check.Equal(t, "-1", signed, -1)
}
