package index

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"reeflexd/internal/audit"
)

// Class is a kind of entry that a search can ask for.
type Class string

// Each entry is in one of the first four classes. Each decision is also Sent or Refused.
const (
	Allowed   Class = "allow"
	Held      Class = "hold"
	Denied    Class = "deny"
	Other     Class = "other"
	Elsewhere Class = "changed_elsewhere"
	Sent      Class = "sent"
	Refused   Class = "refused"
)

// Query is a search. An entry must meet every field that is set, and any one item of a list.
type Query struct {
	// Since is included, and Until is not.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Points are DEVICE.POINT or DEVICE.*.
	Points   []string `json:"point,omitempty"`
	Clients  []string `json:"client,omitempty"`
	People   []string `json:"person,omitempty"`
	Verdicts []Class  `json:"verdict,omitempty"`
	Rules    []string `json:"rule,omitempty"`
	// Before is the Next of the page before.
	Before uint64 `json:"before,omitzero"`
	Limit  int    `json:"limit,omitzero"`
}

const (
	UsualLimit, MostLimit = 40, 200
	// mostKeys bounds the lists that one search merges.
	mostKeys = 1000
)

// ErrInvalid is a search that cannot be made.
var ErrInvalid = errors.New("invalid search")

// Set reads one parameter, as the command line and the route spell it.
func (q *Query) Set(name, text string) (err error) {
	verbatim := func(word string) (string, error) { return word, nil }
	switch name {
	case "since":
		q.Since, err = audit.ParseTime(text, time.Now())
	case "until":
		q.Until, err = audit.ParseTime(text, time.Now())
	case "point":
		err = audit.ParseList(&q.Points, text, audit.ParsePoint)
	case "client":
		err = audit.ParseList(&q.Clients, text, verbatim)
	case "person":
		err = audit.ParseList(&q.People, text, verbatim)
	case "verdict":
		err = audit.ParseList(&q.Verdicts, text, parseClass)
	case "rule":
		err = audit.ParseList(&q.Rules, text, parseRule)
	case "before":
		if q.Before, err = strconv.ParseUint(text, 10, 64); err != nil {
			err = errors.New("give the next of the page before")
		}
	case "limit":
		if q.Limit, err = strconv.Atoi(text); err != nil || q.Limit < 1 || q.Limit > MostLimit {
			err = fmt.Errorf("it must be from 1 to %d", MostLimit)
		}
	default:
		err = errors.New("a search takes since, until, point, client, person, verdict, rule, before and limit")
	}
	return err
}

// ParseQuery passes over a parameter that is empty, as a form sends it.
func ParseQuery(parameters url.Values) (q Query, _ error) {
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		for _, text := range parameters[name] {
			if text = strings.TrimSpace(text); text == "" {
				continue
			}
			if err := q.Set(name, text); err != nil {
				return q, fmt.Errorf("%w: %.40q: %w", ErrInvalid, name, err)
			}
		}
	}
	return q, q.Check()
}

// parseRule refuses the short form that a pack's tests take, which would find nothing and say nothing.
func parseRule(word string) (string, error) {
	if !strings.Contains(word, "/") {
		return "", fmt.Errorf("%.40q is not a rule's whole id, such as reeflexd.ot/interlock or reeflexd.rule/NAME", word)
	}
	return word, nil
}

func parseClass(word string) (Class, error) {
	switch c := Class(strings.ToLower(word)); c {
	case Allowed, Held, Denied, Other, Elsewhere:
		return c, nil
	case "require_approval":
		return Held, nil
	}
	return "", fmt.Errorf("%.40q is not allow, hold, deny, changed_elsewhere or other", word)
}

// Check refuses what no single parameter shows to be wrong.
func (q *Query) Check() error {
	combinations := 1
	for _, n := range [...]int{len(q.Points), len(q.Clients), len(q.People), len(q.Verdicts), len(q.Rules)} {
		combinations = min(combinations*min(max(n, 1), mostKeys+1), mostKeys+1)
	}
	switch {
	case !q.Until.IsZero() && !q.Since.Before(q.Until):
		return fmt.Errorf("%w: since is not before until, which is not included: for one day, name that day and the next", ErrInvalid)
	case combinations > mostKeys:
		return fmt.Errorf("%w: its lists make more than %d combinations", ErrInvalid, mostKeys)
	case q.Limit < 0 || q.Limit > MostLimit:
		return fmt.Errorf("%w: limit must be from 1 to %d", ErrInvalid, MostLimit)
	}
	return nil
}

func keysOf[T ~string](f facet, values []T) (keys []key) {
	for _, value := range values {
		keys = append(keys, hashed(f, string(value)))
	}
	if keys == nil {
		return []key{0}
	}
	return keys
}

// keys takes a person for one who answered or acted, and also for the client of what they wrote themselves.
func (q *Query) keys() []key {
	var people, writers []string
	for _, name := range q.People {
		name = personOf(name)
		if people = append(people, name); len(q.Clients) == 0 || slices.Contains(q.Clients, name) {
			writers = append(writers, name)
		}
	}
	who := sums(keysOf(client, q.Clients), keysOf(person, people))
	if writers != nil {
		who = append(who, keysOf(client, writers)...)
	}
	return sums(keysOf(place, q.Points), who, keysOf(class, q.Verdicts), keysOf(rule, q.Rules))
}

var allTimes = times{math.MinInt64, math.MaxInt64}

func (q *Query) times() times {
	t := allTimes
	if !q.Since.IsZero() {
		t.Min = q.Since.UnixMilli()
	}
	if !q.Until.IsZero() {
		t.Max = q.Until.UnixMilli()
	}
	return t
}

func (q *Query) during(t time.Time) bool {
	return !t.Before(q.Since) && (q.Until.IsZero() || t.Before(q.Until))
}
