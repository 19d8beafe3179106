package console

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"time"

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
	Mark     string     `json:"mark"`
	Waiting  []holdLine `json:"waiting"`
	Answered []holdLine `json:"answered"`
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

// listOf takes the holds from the oldest. Among those of one gravity, each client's stay together.
func listOf(all []*state.Hold) *holdList {
	var l holdList
	var ended []*state.Hold
	for _, h := range all {
		switch {
		case h.Status == holds.Pending:
			l.Waiting = append(l.Waiting, lineOf(h))
		case h.Open():
			l.Answered = append(l.Answered, lineOf(h))
		case h.Ending != holds.Superseded || h.Detail.Given != nil:
			ended = append(ended, h)
		}
	}
	slices.SortStableFunc(l.Waiting, func(a, b holdLine) int {
		return cmp.Or(cmp.Compare(b.Gravity, a.Gravity), strings.Compare(a.Client, b.Client))
	})
	slices.SortStableFunc(ended, func(a, b *state.Hold) int { return lastNews(b).Compare(lastNews(a)) })
	for _, h := range ended[:min(len(ended), maxEnded)] {
		l.Answered = append(l.Answered, lineOf(h))
	}
	l.Mark = markFor(audit.Encode(l))
	return &l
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
