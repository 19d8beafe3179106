package state

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"reeflexd/decide/holds"
	"reeflexd/internal/config"
	"reeflexd/store"
)

// Trips has, by Key, each Trip.
const Trips store.Table = "trips"

// A Trip leaves one client only the safe ways to write to one device.
type Trip struct {
	Client string `json:"client"`
	Device string `json:"device"`
	// Upstream finds a device that was renamed.
	Upstream string `json:"upstream"`
	// Limit names the limit or rule, and Reason is that of the decision which tripped it.
	Limit      string    `json:"limit"`
	Reason     string    `json:"reason"`
	DecisionID string    `json:"decision_id"`
	Since      time.Time `json:"since"`
	// Until is an uptime, so that no change of the clock ends it. It is 0 for a trip that waits for an operator.
	Until holds.Span `json:"until,omitzero"`
}

// Key is the trip's place in its table.
func (t *Trip) Key() string { return t.Client + " " + t.Device }

// Over reports whether the trip's time is up.
func (t *Trip) Over(now holds.Instant) bool { return t.Until != 0 && t.Until <= now.Uptime }

// OutlastedBy reports whether another trip of the same client and device lasts at least as long.
func (t *Trip) OutlastedBy(other *Trip) bool {
	return other.Key() == t.Key() && (other.Until == 0 || t.Until != 0 && other.Until >= t.Until)
}

// On reports whether the trip is about a device, under its name now or an earlier one.
func (t *Trip) On(d *config.Device) bool { return t.Device == d.Name || t.Upstream == d.Address() }

// placeOfTrip is where a key stands, or would, among the trips.
func (s *State) placeOfTrip(client, device string) (at int, found bool) {
	return slices.BinarySearchFunc(s.trips, client, func(t *Trip, client string) int {
		return cmp.Or(cmp.Compare(t.Client, client), cmp.Compare(t.Device, device))
	})
}

func (s *State) applyTrip(c store.Change) error {
	client, device, _ := strings.Cut(c.Key, " ")
	at, found := s.placeOfTrip(client, device)
	if found {
		s.trips = slices.Delete(s.trips, at, at+1)
	}
	trip, err := decode[Trip](c.Value)
	if trip != nil {
		s.trips = slices.Insert(s.trips, at, trip)
	}
	return err
}

// Trips lists them by client and device. Some may be over.
func (s *State) Trips() []*Trip { return slices.Clone(s.trips) }

// Trip returns the trip that is in force for a client at a device, or nil.
func (s *State) Trip(client string, d *config.Device, now holds.Instant) *Trip {
	for at, _ := s.placeOfTrip(client, ""); at < len(s.trips) && s.trips[at].Client == client; at++ {
		if t := s.trips[at]; !t.Over(now) && t.On(d) {
			return t
		}
	}
	return nil
}
