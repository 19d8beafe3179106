package console

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/record"
	"reeflexd/internal/gate/state"
)

const (
	// maxEnded is how many holds that are over stay in the list. Decisions has the rest.
	maxEnded = 10
	// maxLine bounds the texts of a line. The card has all of them.
	maxLine = 400
)

// A holdList has every hold that waits, every approval that may still be used, and the latest holds that are over.
type holdList struct {
	// Mark changes with the list, so that a page is sent the list only then.
	Mark     string           `json:"mark"`
	Waiting  []jsontext.Value `json:"waiting"`
	Answered []jsontext.Value `json:"answered"`
}

type holdLine struct {
	ID      string        `json:"id"`
	Thread  string        `json:"thread"`
	Client  string        `json:"client"`
	Device  string        `json:"device,omitzero"`
	Wish    string        `json:"wish"`
	Cause   string        `json:"cause"`
	Gravity price.Gravity `json:"gravity"`
	Stage   holds.Stage   `json:"stage"`
	// Progress is empty until someone has answered, or the hold has ended.
	Progress string    `json:"progress,omitzero"`
	Until    time.Time `json:"until"`
}

// A lister words each version of a hold once, since a storm has thousands and a page asks four times a second.
type lister struct {
	all   []*state.Hold
	list  *holdList
	lines map[*state.Hold]wordedLine
}

type wordedLine struct {
	gravity price.Gravity
	encoded jsontext.Value
}

// listOf takes the holds from the oldest. Among those of one gravity, each client's stay together.
func (ls *lister) listOf(all []*state.Hold) *holdList {
	if ls.list != nil && slices.Equal(all, ls.all) {
		return ls.list
	}
	var waiting, answered, ended []*state.Hold
	for _, h := range all {
		switch {
		case h.Status == holds.Pending:
			waiting = append(waiting, h)
		case h.Open():
			answered = append(answered, h)
		case h.Ending != holds.Superseded || h.Detail.Given != nil:
			ended = append(ended, h)
		}
	}
	slices.SortStableFunc(ended, func(a, b *state.Hold) int { return lastNews(b).Compare(lastNews(a)) })
	answered = append(answered, ended[:min(len(ended), maxEnded)]...)
	lines := make(map[*state.Hold]wordedLine, len(waiting)+len(answered))
	for _, h := range slices.Concat(waiting, answered) {
		line, worded := ls.lines[h]
		if !worded {
			l := lineOf(h)
			line = wordedLine{l.Gravity, audit.Encode(l)}
		}
		lines[h] = line
	}
	slices.SortFunc(waiting, func(a, b *state.Hold) int {
		return cmp.Or(cmp.Compare(lines[b].gravity, lines[a].gravity), strings.Compare(a.Client, b.Client), cmp.Compare(a.Number, b.Number))
	})
	digest := sha256.New()
	encoded := func(some []*state.Hold) (list []jsontext.Value) {
		for _, h := range some {
			digest.Write(lines[h].encoded)
			list = append(list, lines[h].encoded)
		}
		return list
	}
	l := &holdList{Waiting: encoded(waiting), Answered: encoded(answered)}
	l.Mark = markFor(digest.Sum(nil))
	*ls = lister{all, l, lines}
	return l
}

// lastNews is the latest time that a hold which is over has on it.
func lastNews(h *state.Hold) time.Time {
	if h.Ending == holds.TimedOut {
		return h.Deadline.Wall
	}
	return slices.MaxFunc([]time.Time{h.Created.Wall, h.Answer.At, h.Consumed}, time.Time.Compare)
}

// safeRange would double the length of most lines. The card draws it.
var safeRange = regexp.MustCompile(` \(safe range [^()]*\)`)

func lineOf(h *state.Hold) holdLine {
	l := holdLine{
		ID: h.ID, Thread: threadOf(h), Client: h.Client, Device: h.Detail.Device,
		Wish: shown(safeRange.ReplaceAllString(record.Wish(h), ""), maxLine), Cause: shown(record.Cause(h), maxLine),
		Gravity: price.GravityOf(h), Stage: state.StageOf(h), Until: h.Deadline.Wall,
	}
	if h.Status != holds.Pending || len(h.Approvers()) > 0 {
		l.Progress = shown(record.Progress(h), maxLine)
	}
	return l
}

// threadOf is the same for a hold and those that replace it.
func threadOf(h *state.Hold) string {
	if len(h.Points) == 0 {
		return h.ID
	}
	return markFor([]byte(h.Client + " " + strings.Join(h.Points, " ")))
}

func markFor(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:8])
}
