package ot

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"
)

// String spells a value for people. Strings are quoted, so that they stay text.
func (v Value) String() string {
	switch {
	case v.IsArray():
		items := make([]string, len(v.Items()))
		for i, item := range v.Items() {
			items[i] = item.String()
		}
		return "[" + strings.Join(items, ", ") + "]"
	case v.typ == Unknown:
		return "unknown"
	case v.typ == String:
		return strconv.Quote(v.Text())
	case v.typ == Opaque:
		return "0x" + hex.EncodeToString([]byte(v.Text()))
	}
	return string(v.appendNumber(nil))
}

// appendNumber spells a number with the fewest digits that name it in its type.
func (v Value) appendNumber(b []byte) []byte {
	switch {
	case v.typ.Signed():
		return strconv.AppendInt(b, int64(v.bits), 10)
	case !v.typ.Float():
		return strconv.AppendUint(b, v.bits, 10)
	}
	format := byte('f')
	if size := math.Abs(v.Float()); size != 0 && (size < 1e-6 || size >= 1e21) {
		format = 'g'
	} else if v.typ == Float64 {
		return AppendDecimal(b, v.Float())
	}
	return strconv.AppendFloat(b, v.Float(), format, -1, v.typ.Bits())
}

// AppendDecimal spells a number with the fewest digits that name it, and no exponent.
// Most of a plant's have three decimals or fewer, and those need no search: no two decimals of 15 digits are the same float.
func AppendDecimal(b []byte, f float64) []byte {
	if !(0 < f && f < 1e12) {
		return strconv.AppendFloat(b, f, 'f', -1, 64)
	}
	thousandths := int64(f*1000 + 0.5)
	if float64(thousandths)/1000 != f {
		return strconv.AppendFloat(b, f, 'f', -1, 64)
	}
	b = strconv.AppendInt(b, thousandths/1000, 10)
	rest := int(thousandths % 1000)
	if rest > 0 {
		b = append(b, '.')
	}
	for ; rest > 0; rest = rest % 100 * 10 {
		b = append(b, '0'+byte(rest/100))
	}
	return b
}

// ParseNumber reads a finite decimal or 0x number, keeping integers exact. As in TOML, an underscore may stand between two digits.
func ParseNumber(text string) (Value, bool) {
	// The functions of strconv also take Go's own spellings, such as -0x1p3, and a sign after the prefix.
	base, digits, signs := 10, "0123456789", "+-.eE"
	if rest, ok := strings.CutPrefix(strings.ToLower(text), "0x"); ok {
		text, base, digits, signs = rest, 16, "0123456789abcdef", ""
	}
	isDigit := func(at int) bool { return 0 <= at && at < len(text) && strings.IndexByte(digits, text[at]) >= 0 }
	for at, c := range text {
		if !isDigit(at) && !strings.ContainsRune(signs, c) && (c != '_' || !isDigit(at-1) || !isDigit(at+1)) {
			return Value{}, false
		}
	}
	text = strings.ReplaceAll(text, "_", "")
	if n, err := strconv.ParseInt(text, base, 64); err == nil {
		return Integer(Int64, n), true
	}
	if n, err := strconv.ParseUint(text, base, 64); err == nil {
		return Unsigned(Uint64, n), true
	}
	f, err := strconv.ParseFloat(text, 64)
	v := Real(Float64, f)
	return v, base == 10 && err == nil && v.IsNumber()
}
