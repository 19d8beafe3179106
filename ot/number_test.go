package ot

import "testing"

func TestANumberIsDecimalOrPlainHexadecimal(t *testing.T) {
	for text, want := range map[string]string{
		"5": "5", "+5": "5", "-12.5": "-12.5", "010": "10", ".5": "0.5", "1E3": "1000", "25e-1": "2.5",
		"1_000": "1000", "-1_000.5": "-1000.5", "9_007_199_254_740_993": "9007199254740993", "0xFF_FF": "65535",
		"0x047E": "1150", "0X1f": "31", "0xFFFFFFFFFFFFFFFF": "18446744073709551615",
	} {
		if got, ok := ParseNumber(text); !ok || got.String() != want {
			t.Errorf("%q was read as %v (%t), not as %s", text, got, ok, want)
		}
	}
	for _, text := range []string{
		"", "0x", "0x-5", "0x+5", "0x 5", "0x_5", "0x0x5", "0x1.8", "0x1p3", "-0x1p3", "+0x1p3", "-0x5", "0x10000000000000000",
		"_5", "5_", "1__0", "1_.5", "1_e3", "-_5", "--5", "+-5", "- 5", " 5", "5 ", "1,5", "0b1", "0o7", "inf", "NaN", "1e400",
	} {
		if got, ok := ParseNumber(text); ok {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}
