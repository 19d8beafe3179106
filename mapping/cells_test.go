package mapping

import (
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
	"reeflexd/ot"
)

var orders = rapid.SampledFrom([]string{"high-first", "low-first"})

func TestRegistersAreReadInTheDeclaredOrder(t *testing.T) {
	for _, c := range []struct {
		keys  string
		cells []ot.Value
		want  string
	}{
		{"type='int16'", words(0xFFFE), "-2"},
		{"type='uint16', byte_order='low-first'", words(0x3412), "4660"},
		{"type='uint32'", words(0x1234, 0x5678), "305419896"},
		{"type='uint32', word_order='low-first'", words(0x5678, 0x1234), "305419896"},
		{"type='uint32', byte_order='low-first'", words(0x3412, 0x7856), "305419896"},
		{"type='uint32', word_order='low-first', byte_order='low-first'", words(0x7856, 0x3412), "305419896"},
		{"type='int32'", words(0x8000, 0), "-2147483648"},
		{"type='float32'", words(0x42F6, 0xE979), "123.456"},
		{"type='float64', word_order='low-first'", words(0, 0, 0, 0xBFF8), "-1.5"},
		{"type='int64'", words(0x0020, 0, 0, 1), "9007199254740993"},
		{"type='uint64'", words(0xFFFF, 0xFFFF, 0xFFFF, 0xFFFF), "18446744073709551615"},
		{"type='uint16', bits=[4,7]", words(0xABCD), "12"},
		{"type='int16', bits=[4,7]", words(0xABCD), "-4"},
		{"type='bool', bits=[0,0], byte_order='low-first'", words(0x0100), "1"},
		{"type='uint32'", []ot.Value{ot.Word(1), {}}, "unknown"},
	} {
		if got := pointOf(t, c.keys).Raw(c.cells).String(); got != c.want {
			t.Errorf("%s: %v is %s, want %s", c.keys, c.cells, got, c.want)
		}
	}
}

func drawCells(t *rapid.T, p *Point) []ot.Value {
	edges := rapid.SampledFrom([]uint16{0, 1, 0x7FFF, 0x8000, 0xFFFF, 0x7FEF, 0xFFEF, 0x7F7F, 0x7F80})
	return words(rapid.SliceOfN(rapid.OneOf(rapid.Uint16(), edges), p.Cells, p.Cells).Draw(t, "cells")...)
}

func TestEveryTypeAndOrderRoundTripsThroughUnits(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		p := pointOf(t, fmt.Sprintf("type=%q, word_order=%q, byte_order=%q",
			rapid.SampledFrom(registerTypes[1:]).Draw(t, "type"), orders.Draw(t, "words"), orders.Draw(t, "bytes")))
		cells := drawCells(t, p)
		raw := p.Raw(cells)
		r := p.Read(raw, 0)
		if f := raw.Float(); math.IsNaN(f) || math.IsInf(f, 0) {
			if r.Flaw != NotFinite || r.Value.Known() {
				t.Fatalf("%v reads as %+v", raw, r)
			}
			return
		}
		if again, err := p.Encode(r.Value, 0); err != nil || !again.Equal(raw) {
			t.Fatalf("%v came back as %v, %v", raw, again, err)
		}
		for i, w := range p.Writes(raw) {
			if w != (ot.Write{Address: p.Next(i), Value: cells[i]}) {
				t.Fatalf("cell %d of %v came back as %+v", i, cells, w)
			}
		}
	})
}

func TestWritingAFieldLeavesItsNeighboursAlone(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		first := rapid.IntRange(0, 15).Draw(t, "first")
		p := pointOf(t, fmt.Sprintf("type=%q, bits=[%d,%d], byte_order=%q", rapid.SampledFrom([]string{"int16", "uint16"}).Draw(t, "type"),
			first, rapid.IntRange(first, 15).Draw(t, "last"), orders.Draw(t, "bytes")))
		raw, before := p.Raw(drawCells(t, p)), rapid.Uint16().Draw(t, "before")
		w := p.Writes(raw)[0]
		after := before&w.Keep | uint16(w.Value.Uint())
		if got := p.Raw(words(after)); got != raw || (after^before)&^p.Mask() != 0 {
			t.Fatalf("writing %v turned %#x into %#x, which reads %v", raw, before, after, got)
		}
	})
}
