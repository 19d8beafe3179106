package index

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/ot"
	"reeflexd/store"
)

// A chain is a store in memory, with the faults of a real one.
type chain struct {
	mu      sync.Mutex
	records []store.Record
	floor   uint64
	// missing is an archive that somebody has removed.
	missing stretch
}

func (c *chain) add(records ...audit.Record) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range records {
		r.Seq = uint64(len(c.records) + 1)
		body := audit.Encode(r)
		// The index asks only for the last hash of a run, which must therefore stand for all before it.
		var before store.Hash
		if r.Seq > 1 {
			before = c.records[r.Seq-2].Hash
		}
		c.records = append(c.records, store.Record{Link: store.Link{Seq: r.Seq, Hash: sha256.Sum256(append(before[:], body...))}, Body: body})
	}
}

func (c *chain) Span() (store.Span, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	span := store.Span{Floor: c.floor}
	if n := len(c.records); n > 0 {
		span.Head = c.records[n-1].Link
	}
	return span, nil
}

func (c *chain) Records(after, last uint64) iter.Seq2[store.Record, error] {
	c.mu.Lock()
	records, floor, missing := c.records, c.floor, c.missing
	c.mu.Unlock()
	return func(yield func(store.Record, error) bool) {
		for seq := max(after, floor) + 1; seq <= min(last, uint64(len(records))); seq++ {
			record, err := records[seq-1], error(nil)
			if missing.First <= seq && seq <= missing.Last {
				record, err, seq = store.Record{}, errors.New("the archive is missing"), missing.Last
			}
			if !yield(record, err) {
				return
			}
		}
	}
}

// open makes an index of small chunks, so that few records make many runs.
func open(dir string, c *chain, records int) *Index {
	x := New(dir, c, func(context.Context) {})
	x.sizes.records = records
	return x
}

var epoch = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func second(n int) time.Time { return epoch.Add(time.Duration(n) * time.Second) }

func id(n int) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, n)))[:32] }

func write(n int, client, point string, verdict decide.Decision) audit.Record {
	return audit.Record{
		Time: second(n), Kind: audit.Decision, DecisionID: id(n), Client: client, Device: point[:1], Decision: &verdict, Rule: decide.Rule("rule-" + verdict.String()),
		Reason: fmt.Sprint("write ", n), Stated: "secret of " + client, Writes: []audit.Write{{Point: point, To: ot.Word(uint16(n))}},
	}
}

func writes(n int) *chain {
	c := &chain{}
	for i := range n {
		c.add(write(i+1, "tuner", "a.x", decide.Deny))
	}
	return c
}

// all goes through every page.
func all(x *Index, q Query) (seqs []uint64, gaps []Gap, _ error) {
	for {
		page, err := x.Search(context.Background(), q)
		for _, e := range page.Items {
			seqs = append(seqs, e.Seq)
		}
		if gaps = append(gaps, page.Gaps...); err != nil || page.Next == 0 {
			return seqs, gaps, err
		}
		q.Before = page.Next
	}
}
