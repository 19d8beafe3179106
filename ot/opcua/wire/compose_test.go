package wire

import (
	"testing"

	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
	"reeflexd/ot"
	"reeflexd/ot/opcua/nodeid"
)

func drawScalar(t *rapid.T, of ot.Type) ot.Value {
	n, unused := rapid.Uint64().Draw(t, "bits"), 64-of.Bits()
	switch {
	case of == ot.String:
		return ot.Text(rapid.String().Draw(t, "text"))
	case of.Float():
		return ot.Real(of, float64(rapid.Int32().Draw(t, "eighths"))/8)
	case of.Signed():
		return ot.Integer(of, int64(n)<<unused>>unused)
	}
	return ot.Unsigned(of, n<<unused>>unused)
}

func TestAComposedWriteIsReadAsTheSameValueOfTheSameType(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		of := ot.Type(rapid.IntRange(int(ot.Bool), int(ot.String)).Draw(t, "type"))
		value := drawScalar(t, of)
		if rapid.Bool().Draw(t, "array") {
			value = ot.Array(of, []ot.Value{value, drawScalar(t, of)})
		}
		target := Target{Node: NamespaceArray.Node, Part: nodeid.Part{Attribute: nodeid.Value}}
		request, err := ParseRequest(WriteRequest([]Write{{Target: target, Value: value}}))
		if err != nil {
			t.Fatal(err)
		}
		got, err := request.Writes()
		if err != nil || got[0].Target != target || got[0].Value.Type() != of || !got[0].Value.Equal(value) {
			t.Fatalf("%s %s is read as %v, %v", of, value, got, err)
		}
	})
}
