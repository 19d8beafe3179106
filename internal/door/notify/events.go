package notify

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/config/fault"
	"reeflexd/internal/door/view"
	"reeflexd/internal/gate"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/record"
	"reeflexd/internal/gate/state"
)

const (
	// unansweredFor is how long a hold that nobody answered is still news.
	unansweredFor = 24 * time.Hour
	// One lost answer is no news, and nor are other rules while the members are reloaded one after the other.
	downFor, differsFor = 10 * time.Second, 30 * time.Second
)

// Source is the gateway, as far as it is watched.
type Source struct {
	Config func() *config.Config
	Status func() view.Status
	Holds  func() []*state.Hold
	Trips  func() []gate.Trip
	// Denials has the records that MayTellOfDenial picks, from now on. Records has the earlier ones.
	Denials *record.Subscription
	Records Records
}

// An event is something that is so now, and that a person may want to know.
type event struct {
	kind config.Event
	// key is its subject, and version tells one case of it from the next.
	key, version string
	// since is zero where only the watcher knows.
	since time.Time
	// last is set for what goes on only as long as it comes again.
	last time.Time
	// lasting is how long it must have been there, in all, to be news.
	lasting              time.Duration
	client, device, text string
	// hold is set in place of text, which is made only for a message.
	hold    *state.Hold
	gravity price.Gravity
}

func (e *event) sentence() string {
	switch {
	case e.hold == nil:
		return e.text
	case e.kind == config.OnUnanswered:
		return "Nobody answered in time: " + record.Sentence(e.hold)
	}
	return record.Sentence(e.hold)
}

// subjectOf is the same for a hold and the one that replaces it. An optimiser that asks for
// another value every few seconds would else pester, and never have a hold old enough to escalate.
func subjectOf(h *state.Hold) string {
	if len(h.Points) == 0 {
		return h.ID
	}
	digest := sha256.Sum256([]byte(strings.Join(h.Points, " ")))
	return fmt.Sprintf("%s/%x", h.Client, digest[:8])
}

// holdEvents also returns the ids of the holds that were replaced.
func holdEvents(all []*state.Hold, now time.Time) (events []event, replaced map[string]bool) {
	replaced = map[string]bool{}
	for _, h := range all {
		e := event{version: h.ID, client: h.Client, device: h.Detail.Device, hold: h}
		switch {
		case h.Status == holds.Pending:
			e.kind, e.key, e.since, e.gravity = config.OnHold, subjectOf(h), h.Created.Wall, price.GravityOf(h)
			events = append(events, e)
		case h.Ending == holds.TimedOut && now.Sub(h.Deadline.Wall) < unansweredFor:
			e.kind, e.key, e.since = config.OnUnanswered, h.ID, h.Deadline.Wall
			events = append(events, e)
		case h.Ending == holds.Superseded:
			replaced[h.ID] = true
		}
	}
	return events, replaced
}

func tripEvents(trips []gate.Trip) (events []event) {
	for _, t := range trips {
		until := "an operator resets the trip"
		if !t.Until.IsZero() {
			until = t.Until.UTC().Format("15:04 MST on 2 January") + ", or " + until
		}
		events = append(events, event{
			kind: config.OnTrip, key: t.Client + "/" + t.Device, version: t.DecisionID, since: t.Since, client: t.Client, device: t.Device,
			text: fmt.Sprintf("%s is tripped at %s, because it went beyond %s. Its changes there are denied until %s.", t.Client, t.Device, t.Limit, until),
		})
	}
	return events
}

// statusEvents leaves out the causes of faults, which name addresses of the plant. The console has them.
func statusEvents(s view.Status) (events []event) {
	add := func(is bool, kind config.Event, key, device, text string) {
		if is {
			events = append(events, event{kind: kind, key: key, device: device, text: text})
		}
	}
	if f := s.Freeze; f != nil {
		text := "The gateway is frozen by " + f.By + ", so changes are denied."
		if f.Reason != "" {
			text += fmt.Sprintf(" Reason: %q", f.Reason)
		}
		events = append(events, event{kind: config.OnFreeze, version: f.Since.UTC().Format(time.RFC3339Nano), since: f.Since, text: text})
	}
	events = append(events, clusterEvents(s.Cluster)...)
	add(!s.Disk.OK && !s.Cluster.IsCutOff(), config.OnDisk, "failing", "", "The disk cannot record, so changes are refused. Reads and stops pass.")
	add(s.Disk.Filling, config.OnDisk, "filling", "", fmt.Sprintf("The disk is filling: %d MiB are free.", s.Disk.FreeBytes>>20))
	add(s.Disk.ArchiveProblem != "", config.OnDisk, "archive", "", "Old records of the audit cannot be archived.")
	add(s.Disk.Warning != "", config.OnDisk, "store", "", "The store needs attention.")
	for _, d := range s.Devices {
		if d.Problem != "" {
			events = append(events, event{kind: config.OnDevice, key: d.Name + "/down", lasting: downFor, device: d.Name, text: d.Name + " does not answer the gateway."})
		}
		add(d.Refusing, config.OnDevice, d.Name+"/refusing", d.Name, d.Name+" answers the gateway with errors.")
	}
	for _, f := range s.Faults {
		kind, device := config.OnFault, ""
		if name, is := strings.CutPrefix(f.Of, fault.OfDevice("")); is {
			kind, device = config.OnDevice, name
		}
		add(true, kind, f.Of+"/"+string(f.Kind), device, "A fault: "+audit.Printable(f.Effect)+".")
	}
	return events
}
