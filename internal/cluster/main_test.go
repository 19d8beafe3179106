package cluster

import (
	"testing"

	"reeflexd/internal/check"
)

func TestMain(m *testing.M) {
	check.MostlyWaiting()
	m.Run()
}
