package budgets

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

func TestATotalHasTheChargesOfAllSessionsInWhateverOrderTheyCome(t *testing.T) {
	const n = 500
	var charges []Charge
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(n) {
		charges = append(charges, Charge{Account{"c", fmt.Sprint(i % 7), Deletions}, 1, time.Duration(i + 1)})
	}
	total := charges[0].Total()
	var l Ledger
	l.Add(charges[:10])
	l.Add(charges[10:])
	others := []Charge{{Account{"d", "0", Deletions}, 1, n}, {Account{"", "point", Deletions}, 1, n}, {Account{"c", "0", Deletions}, 5, n}}
	l.Add(others)
	l.Add(Refunds(others[2:]))
	for now := range time.Duration(n + 1) {
		if used := l.Used(total, now); used != float64(n-now) {
			t.Fatalf("at %d the total is %v", now, used)
		}
	}
}
