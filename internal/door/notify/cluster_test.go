package notify

import (
	"fmt"
	"testing"

	"reeflexd/internal/check"
	"reeflexd/internal/door/view"
)

func TestAStopInDoubtIsToldBesideALostMemberAndCatchingUpOnlyIfItLasts(t *testing.T) {
	told := func(c view.Cluster) (list []string) {
		for _, e := range clusterEvents(&c) {
			list = append(list, fmt.Sprintf("%.16s after %s", e.text, e.lasting))
		}
		return list
	}
	afterTakeover := view.Cluster{
		Members: []view.Member{{Name: "a", Role: view.Lost}}, Problems: []string{"a is lost", "oven.run was stopped"}, StopsInDoubt: []string{"oven.run was stopped"},
	}
	check.Equal(t, "the events", fmt.Sprint(told(afterTakeover)), "[oven.run was sto after 0s Member a does no after 0s]")
	check.Equal(t, "the events", fmt.Sprint(told(view.Cluster{Problems: []string{"w is catching up"}})), "[The cluster need after 30s]")
}
