package modbus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"reeflexd/ot"
	mt "reeflexd/ot/modbus/modbustest"
)

func span(area ot.Area, index uint16, cells int) ot.Span {
	return ot.Span{Address: ot.Address{Area: area, Index: index}, Cells: cells}
}

func (r *rig) readSpans(ctx context.Context, spans ...ot.Span) ([]ot.Value, error) {
	var values []ot.Value
	for _, s := range spans {
		values = append(values, slices.Repeat([]ot.Value{ot.Text("stale")}, s.Cells)...)
	}
	return values, r.relay.Reader("plc").Read(ctx, ot.Ordinary, spans, values)
}

func (r *rig) expectValues(want string, spans ...ot.Span) {
	r.Helper()
	if values, err := r.readSpans(r.Context(), spans...); err != nil || fmt.Sprint(values) != want {
		r.Fatalf("read %v, %v; want %s", values, err, want)
	}
}

func (r *rig) expectAsked(seen []mt.Frame, want ...[]byte) {
	r.Helper()
	if !slices.EqualFunc(seen, want, func(f mt.Frame, pdu []byte) bool { return bytes.Equal(f.PDU, pdu) }) {
		r.Fatalf("the device was asked %v, want %v", seen, want)
	}
}

func TestSpansThatTouchAreReadTogetherAndGapsNever(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.plc.Set(ot.Coil, 7, 1, 0, 1)
	r.plc.Set(ot.Input, 9, 5)
	r.plc.Set(ot.Holding, 10, 10, 11, 12, 13, 14)
	seen := r.record(nil)
	r.expectValues("[1 0 1 5 10 11 12 12 14 unknown]", span(ot.Coil, 7, 1), span(ot.Coil, 8, 2), span(ot.Input, 9, 1),
		span(ot.Holding, 10, 1), span(ot.Holding, 11, 2), span(ot.Holding, 12, 1), span(ot.Holding, 14, 1), span(ot.Function, 90, 1))
	r.expectAsked(seen(), mt.Read(ot.Coil, 7, 3), mt.Read(ot.Input, 9, 1), mt.Read(ot.Holding, 10, 3), read(14))
}

func TestALongRunIsSplitBetweenSpans(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	var spans []ot.Span
	for i := range uint16(64) {
		spans = append(spans, span(ot.Holding, 2*i, 2))
	}
	seen := r.record(nil)
	_, err := r.readSpans(t.Context(), spans...)
	r.must(err)
	r.expectAsked(seen(), mt.Read(ot.Holding, 0, 124), mt.Read(ot.Holding, 124, 4))
}

func TestAWriteOnlyRegisterLeavesOnlyItselfUnknown(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.plc.Set(ot.Holding, 1, 1, 2, 3, 4)
	r.plc.SetHook(func(f mt.Frame) mt.Action {
		if blockAt(ot.Holding, f.PDU[1:]).overlaps(block{ot.Holding, 2, 1}) {
			return mt.Action{Exception: 2}
		}
		return mt.Action{}
	})
	r.expectValues("[1 unknown 3 4]", span(ot.Holding, 1, 1), span(ot.Holding, 2, 1), span(ot.Holding, 3, 2))
}

func TestABusyOrAbsentDeviceIsAnErrorAndNoValue(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	for code, want := range map[byte]error{5: ot.ErrSilent, 6: ot.ErrQueueFull, 0x0A: ot.ErrUnreachable, 0x0B: ot.ErrSilent} {
		r.always(mt.Action{Exception: code})
		if _, err := r.readSpans(t.Context(), span(ot.Holding, 0, 1)); !errors.Is(err, want) {
			t.Errorf("exception %02X gave %v", code, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	r.plc.SetHook(func(mt.Frame) mt.Action {
		cancel()
		return mt.Action{Ignore: true}
	})
	if _, err := r.readSpans(ctx, span(ot.Holding, 0, 1)); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled read gave %v", err)
	}
}

func TestADeviceWithOnlyFunction23IsReadWithoutAWrite(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *setup) { s.ReadWith = 23 })
	r.plc.Set(ot.Holding, 7, 70, 80)
	seen := r.record(func(f mt.Frame) mt.Action {
		if f.PDU[0] != 23 {
			return mt.Action{Exception: 1}
		}
		return mt.Action{}
	})
	r.expectValues("[70 80]", span(ot.Holding, 7, 2))
	r.expectAsked(seen(), []byte{23, 0, 7, 0, 2, 0, 7, 0, 0, 0})
	r.expectWrites()
	r.expect(r.client(), mt.ReadWrite(7, 1, 7, 71), 0)
}
