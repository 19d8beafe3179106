package search

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
)

func TestAnIndexFindsWhatReadingEveryTextWould(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.StringMatching(`[a-cA-CéÉ.]{0,8}`), 2*blockSize, 4*blockSize).Draw(t, "texts")
		part, from := rapid.StringMatching(`[a-cé.]{0,5}`).Draw(t, "part"), rapid.IntRange(0, len(texts)+1).Draw(t, "from")
		var x Index
		want := -1
		for i, text := range texts {
			x.Add(text)
			if want < 0 && i >= from && strings.Contains(strings.ToLower(text), part) {
				want = i
			}
		}
		if got := x.Find(part, from); got != want {
			t.Fatalf("found at %d, want %d", got, want)
		}
	})
}

func TestASieveLetsEveryPartOfItsTextThrough(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		before, part, after := rapid.String().Draw(t, "before"), rapid.String().Draw(t, "part"), rapid.String().Draw(t, "after")
		var s sieve
		if s.add(before + part + after); !s.mayHave(part) {
			t.Fatal("a search would miss it")
		}
	})
}
