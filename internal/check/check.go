// Package check has the assertions that the tests of several packages share. Each ends its test when it fails.
package check

import (
	"flag"
	"runtime"
	"strconv"
	"testing"
	"time"
)

// Patience bounds every wait. It is never what a test measures.
const Patience = 30 * time.Second

// Must wants no error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal wants one value.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

// Eventually waits until something holds. It asks ever less often, since asking may start a program.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); {
		waited := time.Since(began)
		if waited > Patience {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(min(time.Millisecond+waited/4, 100*time.Millisecond))
	}
}

// MostlyWaiting is for a TestMain. It runs more tests side by side than there are cores, unless -parallel is given.
func MostlyWaiting() {
	if err := flag.Set("test.parallel", strconv.Itoa(4*runtime.GOMAXPROCS(0))); err != nil {
		panic(err)
	}
}
