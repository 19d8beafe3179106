package cluster

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"reeflexd/internal/cluster/raftlog"
	"reeflexd/internal/disk"
	"reeflexd/ot"
)

// defaultLogLength is some minutes of a busy gateway, and days of a quiet one.
const defaultLogLength = 32 << 10

// A node is raft with its files. Raft is nil until it runs.
type node struct {
	*raft.Raft
	// id tells this cluster from any other with the same key.
	id        string
	dir       string
	config    *raft.Config
	log       *raftlog.Log
	votes     *raftlog.Votes
	snapshots raft.SnapshotStore
	transport *transport
}

func nodeDir(clusterDir string) string { return filepath.Join(clusterDir, "raft") }

// readID returns an empty text for a member that has never joined, or has been wiped.
func readID(dir string) (string, error) {
	id, err := os.ReadFile(filepath.Join(dir, "id"))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(id), err
}

// saveID is the last step of joining.
func (n *node) saveID() error {
	return errors.Join(writeFile(filepath.Join(n.dir, "id"), []byte(n.id), 0o600), disk.Sync(filepath.Dir(n.dir)))
}

// forgetNode removes the id first, so that no crash leaves a member with its vote and half a log.
func forgetNode(dir string) error {
	if err := removeFile(filepath.Join(dir, "id")); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

func (m *Member) openNode(id string) (n *node, err error) {
	length := cmp.Or(m.options.LogLength, defaultLogLength)
	n = &node{id: id, dir: nodeDir(m.dir), config: &raft.Config{
		ProtocolVersion: raft.ProtocolVersionMax, LocalID: raft.ServerID(m.Member),
		HeartbeatTimeout: silence, ElectionTimeout: silence, LeaderLeaseTimeout: silence, CommitTimeout: tick, MaxAppendEntries: 64,
		TrailingLogs: length, SnapshotThreshold: max(length/4, 1), SnapshotInterval: time.Second,
		NoSnapshotRestoreOnStart: true, NoLegacyTelemetry: true,
		Logger: hclog.New(&hclog.LoggerOptions{Output: debugLog{m.log}, Level: hclog.Warn, DisableTime: true}),
	}}
	if err := os.MkdirAll(n.dir, 0o700); err != nil {
		return nil, err
	}
	if n.snapshots, err = raft.NewFileSnapshotStoreWithLogger(n.dir, 1, n.config.Logger); err != nil {
		return nil, err
	}
	if n.votes, err = raftlog.OpenVotes(n.dir, m.options.Store.Sync); err != nil {
		return nil, err
	}
	if n.log, err = raftlog.OpenLog(n.dir, m.options.Store.Sync); err != nil {
		return nil, errors.Join(err, n.votes.Close())
	}
	return n, nil
}

// debugLog takes raft's warnings. The status says the same in plainer words.
type debugLog struct{ log *slog.Logger }

func (d debugLog) Write(line []byte) (int, error) {
	d.log.Debug("raft: " + strings.TrimSpace(string(line)))
	return len(line), nil
}

// snapshotIndex is how far the store must have come, for the log to have the rest.
func (n *node) snapshotIndex() (uint64, error) {
	list, err := n.snapshots.List()
	if err != nil {
		return 0, err
	}
	if first, _ := n.log.FirstIndex(); len(list) == 0 && first > 1 || len(list) > 0 && first > list[0].Index+1 {
		return 0, errors.Join(raftlog.ErrDamaged, errors.New("the snapshot before the log is missing"))
	} else if len(list) == 0 {
		return 0, nil
	}
	_, file, err := n.snapshots.Open(list[0].ID)
	if err != nil {
		return 0, errors.Join(raftlog.ErrDamaged, err)
	}
	defer file.Close()
	return receive[uint64](file)
}

func (m *Member) start(n *node) (err error) {
	// Before a restart this member may have renewed the leader's lease.
	if !ot.Pause(m.ctx, silence-time.Since(m.opened)) {
		return errStopping
	}
	n.transport = &transport{ctx: m.ctx, leadsIn: m.leadsIn, followed: map[raft.ServerID]following{}}
	// With one request in flight, every answer passes through the transport's AppendEntries.
	n.transport.NetworkTransport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: m.link, MaxPool: 2, MaxRPCsInFlight: 1, Timeout: linkPatience, Logger: n.config.Logger,
	})
	defer context.AfterFunc(m.ctx, n.votes.Abandon)()
	if n.Raft, err = raft.NewRaft(n.config, m.replica, n.log, n.votes, n.snapshots, n.transport); err == nil {
		m.node.Store(n)
	}
	return err
}

// close comes after the link's.
func (n *node) close() (err error) {
	if n.votes.Abandon(); n.Raft != nil {
		err = n.Shutdown().Error()
	}
	return errors.Join(err, n.log.Close(), n.votes.Close())
}

func (n *node) servers() []raft.Server { return n.GetConfiguration().Configuration().Servers }

func (m *Member) votes(name string) bool {
	n := m.node.Load()
	return n != nil && slices.ContainsFunc(n.servers(), func(s raft.Server) bool { return string(s.ID) == name && s.Suffrage == raft.Voter })
}
