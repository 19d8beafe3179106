package cluster

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"

	"reeflexd/internal/config"
	"reeflexd/ot"
	"reeflexd/store"
)

// ruling is what the active member goes by, as every store has it.
type ruling struct {
	Member  string            `json:"member"`
	Digests map[string]string `json:"digests"`
	Audit   struct {
		ArchiveSize uint64 `json:"archive_size"`
	} `json:"audit"`
	// Accepted names a member whose other rules an operator has handed over to.
	Accepted string `json:"accepted,omitzero"`
}

// rules has this member's own, and how they compare with the row that it saw last.
type rules struct {
	mu      sync.Mutex
	digests map[string]string
	audit   config.Audit
	row     []byte
	ruling  ruling
	differs []string
}

func (r *rules) set(cfg *config.Config) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.digests, r.audit, r.row, r.ruling, r.differs = cfg.Rules(), cfg.Audit, nil, ruling{}, nil
}

func (r *rules) against(row []byte) (ruling, []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if bytes.Equal(row, r.row) {
		return r.ruling, r.differs
	}
	r.row, r.ruling, r.differs = row, ruling{}, nil
	if json.Unmarshal(row, &r.ruling) != nil {
		return r.ruling, nil
	}
	all := maps.Clone(r.digests)
	maps.Copy(all, r.ruling.Digests)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if r.digests[key] != r.ruling.Digests[key] {
			r.differs = append(r.differs, key)
		}
	}
	return r.ruling, r.differs
}

func (r *rules) change(member, accepted string) store.Change {
	r.mu.Lock()
	defer r.mu.Unlock()
	row := ruling{Member: member, Digests: r.digests, Accepted: accepted}
	row.Audit.ArchiveSize = r.audit.ArchiveSize
	return store.Change{Table: clusterTable, Key: rulesKey, Value: encode(row)}
}

// differs is empty for the witness, which has no rules, and for the member whose rules the row has: that records its changes as a single box does.
func (m *Member) differs() []string {
	if last, differs := m.rules.against(m.replica.row(rulesKey)); m.Member != m.Witness && last.Member != m.Member {
		return differs
	}
	return nil
}

// Reloaded tells the member of a configuration that is now in force.
func (m *Member) Reloaded(cfg *config.Config) {
	m.rules.set(cfg)
	if j := m.journal.Load(); j != nil && j.Active {
		j.Rule("")
	}
}

// Listed names the first few of some differences.
func Listed(differs []string) string { return ot.Few(differs, 5) }

// archivePolicy cuts archives as the active member does. Only that one finds a deletion due.
func (m *Member) archivePolicy() store.Policy {
	last, _ := m.rules.against(m.replica.row(rulesKey))
	m.rules.mu.Lock()
	own := store.Policy(m.rules.audit)
	m.rules.mu.Unlock()
	if m.spending() != nil {
		return own
	}
	if last.Audit.ArchiveSize > 0 {
		own.ArchiveSize = last.Audit.ArchiveSize
	}
	return store.Policy{ArchiveSize: own.ArchiveSize}
}

func (m *Member) announceDeletion(record []byte, last uint64) {
	if j := m.spending(); j != nil {
		deleted := store.Change{Table: clusterTable, Key: deletedKey, Value: strconv.AppendUint(nil, last, 10)}
		_ = await(m.ctx, j.Append(store.Entry{Records: [][]byte{record}, Changes: []store.Change{deleted}}, store.Required)) // The store looks for the row.
	}
}
