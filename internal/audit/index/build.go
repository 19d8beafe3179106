package index

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"reeflexd/store"
)

const (
	lookEvery = 2 * time.Second
	// retryAfter is the rest after a failure.
	retryAfter = time.Minute
	// fanIn is how many runs of one level make one of the next.
	fanIn = 4
)

// Run keeps the index up to date until ctx ends. It writes nothing while hindrance returns an error.
func (x *Index) Run(ctx context.Context, hindrance func() error, warn func(error)) {
	// tried is the store's count of bytes when the records after the runs last made no chunk.
	var tried uint64
	for rest, damaged := lookEvery, false; ; {
		wake, woken := x.wake, false
		if rest == retryAfter {
			wake = nil
		}
		select {
		case <-ctx.Done():
			return
		case <-wake:
			woken = true
		case <-time.After(rest):
		}
		v, err := x.stored(ctx)
		if err == nil {
			err = x.sweep(v)
		}
		if err == nil && (woken || v.Head.Seq-v.end >= uint64(x.sizes.records) || v.Bytes-tried >= 4*uint64(x.sizes.bytes)) {
			if err = hindrance(); err == nil {
				tried, err = v.Bytes, x.build(v, x.newPace(), hindrance)
			}
		}
		// Damage twice in a row is trouble: a disk that spoils what it is given must not be written without end.
		again := damaged
		if rest, damaged = lookEvery, x.mend(err); damaged && !again || ctx.Err() != nil {
			continue
		}
		x.mu.Lock()
		before := x.trouble
		x.trouble = err
		x.mu.Unlock()
		if err != nil {
			if rest = retryAfter; before == nil {
				warn(err)
			}
		}
	}
}

// CatchUp does the work of Run once, and without rests.
func (x *Index) CatchUp(ctx context.Context) error {
	for {
		v, err := x.stored(ctx)
		if err == nil {
			err = x.build(v, nil, func() error { return nil })
		}
		if !x.mend(err) {
			return err
		}
	}
}

// errOvertaken ends a build whose runs a search has found damaged. Nothing more needs forgetting.
var errOvertaken = &damage{first: math.MaxUint64}

// build saves each chunk that the records after the runs fill.
func (x *Index) build(v *view, pace *pace, hindrance func() error) error {
	var runs []*run
	for _, p := range v.parts {
		runs = append(runs, p.(*run))
	}
	open := newChunk(v.end)
	v.parts, v.end = append(v.parts, open), math.MaxUint64
	return v.fill(x.store, open, x.sizes, pace, func(full *chunk) (*chunk, error) {
		if err := cmp.Or(hindrance(), os.MkdirAll(x.dir, 0o700)); err != nil {
			return nil, err
		}
		r, err := full.save(x.dir)
		if err == nil {
			runs, err = x.replace(runs, 0, r)
		}
		for n := len(runs); err == nil && n >= fanIn && runs[n-fanIn].Level == runs[n-1].Level; n = len(runs) {
			if r, err = merge(v.ctx, runs[n-fanIn:], v.Floor, pace); err == nil {
				runs, err = x.replace(runs, fanIn, r)
			}
		}
		next := newChunk(full.Last)
		v.parts, v.cache = nil, cache{}
		for _, r := range runs {
			v.parts = append(v.parts, r)
		}
		v.parts = append(v.parts, next)
		return next, err
	})
}

// replace puts a run in the place of the last n. Their files stay open for the views that have them.
func (x *Index) replace(runs []*run, n int, with *run) ([]*run, error) {
	x.mu.Lock()
	overtaken := len(runs) > 0 && !slices.Contains(x.runs, runs[len(runs)-1])
	keep := len(runs) - n
	next := slices.Concat(runs[:keep], []*run{with})
	if !overtaken {
		x.runs = next
	}
	x.mu.Unlock()
	if overtaken {
		return nil, errOvertaken
	}
	var err error
	for _, old := range runs[keep:] {
		err = errors.Join(err, os.RemoveAll(old.file.path))
	}
	return next, err
}

// sweep removes the files of deleted records, and whatever no run names. It looks only when that may have changed.
func (x *Index) sweep(v *view) error {
	now := stretch{v.Floor, v.end}
	if x.swept != nil && *x.swept == now {
		return nil
	}
	files, err := os.ReadDir(x.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	used := map[string]bool{}
	for _, p := range v.parts {
		r := p.(*run)
		used[r.file.path] = true
		for _, c := range r.Chunks {
			used[c.path(x.dir, rowsSuffix)] = c.Last > v.Floor
		}
	}
	for _, file := range files {
		if path := filepath.Join(x.dir, file.Name()); !used[path] && isOurs(file.Name()) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	if err == nil {
		x.swept = &now
	}
	return err
}

// load opens the runs that follow each other, and that are of the store's chain.
func (x *Index) load(span store.Span) (runs []*run) {
	files, _ := os.ReadDir(x.dir) // What cannot be read is made again.
	var found []stretch
	for _, file := range files {
		if s, suffix := parseName(file.Name()); suffix == keysSuffix {
			found = append(found, s)
		}
	}
	// A merge that was cut off leaves a run beside its parts.
	slices.SortFunc(found, func(a, b stretch) int { return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(b.Last, a.Last)) })
	end := span.Floor
	for _, s := range found {
		if s.Last <= end || s.First > end+1 || len(runs) > 0 && s.First <= end {
			continue
		}
		// A power cut can take records back, and others then get their numbers. A run of the old ones may be left among newer runs.
		if r, err := openRun(x.dir, s); err == nil && x.hasLink(r.Last, span) && !x.hasReturned(r) {
			runs, end = append(runs, r), s.Last
		}
	}
	return runs
}

func (x *Index) hasLink(link store.Link, span store.Span) bool {
	for record, err := range x.store.Records(link.Seq-1, link.Seq) {
		return err != nil && link.Seq <= span.Head.Seq || record.Link == link
	}
	return false
}

// hasReturned reports whether records that could not be read for a run can be now.
func (x *Index) hasReturned(r *run) bool {
	for _, c := range r.Chunks {
		for _, gap := range c.Gaps {
			for _, err := range x.store.Records(gap.First-1, gap.First) {
				if err == nil {
					return true
				}
			}
		}
	}
	return false
}

// Borrow opens the index of a state folder while no daemon runs, and changes nothing there.
// What it lacks is made in a temporary folder, which done removes.
func Borrow(ctx context.Context, stateDir string, records Store) (x *Index, done func(), err error) {
	own, err := filepath.Abs(filepath.Join(stateDir, store.IndexFolder))
	if err != nil {
		return nil, nil, err
	}
	dir, err := os.MkdirTemp("", "reeflexd-index-")
	if err != nil {
		return nil, nil, err
	}
	done = func() { os.RemoveAll(dir) }
	files, _ := os.ReadDir(own) // What cannot be read is made again.
	for _, file := range files {
		err = errors.Join(err, os.Symlink(filepath.Join(own, file.Name()), filepath.Join(dir, file.Name())))
	}
	x = New(dir, records, func(context.Context) {})
	x.borrowed = true
	if err = cmp.Or(err, x.CatchUp(ctx)); err != nil {
		done()
	}
	return x, done, err
}
