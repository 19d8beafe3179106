package audit_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"strconv"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/audit/index"
	"reeflexd/internal/check"
	"reeflexd/internal/gate/history"
	"reeflexd/internal/gate/record"
	"reeflexd/internal/gate/state"
	"reeflexd/ot"
)

func anyOf[T any](r *rand.Rand, list ...T) T { return list[r.IntN(len(list))] }

var (
	texts  = []string{"", "oven.sp", `"\`, "a\nb\x00\x7f", "<&>\u2028", "°C", "\xff\xc3", "null"}
	floats = []float64{0, math.Copysign(0, -1), 1, -2.5, 0.1 + 0.2, 30.1, 0.001, 1e-6, 9e-7, 1e12, 1e21, math.MaxFloat64}
	values = []ot.Value{
		{}, ot.Bit(true), ot.Word(7), ot.Real(ot.Float32, 0.1), ot.Real(ot.Float64, 1e-9), ot.Real(ot.Float64, math.NaN()), ot.Text("\xff\""),
		ot.Bytes([]byte{1}), ot.Array(ot.Mixed, nil), ot.Array(ot.Float32, []ot.Value{ot.Real(ot.Float32, 0.1), {}}),
	}
)

// fill sets about half of a value's fields, at every depth.
func fill(r *rand.Rand, v reflect.Value) {
	if !v.CanSet() || r.IntN(3) == 0 {
		return
	}
	switch at := v.Addr().Interface().(type) {
	case *ot.Value:
		*at = anyOf(r, values...)
	case *time.Time:
		*at = time.Unix(r.Int64N(1<<32), anyOf[int64](r, 0, 120, 5e8)).In(anyOf(r, time.UTC, time.FixedZone("", 3600)))
	case *jsontext.Value:
		*at = jsontext.Value(anyOf(r, "{ \"a\":\n[1.0, \"\\u0041\xff\"] }", "null", `""`))
	case *decide.Decision:
		*at = anyOf(r, decide.Allow, decide.RequireApproval)
	default:
		fillKind(r, v)
	}
}

func fillKind(r *rand.Rand, v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		v.SetString(anyOf(r, texts...))
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(anyOf[int64](r, 1, -1, math.MinInt64))
	case v.CanUint():
		v.SetUint(anyOf[uint64](r, 1, math.MaxUint64))
	case v.CanFloat():
		v.SetFloat(anyOf(r, floats...))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(r, v.Elem())
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			fill(r, field)
		}
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		if element := reflect.New(v.Type().Elem()).Elem(); r.IntN(2) == 0 {
			fill(r, element)
			v.SetMapIndex(reflect.Zero(v.Type().Key()), element)
		}
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), r.IntN(3), 2))
		fallthrough
	case kind == reflect.Array:
		for i := range v.Len() {
			fill(r, v.Index(i))
		}
	}
}

func agrees[T any](t *testing.T, r *rand.Rand) {
	t.Helper()
	var value T
	fill(r, reflect.ValueOf(&value).Elem())
	want, err := json.Marshal(value, audit.Encoding)
	check.Must(t, err)
	if got := audit.Encode(value); string(got) != string(want) {
		t.Fatalf("%T is written as\n%s\nand by the library as\n%s", value, got, want)
	}
}

type (
	chain struct {
		Next  *chain     `json:"next"`
		When  *time.Time `json:"when,omitzero"`
		Bytes []byte     `json:"bytes,omitempty"`
		Left  int        `json:"-"`
	}
	hiding struct {
		state.Write
		Client int `json:"client"`
	}
	odd struct {
		Untagged struct{ A int } `json:"untagged"`
		Quoted   struct {
			N int `json:"n,string"`
		} `json:"quoted"`
		Empty struct {
			Text string `json:"text,omitempty"`
		} `json:"empty"`
		None struct{} `json:"none"`
	}
)

func TestEncodeWritesWhatTheLibraryWrites(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		for _, try := range []func(*testing.T, *rand.Rand){
			agrees[*audit.Record], agrees[index.Entry], agrees[*history.Stored], agrees[record.Basis], agrees[state.Hold], agrees[state.Run],
			agrees[chain], agrees[hiding], agrees[odd], agrees[any], agrees[[]string],
		} {
			try(t, r)
		}
	}
}

func FuzzNumbersAndTexts(f *testing.F) {
	for i, number := range floats {
		f.Add(number, uint64(i)*30_070, texts[i%len(texts)])
	}
	f.Add(999_999_999_999.999, uint64(999_999_999_999_999), "")
	f.Fuzz(func(t *testing.T, number float64, thousandths uint64, text string) {
		near := float64(thousandths%2e15) / 1000
		for _, n := range []float64{number, near, math.Nextafter(near, 0)} {
			check.Equal(t, "a decimal", string(ot.AppendDecimal(nil, n)), strconv.FormatFloat(n, 'f', -1, 64))
		}
		want, err := json.Marshal(text, audit.Encoding)
		check.Must(t, err)
		check.Equal(t, "a text", string(audit.Encode(text)), string(want))
	})
}
