package decide

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
)

func withParams(params string) []byte {
	return []byte(`{"agent":{"id":"tuner","on_behalf_of":null,"session_id":"s"},"action":{"namespace":"modbus","verb":"set","ability":"modbus/write"},
		"target":{"kind":"point","ref":"oven.temp_sp","environment":"production","safety_function":false},"params":` + params + `,
		"magnitude":{"count":1,"physical":{"envelope_fraction":0.4,"unit":"degC","requested":48.0,"range":[20.0, 90.0]}},
		"axes":{"reversibility":"recoverable","blast_radius":"single","externality":"physical"},"approval":{"present":false},"meta":{"nonce":"n"}}`)
}

func bindingOf(t rapid.TB, params string) string {
	s, err := Parse(withParams(params))
	if err != nil {
		t.Fatalf("%s: %v", params, err)
	}
	return s.Binding()
}

func TestABindingTellsValuesApartButNotSpellings(t *testing.T) {
	seen := map[string]string{}
	for _, spellings := range [][]string{
		{`{"a":1,"b":{"c":2,"d":3}}`, `{ "b": {"d":3.0, "\u0063":2}, "a": 10e-1 }`},
		{`9007199254740993`, `9007199254740993.0`, `0.9007199254740993E+16`}, {`9007199254740992`},
		{`0.1`, `1e-1`}, {`0.10000000000000000001`}, {`-0.1`}, {`"0.1"`}, {`0`, `-0.0`, `0e7`},
		{`1e400`}, {`1e401`}, {`1e99999999999`}, {`1e99999999998`},
		{`[1,2]`}, {`[2,1]`}, {`[12]`}, {`[[1],2]`}, {`["a","b"]`}, {`["ab"]`}, {`{"a":"b"}`}, {`{}`}, {`null`}, {`"null"`},
	} {
		binding := bindingOf(t, spellings[0])
		if other, taken := seen[binding]; taken {
			t.Errorf("%s and %s have one binding", other, spellings[0])
		}
		seen[binding] = spellings[0]
		for _, spelling := range spellings[1:] {
			if bindingOf(t, spelling) != binding {
				t.Errorf("%s and %s differ", spelling, spellings[0])
			}
		}
	}
}

func TestTwoNumbersHaveOneBindingOnlyIfEqual(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		n, shift := rapid.Int64Range(1, 1<<62).Draw(t, "n"), rapid.IntRange(0, 30).Draw(t, "shift")
		binding := bindingOf(t, fmt.Sprint(n))
		if bindingOf(t, fmt.Sprintf("%d%se-%d", n, strings.Repeat("0", shift), shift)) != binding || bindingOf(t, fmt.Sprint(n+1)) == binding {
			t.Fatal("the binding does not follow the value")
		}
	})
}

func TestNestingIsBoundedOutsideStringsOnly(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	bindingOf(t, nested(MaxDepth-1))
	bindingOf(t, `"\"`+nested(2*MaxDepth)+`"`)
	if _, err := Parse(withParams(`["\\",` + nested(MaxDepth-1) + `]`)); !errors.Is(err, ErrInvalidJSON) {
		t.Fatalf("one level too many gives %v", err)
	}
}

// FuzzParse holds the walk against the JSON library, and the result against a respelling of the input.
func FuzzParse(f *testing.F) {
	for _, params := range []string{`{}`, `[]`, `{"amount":"12.5","currency":"EUR"}`, `{"amount":[1e400],"\u0061":{"b":null}}`} {
		f.Add(withParams(params))
	}
	f.Add([]byte(`{"axes":7,"magnitude":[ ],"agent":{"session_id":"s"},"action":{"verb":{}},"target":{"environment":1}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		original := string(body)
		s, err := Parse(body)
		if string(body) != original {
			t.Fatal("the body was changed")
		}
		if valid := jsontext.Value(body).IsValid() && !tooDeep(body); valid == errors.Is(err, ErrInvalidJSON) {
			t.Fatalf("valid JSON is %v, and the error %v", valid, err)
		}
		if err != nil {
			return
		}
		respelled, err := json.Marshal(s.Raw, jsontext.ReorderRawObjects(true), jsontext.Multiline(true))
		if err != nil {
			t.Fatal(err)
		}
		again, err := Parse(respelled)
		if err == nil && (again.Binding() != s.Binding() || again.Canonical() != s.Canonical() || again.Payment.Amount != s.Payment.Amount) {
			t.Fatalf("it reads otherwise as %s", respelled)
		}
		if facts := s.Canonical(); facts.Count < 1 || !(facts.Fraction >= 0) {
			t.Fatalf("the facts are %+v", facts)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, members := range []int{1, 100, 10_000} {
		var params strings.Builder
		for i := range members {
			fmt.Fprintf(&params, `"key%d":%d,`, i*7919%members, i)
		}
		body := withParams("{" + params.String() + `"last":0}`)
		b.Run(fmt.Sprint(members), func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				if _, err := Parse(body); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
