package decide

import "strings"

// SameActor reports whether two envelopes of one client come from one actor. A
// named agent may come back in another session; an unnamed one is its session.
func (a Agent) SameActor(other Agent) bool {
	named := a.ID != "" || a.OnBehalfOf != ""
	return a.ID == other.ID && a.OnBehalfOf == other.OnBehalfOf && (named || a.SessionID == other.SessionID)
}

// Is reports whether the agent is a person, or acts for them. "user:Ann" and "ann" are one.
func (a Agent) Is(person string) bool {
	names := func(identity string) bool {
		return fold(identity[strings.LastIndexByte(identity, ':')+1:]) == fold(person)
	}
	return names(a.ID) || names(a.OnBehalfOf) || a.ID == "" && names(a.SessionID)
}
