// Package property runs property tests on the same cases each time, so that a failure comes from a change and not from chance.
// RAPID_SEED or -rapid.seed gives other cases, and 0 draws new ones.
package property

import (
	"flag"
	"os"
	"testing"

	"pgregory.net/rapid"
)

func init() {
	if os.Getenv("RAPID_SEED") != "" {
		return
	}
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}

// Check fails the test with the smallest case that it finds for which holds fails.
func Check(t *testing.T, holds func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, holds) //nolint:forbidigo // The one place.
}
