package gate

import (
	"context"
	"slices"
	"strconv"
	"testing"

	"reeflexd/decide"
	"reeflexd/internal/check"
	"reeflexd/ot"
)

// An instant is a device that answers at once, and keeps one setpoint.
type instant struct {
	request  *ot.Request
	setpoint ot.Value
}

func (d *instant) Read(_ context.Context, _ ot.Lane, spans []ot.Span, values []ot.Value) error {
	for i, span := range spans {
		if values[i] = ot.Bit(false); span.Area == ot.Holding {
			values[i] = d.setpoint
		}
	}
	return nil
}

func (d *instant) Send(_ context.Context, _ ot.Lane, claim func() bool) (ot.Outcome, error) {
	claim()
	d.setpoint = d.request.Writes[0].Value
	return ot.Acknowledged, nil
}

func setpointRequest(client string) *ot.Request {
	request := &ot.Request{
		Client: ot.Client{Name: client}, Device: "plant", Ability: "modbus/write", Raw: make([]byte, 5),
		Writes: []ot.Write{{Address: ot.Address{Area: ot.Holding, Index: 100}, Value: ot.Word(561)}},
	}
	request.Link = &instant{request, ot.Word(550)}
	return request
}

// decideOnce is all of deciding: split, read, interpret and price.
func (r *rig) decideOnce(p *plan, request *ot.Request) decide.Verdict {
	p.begin(r.Config(), request)
	defer p.clear()
	r.recall(p)
	p.listSpans()
	check.Must(r.t, request.Link.Read(context.Background(), ot.Ordinary, p.spans, p.values))
	p.interpret()
	r.price(p, r.now)
	return p.verdict
}

func TestDecidingAllocatesNothingWhenItAllows(t *testing.T) {
	r, request, p := newRig(t), setpointRequest("tuner"), plans.Get().(*plan)
	r.flush()
	var verdict decide.Verdict
	check.Equal(t, "the allocations", testing.AllocsPerRun(1000, func() { verdict = r.decideOnce(p, request) }), 0)
	check.Equal(t, "the verdict", verdict, allow(decide.DefaultAllow))
}

func BenchmarkDecide(b *testing.B) {
	r, request, p := newRig(b), setpointRequest("tuner"), plans.Get().(*plan)
	b.ReportAllocs()
	for b.Loop() {
		r.decideOnce(p, request)
	}
}

// BenchmarkDurableWrite is the gate and the store, without a network.
func BenchmarkDurableWrite(b *testing.B) {
	r, request := newRig(b), setpointRequest("bulk")
	b.ReportAllocs()
	for n := uint16(0); b.Loop(); n++ {
		request.Writes[0].Value = ot.Word(300 + n%500)
		if result := r.Enter(context.Background(), request).Finish(); result.Answer != ot.Forwarded {
			b.Fatal(result)
		}
	}
}

// BenchmarkBatchOfStops should take the same time for each item, however many an OPC UA client sends.
func BenchmarkBatchOfStops(b *testing.B) {
	for _, items := range []int{100, 10_000} {
		b.Run(strconv.Itoa(items), func(b *testing.B) {
			r, request, p := newRig(b), setpointRequest("tuner"), plans.Get().(*plan)
			request.Writes = slices.Repeat([]ot.Write{{Address: ot.Address{Area: ot.Holding, Index: 10}, Value: ot.Word(0x047E)}}, items/2)
			request.Writes = append(request.Writes, slices.Repeat([]ot.Write{{Address: ot.Address{Area: ot.Holding, Index: 11}, Value: ot.Word(1)}}, items/2)...)
			for b.Loop() {
				r.decideOnce(p, request)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*items), "ns/item")
		})
	}
}
