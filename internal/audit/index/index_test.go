package index

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/check/property"
	"reeflexd/ot"
)

var (
	clients  = []string{"tuner", "scada", "ann"}
	points   = []string{"a.x", "a.y", "b.x"}
	verdicts = []decide.Decision{decide.Deny, decide.RequireApproval, decide.Allow}
	classes  = []Class{Denied, Held, Allowed}
)

func some[T comparable](t *rapid.T, of ...T) []T {
	if rapid.Bool().Draw(t, "any") {
		return nil
	}
	return rapid.SliceOfNDistinct(rapid.SampledFrom(of), 1, 2, rapid.ID).Draw(t, "some")
}

func meets[T comparable](wanted []T, has ...T) bool {
	return wanted == nil || slices.ContainsFunc(has, func(one T) bool { return slices.Contains(wanted, one) })
}

func TestASearchFindsWhatAScanFindsWhateverTheClockAndTheDaemonDid(t *testing.T) {
	top := t.TempDir()
	property.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(top, "")
		if err != nil {
			t.Fatal(err)
		}
		c, clock := &chain{}, 0
		var made []audit.Record
		x := open(dir, c, 8)
		t.Repeat(map[string]func(*rapid.T){
			"record": func(t *rapid.T) {
				for range rapid.IntRange(1, 12).Draw(t, "records") {
					r := write(len(made), rapid.SampledFrom(clients).Draw(t, "client"), rapid.SampledFrom(points).Draw(t, "point"), rapid.SampledFrom(verdicts).Draw(t, "verdict"))
					if rapid.IntRange(0, 5).Draw(t, "kind") == 0 {
						r = audit.Record{Kind: audit.Disable, By: "human:ann", Points: []string{r.Writes[0].Point}}
					}
					clock += rapid.SampledFrom([]int{0, 1, 1, 1, 1, -30}).Draw(t, "tick")
					r.Time = second(clock)
					made = append(made, r)
					c.add(r)
				}
			},
			"restart": func(*rapid.T) { x = open(dir, c, 8) },
			"power cut": func(t *rapid.T) {
				kept := max(len(made)-rapid.IntRange(0, 9).Draw(t, "lost"), int(c.floor))
				made, c.records, x = made[:kept], c.records[:kept], open(dir, c, 8)
				made = append(made, audit.Record{Time: second(clock), Kind: audit.Gap, Reason: id(int(time.Now().UnixNano()))})
				c.add(made[kept])
			},
			"delete": func(t *rapid.T) { c.floor = min(c.floor+rapid.Uint64Range(0, 9).Draw(t, "deleted"), uint64(len(made))) },
			"search": func(t *rapid.T) {
				q := Query{
					Clients: some(t, clients...), Points: some(t, "a.x", "a.*", "b.x", "c.x"), Verdicts: some(t, Denied, Held, Allowed, Other),
					People: some(t, "ann", "bob"), Rules: some(t, "rule-deny", "rule-allow"), Limit: rapid.IntRange(1, 20).Draw(t, "limit"),
				}
				if rapid.Bool().Draw(t, "timed") {
					q.Since = second(rapid.IntRange(-100, 50).Draw(t, "since"))
					q.Until = q.Since.Add(time.Duration(rapid.IntRange(1, 80).Draw(t, "lasts")) * time.Second)
				}
				var want []uint64
				for i, r := range slices.Backward(made) {
					class, point := Other, ""
					if r.Decision != nil {
						class, point = classes[*r.Decision], r.Writes[0].Point
					} else if r.Points != nil {
						point = r.Points[0]
					}
					device, _, _ := strings.Cut(point, ".")
					if uint64(i) >= c.floor && q.during(r.Time) && meets(q.Clients, r.Client) && meets(q.Points, point, device+".*") &&
						meets(q.Verdicts, class) && meets(q.People, personOf(r.By), r.Client) && meets(q.Rules, string(r.Rule)) {
						want = append(want, uint64(i+1))
					}
				}
				err := x.CatchUp(context.Background())
				got, gaps, searchErr := all(x, q)
				if err != nil || searchErr != nil || gaps != nil || !slices.Equal(got, want) {
					t.Fatalf("%+v finds %v, want %v: %v %v %v", q, got, want, gaps, err, searchErr)
				}
			},
		})
	})
}

func TestARunIsMadeAgainWhenItsLastRecordReturnsAfterOthersThanBefore(t *testing.T) {
	dir, c := t.TempDir(), writes(8)
	check.Must(t, open(dir, c, 8).CatchUp(t.Context()))
	c.records = c.records[:6]
	c.add(write(7, "scada", "a.x", decide.Deny), write(8, "tuner", "a.x", decide.Deny))
	found, gaps, err := all(open(dir, c, 8), Query{Clients: []string{"scada"}})
	check.Equal(t, "what is found", fmt.Sprint(found, gaps, err), "[7] [] <nil>")
}

func TestARunOfRecordsThatWereTakenBackIsNotUsedBeforeNewerRuns(t *testing.T) {
	dir, c := t.TempDir(), writes(40)
	check.Must(t, open(dir, c, 8).CatchUp(t.Context()))
	merged := filepath.Join(dir, "000000000001-000000000032.keys")
	stale, err := os.ReadFile(merged)
	check.Must(t, err)

	c.records = c.records[:31]
	for n := 32; n <= 40; n++ {
		c.add(write(n, "scada", "a.x", decide.Deny))
	}
	check.Must(t, open(dir, c, 8).CatchUp(t.Context()))
	check.Must(t, os.WriteFile(merged, stale, 0o600))
	x := open(dir, c, 8)
	check.Must(t, x.CatchUp(t.Context()))
	found, gaps, err := all(x, Query{Clients: []string{"scada"}, Limit: MostLimit})
	check.Equal(t, "what is found", fmt.Sprint(found, gaps, err), "[40 39 38 37 36 35 34 33 32] [] <nil>")
}

func TestLongListsOfOneKeySpanPagesAndFewRunsRemain(t *testing.T) {
	const records = 21 * 512
	dir := t.TempDir()
	x := open(dir, writes(records), 512)
	check.Must(t, x.CatchUp(t.Context()))
	found, _, err := all(x, Query{Clients: []string{"tuner"}, Limit: MostLimit})
	check.Must(t, err)
	check.Equal(t, "the records", len(slices.Compact(found)), records)
	runs, _ := filepath.Glob(filepath.Join(dir, "*"+keysSuffix))
	check.Equal(t, "the runs of 16, 4 and 1 chunks", len(runs), 3)

	v, err := x.view(t.Context())
	check.Must(t, err)
	n := 0
	for _, err := range seqs(v.parts[0], []key{0}, []stretch{v.bounds(v.parts[0])}, newer) {
		check.Must(t, err)
		n++
	}
	check.Equal(t, "the seqs of the first run, from the oldest", n, 16*512)
}

func inBackground(t *testing.T, x *Index, hindrance func() error) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { x.Run(ctx, hindrance, func(error) {}) })
	t.Cleanup(func() {
		cancel()
		running.Wait()
	})
}

// settled searches until no gap is being indexed, and wants each answer to have all that it does not say it lacks.
func settled(t *testing.T, x *Index) []Gap {
	t.Helper()
	span, _ := x.store.Span()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		page, err := x.Search(t.Context(), Query{Limit: MostLimit})
		check.Must(t, err)
		told := len(page.Items)
		for _, gap := range page.Gaps {
			told += int(gap.Last - gap.First + 1)
		}
		if check.Equal(t, "the records that are shown or told of", told, int(span.Head.Seq)); !slices.ContainsFunc(page.Gaps, func(g Gap) bool { return g.Indexing }) {
			return page.Gaps
		}
	}
	t.Fatal("the index was not built")
	return nil
}

func TestTheNewestRecordsAreFoundAtOnceAndTheOthersOnceTheyAreIndexed(t *testing.T) {
	x := open(t.TempDir(), writes(150), 8)
	page, err := x.Search(t.Context(), Query{Limit: 10})
	check.Must(t, err)
	check.Equal(t, "the newest page", fmt.Sprint(len(page.Items), page.Items[0].Seq, page.Gaps), "10 150 []")
	page, err = x.Search(t.Context(), Query{Clients: []string{"nobody"}})
	check.Must(t, err)
	check.Equal(t, "what a search for nothing says", fmt.Sprint(page.Gaps), "[records 1 to 134 were not searched: they are being indexed]")
	inBackground(t, x, func() error { return nil })
	check.Equal(t, "the gaps", len(settled(t, x)), 0)
}

func TestAFillingDiskIsLeftAloneAndTheAnswerSaysSo(t *testing.T) {
	dir := t.TempDir()
	x := open(dir, writes(150), 8)
	inBackground(t, x, func() error { return errors.New("the disk is filling") })
	check.Equal(t, "the gap", settled(t, x)[0].Reason, "they cannot be indexed: the disk is filling")
	files, _ := os.ReadDir(dir)
	check.Equal(t, "the files", len(files), 0)
}

func TestAnyDamageToAFileIsFoundAndMended(t *testing.T) {
	for name, spoil := range map[string]func(path string, content []byte) error{
		"removed":   func(path string, _ []byte) error { return os.Remove(path) },
		"empty":     func(path string, _ []byte) error { return os.Truncate(path, 0) },
		"cut short": func(path string, b []byte) error { return os.Truncate(path, int64(len(b)/2)) },
		"a bit": func(path string, b []byte) error {
			return os.WriteFile(path, append([]byte{b[0] ^ 1}, b[1:]...), 0o600)
		},
	} {
		for _, file := range []string{"000000000001-000000000128.keys", "000000000009-000000000016.rows"} {
			t.Run(name+" "+file, func(t *testing.T) {
				dir, c := t.TempDir(), writes(150)
				check.Must(t, open(dir, c, 8).CatchUp(t.Context()))
				content, err := os.ReadFile(filepath.Join(dir, file))
				check.Must(t, errors.Join(err, spoil(filepath.Join(dir, file), content)))
				x := open(dir, c, 8)
				inBackground(t, x, func() error { return nil })
				check.Equal(t, "the gaps", len(settled(t, x)), 0)
			})
		}
	}
}

func TestAMissingArchiveIsToldOfUntilItIsBack(t *testing.T) {
	dir, c := t.TempDir(), writes(150)
	c.missing = stretch{20, 40}
	x := open(dir, c, 8)
	check.Must(t, x.CatchUp(t.Context()))
	check.Equal(t, "the gaps", fmt.Sprint(settled(t, x)), "[records 20 to 40 were not searched: the archive is missing]")
	c.missing, x = stretch{}, open(dir, c, 8)
	check.Must(t, x.CatchUp(t.Context()))
	check.Equal(t, "the gaps", len(settled(t, x)), 0)
}

func TestDeletedRecordsLeaveTheIndexAndABorrowerChangesNothing(t *testing.T) {
	state, c := t.TempDir(), writes(150)
	dir := filepath.Join(state, "index")
	x := open(dir, c, 8)
	check.Must(t, x.CatchUp(t.Context()))
	c.floor = 130
	v, err := x.stored(t.Context())
	check.Must(t, errors.Join(err, x.sweep(v)))
	files, _ := os.ReadDir(dir)
	check.Equal(t, "the files of two chunks", len(files), 4)

	for i := range 9000 {
		c.add(write(1000+i, "tuner", "a.x", decide.Deny))
	}
	borrowed, done, err := Borrow(t.Context(), state, c)
	check.Must(t, err)
	defer done()
	found, gaps, err := all(borrowed, Query{Limit: MostLimit})
	check.Equal(t, "what is found", fmt.Sprint(len(found), gaps, err), "9020 [] <nil>")
	files, _ = os.ReadDir(dir)
	check.Equal(t, "the files", len(files), 4)
}

// heldAndEnded is the records of release 0.2, which have no stage and name no points.
func heldAndEnded(n int, statuses ...holds.Status) []audit.Record {
	held := write(n, "tuner", "a.x", decide.RequireApproval)
	held.HoldID = id(-n)
	records := []audit.Record{held}
	for _, status := range append([]holds.Status{holds.Pending}, statuses...) {
		r := audit.Record{Time: second(n), Kind: audit.Hold, DecisionID: id(n), HoldID: id(-n), Client: "tuner", Device: "a", Status: status}
		switch status {
		case holds.Approved, holds.Rejected:
			r.By = "human:ann"
		case holds.Expired:
			r.Ending = holds.TimedOut
		case holds.Consumed:
			retry := write(n+1, "tuner", "a.x", decide.Allow)
			retry.HoldID, retry.ParentDecisionID = id(-n), id(n)
			return append(records, retry, r, audit.Record{Time: second(n), Kind: audit.Outcome, DecisionID: id(n + 1), Outcome: ot.DeviceRefused})
		default:
		}
		records = append(records, r)
	}
	return records
}

func TestADecisionHasItsWholeStoryAlsoFromRecordsOfTheLastRelease(t *testing.T) {
	c := &chain{}
	for _, records := range [][]audit.Record{
		heldAndEnded(1000, holds.Expired), heldAndEnded(1010, holds.Approved, holds.Expired), heldAndEnded(1020, holds.Rejected), heldAndEnded(1030, holds.Approved, holds.Consumed),
		{{Kind: audit.Decision, DecisionID: id(7), Device: "a", Decision: new(decide.Deny), Reason: "recipe warm: a.z: 1.5 is no whole number"}},
		{{Kind: audit.Repeat, DecisionID: id(7), Device: "a", Count: 9}},
	} {
		for _, r := range records {
			c.add(r, write(len(c.records), "scada", "b.x", decide.Deny), write(-len(c.records)-1, "scada", "b.x", decide.Deny))
		}
	}
	x := open(t.TempDir(), c, 4)
	check.Must(t, x.CatchUp(t.Context()))
	told := func(query string, of func(*Entry) string) string {
		parameters, _ := url.ParseQuery(query)
		q, err := ParseQuery(parameters)
		page, searchErr := x.Search(t.Context(), q)
		check.Must(t, errors.Join(err, searchErr))
		return listOf(page.Items, of)
	}
	kind := func(e *Entry) string { return strings.TrimSpace(string(e.Kind) + " " + string(e.Stage)) }
	check.Equal(t, "the fates", told("point=a.x", (*Entry).Fate),
		"The write was refused by the device; Approved by ann, and used; Rejected by ann; Approved by ann, but not used; Nobody answered")
	check.Equal(t, "what ann did", told("person=ann&point=a.x", kind), "decision; hold approved; hold rejected; hold approved")
	check.Equal(t, "what ann let through", told("person=human:ann&verdict=allow", func(e *Entry) string { return e.Text }), "write 1031")
	check.Equal(t, "the denials", told("point=a.z&verdict=deny", kind), "repeat; decision")
	for _, start := range []string{id(1030), id(1031), audit.ShortID(id(-1030))} {
		story, err := x.Story(t.Context(), start)
		check.Must(t, err)
		check.Equal(t, "the story", listOf(story.Items, kind), "decision; hold waiting; hold approved; decision; hold used; outcome")
	}
	_, err := x.Story(t.Context(), id(-5000))
	check.Equal(t, "whether no story is found", errors.Is(err, ErrNoStory), true)
}

func listOf(entries []*Entry, of func(*Entry) string) string {
	var list []string
	for _, e := range entries {
		if text := of(e); text != "" {
			list = append(list, text)
		}
	}
	return strings.Join(list, "; ")
}

func TestAClientLearnsNothingOfWhatItMayNotWrite(t *testing.T) {
	both := write(3, "scada", "a.x", decide.Allow)
	both.Writes, both.Address = append(both.Writes, audit.Write{Point: "a.y"}), "10.0.0.9"
	c := &chain{}
	c.add(write(1, "tuner", "b.x", decide.Deny), write(2, "scada", "a.y", decide.Allow), both, audit.Record{Kind: audit.Disable, By: "human:ann", Points: []string{"a.x"}})
	x := open(t.TempDir(), c, 8)
	many := slices.Repeat([]string{"a.x"}, mostPlaces+1)
	for _, places := range [][]string{{"a.x"}, many} {
		viewer := Viewer{Client: "tuner", Places: places, MayWrite: func(point string) bool { return point == "a.x" }}
		for point, want := range map[string]string{"": "3 a.x; 1 b.x write 1 secret of tuner", "a.*": "3 a.x", "a.x": "3 a.x", "a.y": ""} {
			page, err := x.SearchAs(t.Context(), viewer, Query{Points: slices.DeleteFunc([]string{point}, func(p string) bool { return p == "" })})
			check.Must(t, err)
			check.Equal(t, "what it sees of "+point, listOf(page.Items, func(e *Entry) string {
				return strings.TrimSpace(fmt.Sprintln(e.Seq, strings.Join(e.AllPoints(), " "), e.Text, e.Stated, e.Address))
			}), want)
		}
		_, err := x.SearchAs(t.Context(), viewer, Query{People: []string{"ann"}})
		check.Equal(t, "whether it may search for a person", errors.Is(err, ErrInvalid), true)
	}
}

func FuzzAQueryIsReadOrRefused(f *testing.F) {
	for _, seed := range []string{"since=7d&until=2027-01-31T14:00+01:00", "point=a.*,a.x&verdict=deny&limit=3&before=2", "since=0001-01-01&until=9999-12-31", "limit=-1"} {
		f.Add(seed)
	}
	x := open(f.TempDir(), writes(5), 8)
	f.Fuzz(func(t *testing.T, text string) {
		parameters, _ := url.ParseQuery(text)
		q, err := ParseQuery(parameters)
		if err == nil {
			_, err = x.Search(t.Context(), q)
			check.Must(t, err)
		} else if !errors.Is(err, ErrInvalid) {
			t.Fatal(err)
		}
	})
}

func FuzzAPageOfARunIsReadWithoutPanic(f *testing.F) {
	f.Add([]byte{0, 0, 0, 0, 0, 0, 0, 1, 2, 5, 1})
	f.Fuzz(func(t *testing.T, b []byte) {
		for len(b) > 0 {
			_, distances, rest := nextGroup(b)
			if seqs := appendSeqs(nil, distances); len(seqs) > len(distances) || len(rest) >= len(b) {
				t.Fatalf("%x gives %v and %x", b, seqs, rest)
			}
			b = rest
		}
	})
}
