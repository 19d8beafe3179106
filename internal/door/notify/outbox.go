package notify

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"reeflexd/internal/config"
	"reeflexd/internal/door/view"
)

const (
	// A target gets burst messages at once, and then one for each spacing.
	burst, spacing = 5, 30 * time.Second
	// storm is the number of events from which they go as one summary. A storm that still grows is given some time.
	storm, gatherLimit = 4, 5 * time.Second

	firstRetry, slowestRetry = time.Second, time.Minute
	// longestPause bounds a server's Retry-After.
	longestPause = 10 * time.Minute
	// maxAttempts take about an hour.
	maxAttempts = 60
)

var refusesMessage = []int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}

// An outbox paces the messages to one target. It has one under way at most.
type outbox struct {
	view.Target
	target *config.Target
	busy   bool
	// rested is when the whole burst is there again.
	rested time.Time
	// gathering is when a storm began to wait.
	gathering time.Time
	retryAt   time.Time
	pause     time.Duration
}

// take returns the cases of the next message, or nil if it is not time for one.
func (o *outbox) take(due []*openCase, now time.Time) []*openCase {
	grows := len(due) > o.Waiting
	if o.Waiting = len(due); len(due) < storm {
		o.gathering = time.Time{}
	} else if o.gathering.IsZero() {
		o.gathering = now
	}
	allowed := int((burst*spacing - max(o.rested.Sub(now), 0)) / spacing)
	switch {
	case len(due) == 0, o.busy, allowed == 0, now.Before(o.retryAt):
		return nil
	case len(due) >= storm && grows && now.Sub(o.gathering) < gatherLimit:
		return nil
	case len(due) < storm && len(due) <= allowed && o.Problem == "":
		// While a target fails, all go together, so that a message which it refuses holds up no other.
		due = due[:1]
	}
	o.busy = true
	return due
}

// settle takes the result of an attempt.
func (o *outbox) settle(cases []*openCase, err error, now time.Time) {
	if o.busy = false; err != nil {
		o.failed(cases, err, now)
		return
	}
	for _, c := range cases {
		c.Told = append(c.Told, o.Name)
	}
	o.Sent, o.Waiting, o.Problem, o.pause, o.gathering = o.Sent+1, max(o.Waiting-len(cases), 0), "", 0, time.Time{}
	if o.rested = now.Add(max(o.rested.Sub(now), 0) + spacing); len(cases) >= storm {
		o.rested = now.Add(burst * spacing)
	}
}

func (o *outbox) failed(cases []*openCase, err error, now time.Time) {
	o.Failed, o.Problem, o.pause = o.Failed+1, err.Error(), min(max(2*o.pause, firstRetry), slowestRetry)
	o.retryAt = now.Add(o.pause)
	refused, answered := errors.AsType[*refusal](err)
	if answered {
		o.retryAt = now.Add(max(o.pause, min(refused.retryAfter, longestPause)))
	}
	// An outage ends, however long it lasts. Only a message that the server will not have could hold up the others for ever.
	if !answered || !slices.Contains(refusesMessage, refused.status) {
		return
	}
	for _, c := range cases {
		if c.failures == nil {
			c.failures = map[string]int{}
		}
		if c.failures[o.Name]++; c.failures[o.Name] == maxAttempts {
			c.Told, o.Dropped = append(c.Told, o.Name), o.Dropped+1
		}
	}
}
