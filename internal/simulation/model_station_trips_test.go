package simulation

import (
	"slices"
	"strings"
	"time"
)

type clientAt struct{ client, device string }

// A clientTrip is a trip that operators have been shown.
type clientTrip struct {
	began stamp
	timed bool
	// saved is set once it is on disk, and endedAt is the running time at which it was last shown.
	saved, ended bool
	endedAt      time.Duration
	// undated may be an earlier trip, whose end a crash has undone.
	undated bool
}

// A shownTrip is a line in the operators' list of trips.
type shownTrip struct {
	clientAt
	limit string
	timed bool
}

func (m *stationModel) surelyTripped(d *demand) bool {
	t := m.trips[clientAt{d.client, d.device}]
	return t != nil && !t.ended && t.began.running < d.entered.running
}

func (m *stationModel) mayBeTripped(d *demand) bool {
	t := m.trips[clientAt{d.client, d.device}]
	return t != nil && (!t.ended || t.endedAt >= d.entered.running)
}

// sawTrips holds the operators' list against the model, after each event.
func (m *stationModel) sawTrips(list []shownTrip) {
	for _, shown := range list {
		switch t := m.trips[shown.clientAt]; {
		case t == nil || t.ended:
			m.note("trip", "%v", shown)
			m.trips[shown.clientAt] = &clientTrip{began: m.stamp(), timed: shown.timed, undated: m.upsetAt == m.now.running}
			m.checkTrip(shown)
		case t.timed && !t.undated && m.stamp().since(t.began) > tripFor+timeout:
			m.breach("needless", "the trip %v has outlasted its time", shown)
		}
	}
	for _, client := range stationClients {
		for _, device := range stationDevices {
			at := clientAt{client, device}
			if t := m.trips[at]; t != nil && !t.ended && !slices.ContainsFunc(list, func(shown shownTrip) bool { return shown.clientAt == at }) {
				if t.saved && !t.undated && (!t.timed || m.now.running-t.began.running < tripFor-timeout) {
					m.breach("trips", "that of %v is gone before its time, and nobody has reset it", at)
				}
				m.endTrip(at, "ran out")
			}
		}
	}
}

func (m *stationModel) endTrip(at clientAt, how string) {
	if t := m.trips[at]; t != nil && !t.ended {
		m.note("trip: "+how, "%v", at)
		t.ended, t.endedAt = true, m.now.running
	}
}

// checkTrip looks for the demand by which a client has tripped itself. A crash may also undo the end of a trip.
func (m *stationModel) checkTrip(shown shownTrip) {
	if m.upsetAt != m.now.running && !slices.ContainsFunc(m.underWay, func(d *demand) bool {
		return d.client == shown.client && d.device == shown.device && d.edition.timed == shown.timed &&
			slices.ContainsFunc(slices.Concat(m.doubtfulRules(d), m.doubtfulLimits(d)), func(x excess) bool {
				return x.onLimit == tripping && x.trips && strings.Contains(shown.limit, x.name) || m.maySwing(d, shown.limit)
			})
	}) {
		m.breach("needless", "%v is a trip for what does not trip, may not be broken, or is not that client's own doing", shown)
	}
}

// maySwing reports whether a demand that is refused may be one reversal too many, if its client's refused ones count too.
func (m *stationModel) maySwing(d *demand, limit string) bool {
	return slices.ContainsFunc(d.settings, func(s setting) bool {
		tr := m.traces[s.tag]
		n := tr.perhapsWithin(d, period, func(w takenWrite) bool { return w.by.client == d.client })
		for _, other := range slices.Concat(tr.refused, d.rivals) {
			if other.client == d.client && (!other.over || d.entered.since(other.ended) <= atMost(period)) {
				n++
			}
		}
		return limit == s.tag.String()+" max_reversals" && d.edition.onLimit(tr.group) == tripping && n >= tr.maxReversals
	})
}

// ownSince is the running time of a client's first write after which no other has written the tag, under the packs of now.
func (m *stationModel) ownSince(tr *tagTrace, client string) time.Duration {
	since := -longAgo
	for i := len(tr.writes) - 1; i >= 0 && tr.writes[i].by.client == client && tr.writes[i].by.entered.running > m.upsetAt; i-- {
		since = tr.writes[i].at.running
	}
	return since
}

// ownSwing is the direction that a client's own writes had set before the period began.
func (m *stationModel) ownSwing(tr *tagTrace, client string) (own swing) {
	since := m.ownSince(tr, client)
	for _, w := range tr.writes {
		if w.at.running >= since && m.now.running-w.at.running > atMost(period) && w.counted.surely {
			own = own.with(w.value)
		}
	}
	return own
}

// checkTripped is for a denial by a rule or a limit. It must have tripped a client that is surely at fault.
// A write that a rule denies is not set against the limits.
func (m *stationModel) checkTripped(d *demand, byARule bool) {
	if m.mayBeTripped(d) || m.upsetAt >= d.entered.running || len(d.rivals) > 0 {
		return
	}
	for i, r := range d.edition.rules() {
		if byARule && d.edition.onLimit(i) == tripping && m.surelyBreaks(d, r) {
			m.breach("trips", "%s surely breaks %s, and has not tripped its client", d, r.name)
		}
	}
	for _, s := range d.settings {
		tr := m.traces[s.tag]
		// A move counts from the client's own last value, so its first write after another's may count for less.
		alone := m.now.running - m.ownSince(tr, d.client)
		if tr.maxReversals > 0 && m.ownSwing(tr, d.client).direction == 0 {
			continue
		}
		per := period
		if tr.maxChanges > 0 {
			per = changesPeriod
		}
		if beyond := m.exceededLimits(d, s); !byARule && len(beyond) > 0 && beyond[0].onLimit == tripping && alone > atMost(per) && !tr.unsure(d, atMost(per)) && !d.unread[s.tag] && !m.eases(d, s) {
			m.breach("trips", "%s exceeds %s by its client's own writes, and has not tripped it", d, beyond[0].name)
		}
	}
}
