package ot

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// AppendJSON writes a value without its type. Integers keep every digit, an
// unknown value is null, and what JSON has no form for is written as text.
func (v Value) AppendJSON(b []byte) []byte {
	switch {
	case v.IsArray():
		b = append(b, '[')
		for i, item := range v.Items() {
			if i > 0 {
				b = append(b, ',')
			}
			b = item.AppendJSON(b)
		}
		return append(b, ']')
	case v.typ == Unknown:
		return append(b, "null"...)
	case v.IsNumber():
		return v.appendNumber(b)
	case v.typ == String:
		return AppendJSONString(b, v.Text())
	}
	return AppendJSONString(b, v.String())
}

// MarshalJSONTo is AppendJSON for the library.
func (v Value) MarshalJSONTo(out *jsontext.Encoder) error {
	return out.WriteValue(v.AppendJSON(out.AvailableBuffer()))
}

// AppendJSONString quotes a text. Bytes that are not UTF-8 become U+FFFD.
func AppendJSONString(b []byte, text string) []byte {
	for i := range len(text) {
		if !unescaped[text[i]] {
			b, _ = jsontext.AppendQuote(b, text) // Its error only says that it has replaced such bytes.
			return b
		}
	}
	return append(append(append(b, '"'), text...), '"')
}

var unescaped = func() (set [256]bool) {
	for c := ' '; c <= '~'; c++ {
		set[c] = c != '"' && c != '\\'
	}
	return set
}()

// UnmarshalJSONFrom reads a value in the widest type that holds it.
func (v *Value) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() == '[' {
		var items []Value
		err := json.UnmarshalDecode(in, &items)
		*v = Array(Mixed, items)
		return err
	}
	token, err := in.ReadToken()
	if err != nil {
		return err
	}
	switch token.Kind() {
	case 'n':
		*v = Value{}
	case 't', 'f':
		*v = Bit(token.Bool())
	case '"':
		*v = Text(token.String())
	default:
		number, ok := ParseNumber(token.String())
		if !ok {
			return fmt.Errorf("%s is not a finite number, a boolean, a string or an array", token)
		}
		*v = number
	}
	return nil
}
