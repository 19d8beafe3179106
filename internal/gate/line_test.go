package gate

import (
	"context"
	"runtime"
	"testing"
	"time"

	"reeflexd/internal/check"
	"reeflexd/ot"
)

func (r *rig) joinLine(ctx context.Context) *passage {
	return r.enter(ctx, &ot.Request{
		Client: ot.Client{Name: "tuner"}, Device: "plant",
		Writes: []ot.Write{{Address: ot.Address{Area: ot.Holding, Index: 100}, Value: ot.Word(560)}},
	}, nil, nil)
}

func (r *rig) leaveLine(p *passage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p.place.Leave()
}

func TestARequestStillWaitsForTheFirstWhenTheOneBetweenGivesUp(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	first, between, last := r.joinLine(t.Context()), r.joinLine(t.Context()), r.joinLine(t.Context())
	turn := make(chan error, 1)
	go func() { turn <- last.place.Wait(t.Context(), &r.mu, time.Minute) }()
	r.leaveLine(between)
	select {
	case err := <-turn:
		t.Fatalf("it did not wait: %v", err)
	case <-time.After(50 * time.Millisecond):
	}
	r.leaveLine(first)
	check.Must(t, <-turn)
	r.leaveLine(last)
}

func TestALinesMemoryGrowsOnlyWithItsLength(t *testing.T) {
	const length, most = 3000, 16 << 10
	r := newRig(t)
	var before, after runtime.MemStats
	var line []*passage
	runtime.ReadMemStats(&before)
	for range length {
		r.wait(time.Second) // keeps within the client's rate
		line = append(line, r.joinLine(t.Context()))
	}
	runtime.ReadMemStats(&after)
	check.Equal(t, "the length of the line", len(r.devices["plant"].line.Places), length)
	for _, p := range line {
		r.leaveLine(p)
	}
	if each := (after.TotalAlloc - before.TotalAlloc) / length; each > most {
		t.Fatalf("each request took %d bytes", each)
	}
}
