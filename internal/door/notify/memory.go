package notify

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"reeflexd/internal/config"
)

const (
	fileName = "notify.json"
	// calmAfter is how long a fault must be gone before it is news again. That also covers a start, when no device has been tried yet.
	calmAfter = time.Minute
)

// A memory is what a restart must keep, so that it neither loses an escalation nor repeats a message.
type memory struct {
	Cases map[string]*openCase `json:"cases"`
	// Listening is since when each target wants unanswered holds. It is not told of earlier ones.
	Listening map[string]time.Time `json:"listening"`
	// Denials is what the gate does not keep, since nothing stays open after one.
	Denials map[string]*denial `json:"denials"`
}

// An openCase is an event over time.
type openCase struct {
	ID      string       `json:"id"`
	Kind    config.Event `json:"kind"`
	Version string       `json:"version,omitzero"`
	Since   time.Time    `json:"since"`
	// Told names the targets that need no message any more.
	Told []string `json:"told,omitempty"`

	// event is nil unless it was there at the latest look, and seen is when it last was.
	event *event
	seen  time.Time
	// lasted adds up the looks at which it was there.
	lasted time.Duration
	// failures counts the attempts, by target.
	failures map[string]int
}

// loadMemory returns an empty one with its error.
func loadMemory(path string, now time.Time) (memory, error) {
	m := memory{}
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &m)
	}
	if err != nil || m.Cases == nil || m.Listening == nil {
		m = memory{Cases: map[string]*openCase{}, Listening: map[string]time.Time{}}
	}
	if m.Denials == nil {
		m.Denials = map[string]*denial{}
	}
	maps.DeleteFunc(m.Denials, func(_ string, d *denial) bool { return d == nil })
	maps.DeleteFunc(m.Cases, func(_ string, c *openCase) bool { return c == nil })
	for _, c := range m.Cases {
		c.seen = now
	}
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	}
	return m, err
}

// follow brings the cases up to date. A hold takes over the case of the one that it has replaced.
func (m *memory) follow(events []event, replaced map[string]bool, now time.Time) {
	for _, c := range m.Cases {
		c.event = nil
	}
	for i := range events {
		e := &events[i]
		key := string(e.kind) + "/" + e.key
		c := m.Cases[key]
		if c == nil || c.Version != e.version && !replaced[c.Version] {
			c = &openCase{ID: rand.Text(), Kind: e.kind, Since: e.since}
			m.Cases[key] = c
		}
		// A clock that was set back must not put an escalation off.
		if c.Since.IsZero() || c.Since.After(now) {
			c.Since = now
		}
		c.Version, c.event, c.seen, c.lasted = e.version, e, now, c.lasted+lookEvery
	}
	maps.DeleteFunc(m.Cases, func(_ string, c *openCase) bool {
		return c.event == nil && (c.Version != "" || now.Sub(c.seen) >= calmAfter)
	})
}

func (m *memory) followTargets(targets []*config.Target, now time.Time) {
	listening := map[string]time.Time{}
	for _, t := range targets {
		if since, known := m.Listening[t.Name]; known && t.Wants(config.OnUnanswered) {
			listening[t.Name] = since
		} else if t.Wants(config.OnUnanswered) {
			listening[t.Name] = now
		}
	}
	m.Listening = listening
}

// goesOnAt reports whether a case is open, and was so at a time that has come.
func (c *openCase) goesOnAt(from, now time.Time) bool {
	e := c.event
	return e != nil && !now.Before(from) && c.lasted >= e.lasting && (e.last.IsZero() || !e.last.Before(from))
}

// due returns what a target should be told now, in the order of a summary.
func (m *memory) due(t *config.Target, now time.Time) (due []*openCase) {
	for _, c := range m.Cases {
		from := c.Since.Add(t.After)
		if c.Kind == config.OnUnanswered {
			if from = c.Since; c.Since.Before(m.Listening[t.Name]) {
				continue
			}
		}
		if c.goesOnAt(from, now) && t.Wants(c.Kind) && !slices.Contains(c.Told, t.Name) {
			due = append(due, c)
		}
	}
	slices.SortFunc(due, func(a, b *openCase) int {
		return cmp.Or(slices.Index(config.Events, a.Kind)-slices.Index(config.Events, b.Kind), cmp.Compare(b.event.gravity, a.event.gravity), a.Since.Compare(b.Since))
	})
	return due
}
