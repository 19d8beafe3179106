//go:build interop

package e2e

import (
	"testing"

	"reeflexd/ot/sim"
)

func TestMbpollAndAWholeDayGetTheAnswersThatTheGuidesOfTheSitesShow(t *testing.T) {
	t.Parallel()
	for _, site := range sim.Sites {
		t.Run(site.Name, func(t *testing.T) {
			t.Parallel()
			followGuide(t, site, "^reeflexd (trips|.* --)")
		})
	}
}
