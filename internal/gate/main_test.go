package gate

import (
	"os"
	"testing"

	"reeflexd/internal/check"
)

func TestMain(m *testing.M) {
	check.MostlyWaiting()
	os.Exit(m.Run())
}
