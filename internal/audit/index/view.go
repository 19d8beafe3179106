package index

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"
	"sort"
	"strconv"

	"github.com/go-json-experiment/json"

	"reeflexd/store"
)

// A part is a run, or a chunk in memory.
type part interface {
	rows() []rowsInfo
	// mayHave drops most of the keys of searches that it lacks.
	mayHave([]key) []key
	// around returns some of a key's seqs, in order. They include the nearest to a seq on one side of it, if there is one.
	around(k key, seq uint64, to direction) ([]uint64, error)
	blocksOf(*rowsInfo) ([]block, error)
	packed(*rowsInfo, *block) ([]byte, error)
}

type direction bool

const older, newer direction = false, true

// A view is the index at one time, for one goroutine.
type view struct {
	ctx context.Context
	store.Span
	// parts are from the oldest, and have the records up to end but for those that are unindexed.
	parts     []part
	end       uint64
	unindexed stretch
	trouble   error
	cache     cache
}

// A cache has what was read last, since the next entry is often beside it.
type cache struct {
	chunk  uint64
	blocks []block
	block  stretch
	lines  bytes.Buffer
}

// fill adds the records after a chunk's last to it. Full is given each chunk that has no more room, and returns the next.
func (v *view) fill(from Store, c *chunk, room sizes, pace *pace, full func(*chunk) (*chunk, error)) error {
	var unreadable error
	for record, err := range from.Records(c.Last, v.Head.Seq) {
		if err != nil {
			unreadable = err
			continue
		}
		if unreadable != nil && record.Seq > c.Last+1 {
			c.addGap(Gap{First: c.Last + 1, Last: record.Seq - 1, Reason: unreadable.Error()})
		}
		unreadable = nil
		e, err := v.entryOf(record)
		if err != nil {
			return err
		}
		if c.add(e, record.Link); c.entries >= room.records || c.bytes >= room.bytes {
			if c, err = full(c); err != nil {
				return err
			}
		}
		if err := pace.stepOver(v.ctx, len(record.Body)); err != nil {
			return err
		}
	}
	return unreadable
}

// bounds are the records that a part has, and that are still there.
func (v *view) bounds(p part) stretch {
	rows := p.rows()
	if len(rows) == 0 {
		return stretch{1, 0}
	}
	return stretch{max(rows[0].First, v.Floor+1), min(rows[len(rows)-1].Last, v.end)}
}

// A cursor goes through the seqs of one key in a part.
type cursor struct {
	key  key
	seqs []uint64
	// ended is set once the part has no more.
	ended bool
}

// peek returns the nearest seq from one on, or 0. The seqs that it is asked for must go one way.
func (c *cursor) peek(p part, seq uint64, to direction) (_ uint64, err error) {
	for fresh := false; !c.ended; fresh = true {
		i, found := slices.BinarySearch(c.seqs, seq)
		if !found && to == older {
			i--
		}
		if 0 <= i && i < len(c.seqs) {
			return c.seqs[i], nil
		}
		if c.ended = fresh; !fresh {
			if c.seqs, err = p.around(c.key, seq, to); err != nil {
				return 0, err
			}
		}
	}
	return 0, nil
}

// seqs yields the records of some stretches of a part that have any of some keys. The stretches are in the order of the direction.
func seqs(p part, keys []key, within []stretch, to direction) iter.Seq2[uint64, error] {
	return func(yield func(uint64, error) bool) {
		cursors := make([]cursor, len(keys))
		for i, k := range keys {
			cursors[i].key = k
		}
		for _, s := range within {
			for s.First <= s.Last {
				from, nearest := s.Last, uint64(0)
				if to == newer {
					from = s.First
				}
				for i := range cursors {
					seq, err := cursors[i].peek(p, from, to)
					if err != nil {
						yield(0, err)
						return
					}
					if seq != 0 && (nearest == 0 || seq < nearest == (to == newer)) {
						nearest = seq
					}
				}
				if nearest < s.First || nearest > s.Last {
					break
				}
				if !yield(nearest, nil) {
					return
				}
				if to == newer {
					s.First = nearest + 1
				} else {
					s.Last = nearest - 1
				}
			}
		}
	}
}

// having yields the entries that have a key, from a seq on.
func (v *view) having(k key, from uint64, to direction) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		for i := range v.parts {
			p := v.parts[i]
			if to == older {
				p = v.parts[len(v.parts)-1-i]
			}
			s := v.bounds(p)
			if to == older {
				s.Last = min(s.Last, from)
			} else {
				s.First = max(s.First, from)
			}
			for seq, err := range seqs(p, []key{k}, []stretch{s}, to) {
				var e *Entry
				if err == nil {
					e, err = v.entry(p, seq)
				}
				if !yield(e, err) || err != nil {
					return
				}
			}
		}
	}
}

func (v *view) entry(p part, seq uint64) (*Entry, error) {
	rows := p.rows()
	c := &rows[sort.Search(len(rows), func(i int) bool { return rows[i].Last >= seq })]
	blocks, err := v.blocksOf(p, c)
	if err != nil {
		return nil, err
	}
	lines, err := v.linesOf(p, c, &blocks[sort.Search(len(blocks), func(i int) bool { return blocks[i].Last >= seq })])
	if err != nil {
		return nil, err
	}
	start := append(strconv.AppendUint([]byte(`{"seq":`), seq, 10), ',')
	for line := range bytes.Lines(lines) {
		if bytes.HasPrefix(line, start) {
			return decode(line)
		}
	}
	return nil, fmt.Errorf("the index lacks record %d", seq)
}

func decode(line []byte) (*Entry, error) {
	e := &Entry{}
	return e, json.Unmarshal(line, e)
}

func (v *view) blocksOf(p part, c *rowsInfo) (blocks []block, err error) {
	if _, grows := p.(*chunk); grows {
		return p.blocksOf(c)
	}
	if v.cache.chunk != c.First {
		if blocks, err = p.blocksOf(c); err != nil {
			return nil, err
		}
		v.cache.chunk, v.cache.blocks = c.First, blocks
	}
	return v.cache.blocks, nil
}

// linesOf returns what its next call may overwrite.
func (v *view) linesOf(p part, c *rowsInfo, b *block) ([]byte, error) {
	if b.lines != nil {
		return b.lines, nil
	}
	if v.cache.block != b.stretch {
		v.cache.block = stretch{}
		packed, err := p.packed(c, b)
		if err == nil {
			err = unpack(packed, &v.cache.lines)
		}
		if err != nil {
			return nil, err
		}
		v.cache.block = b.stretch
	}
	return v.cache.lines.Bytes(), nil
}

// during returns the stretches of a part that may have entries of some times, from the oldest.
func (v *view) during(p part, wanted times, bounds stretch) (list []stretch, _ error) {
	add := func(s stretch) {
		s = stretch{max(s.First, bounds.First), min(s.Last, bounds.Last)}
		if n := len(list); n > 0 && list[n-1].Last+1 == s.First {
			list[n-1].Last = s.Last
		} else if s.First <= s.Last {
			list = append(list, s)
		}
	}
	rows := p.rows()
	for i := range rows {
		switch c := &rows[i]; {
		case !c.Times.meets(wanted) || c.Last < bounds.First || c.First > bounds.Last:
		case c.Times.within(wanted):
			add(stretch{c.First, c.Last})
		default:
			blocks, err := v.blocksOf(p, c)
			if err != nil {
				return nil, err
			}
			for j := range blocks {
				if blocks[j].meets(wanted) {
					add(blocks[j].stretch)
				}
			}
		}
	}
	return list, nil
}

// A Gap is some records that an answer could not look at.
type Gap struct {
	First  uint64 `json:"first"`
	Last   uint64 `json:"last"`
	Reason string `json:"reason"`
	// Indexing says that the gap closes by itself.
	Indexing bool `json:"indexing,omitzero"`
}

func (g Gap) String() string {
	return fmt.Sprintf("records %d to %d were not searched: %s", g.First, g.Last, g.Reason)
}

// gaps lists those of a stretch. A gap has no times, so it is taken to lie between its neighbours.
func (v *view) gaps(within stretch, wanted times) (list []Gap) {
	before := allTimes.Min
	add := func(g Gap, after int64) {
		if g.Last >= max(within.First, v.Floor+1) && g.First <= within.Last && wanted.meets(times{min(before, after), max(before, after)}) {
			list = append(list, g)
		}
	}
	for _, p := range v.parts {
		rows := p.rows()
		for i := range rows {
			c := &rows[i]
			if v.unindexed.Last > 0 && c.First == v.unindexed.Last+1 {
				g := Gap{First: v.unindexed.First, Last: v.unindexed.Last, Reason: "they are being indexed", Indexing: v.trouble == nil}
				if v.trouble != nil {
					g.Reason = "they cannot be indexed: " + v.trouble.Error()
				}
				add(g, c.Times.Min)
			}
			for _, g := range c.Gaps {
				add(g, c.Times.Max)
			}
			before = c.Times.Max
		}
	}
	return list
}
