package view

import "reeflexd/store"

// Role is what a member of a cluster does at the moment.
type Role string

const (
	Active  Role = "active"
	Standby Role = "standby"
	Witness Role = "witness"
	// Joining has no vote until it has caught up.
	Joining Role = "joining"
	// CutOff reaches no active member. It passes reads and stops for the clients that reach it.
	CutOff Role = "cut_off"
	// Lost does not answer the member that was asked.
	Lost Role = "lost"
)

// Cluster is a cluster as one member sees it.
type Cluster struct {
	Member string `json:"member"`
	Role   Role   `json:"role"`
	// Active is empty while this member knows of none.
	Active  string   `json:"active,omitzero"`
	Members []Member `json:"members"`
	// LocalFreeze is set while this member has a freeze that the others lack.
	LocalFreeze bool `json:"local_freeze,omitzero"`
	// Problems each stay the same text for as long as they last.
	Problems []string `json:"problems"`
	// StopsInDoubt has those problems that are about a stop which may not have lasted.
	StopsInDoubt []string `json:"-"`
}

// IsCutOff is false for a single box. While it is true, the status has the lost majority as a failing disk.
func (c *Cluster) IsCutOff() bool { return c != nil && c.Role == CutOff }

// Member is one member, as it last described itself. A lost one has only its name, its address and its vote.
type Member struct {
	Name      string     `json:"name"`
	Address   string     `json:"address"`
	Role      Role       `json:"role"`
	Votes     bool       `json:"votes"`
	Version   string     `json:"version,omitzero"`
	AuditHead store.Link `json:"audit_head,omitzero"`
	// Differs names the packs and keys in which it differs from the member that is, or was last, active.
	Differs []string `json:"differs,omitempty"`
	// Unmerged counts the records that only it has.
	Unmerged int `json:"unmerged,omitzero"`
	// ClockAhead is in seconds, against the member that was asked.
	ClockAhead float64 `json:"clock_ahead,omitzero"`
	// Problem is why it cannot play its part, or why it is lost.
	Problem string `json:"problem,omitzero"`
}
