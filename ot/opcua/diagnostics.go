package opcua

import (
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gopcua/opcua/ua"

	"reeflexd/ot/opcua/nodeid"
	"reeflexd/ot/opcua/wire"
)

const (
	// diagnosticsDepth is how far below the standard's nodes a subscription's counters lie (OPC 10000-5, 6.3).
	diagnosticsDepth = 4
	// serverNamespace is the one for nodes that a server makes for itself.
	serverNamespace = 1
	maxPublicNodes  = 1 << 18
	lookupBatch     = 500
)

// diagnostics hides the nodes that a device makes for each session and subscription. They come and go, under ids
// of the device's choice. So when a session first names a node in their namespaces, the device is asked where it hangs.
type diagnostics struct {
	// lookup is held while the device is asked.
	lookup          sync.Mutex
	knowsAuditTypes atomic.Bool

	mu sync.Mutex
	// public has hashes, since an id may be long. Nodes that are hidden are not noted: their ids may be used again.
	public map[uint64]struct{}
}

var nodeSeed = maphash.MakeSeed()

func (d *diagnostics) isPublic(node nodeid.ID) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, public := d.public[maphash.Comparable(nodeSeed, node)]
	return public
}

func (d *diagnostics) notePublic(node nodeid.ID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.public == nil || len(d.public) >= maxPublicNodes {
		d.public = map[uint64]struct{}{}
	}
	d.public[maphash.Comparable(nodeSeed, node)] = struct{}{}
}

// mayHaveDiagnostics goes by the session's id, which is that of its own diagnostics.
func (u *upstream) mayHaveDiagnostics(namespace uint16) bool {
	return namespace == 0 || namespace == serverNamespace || namespace == u.session.Namespace
}

// passHiding is pass for a request that may name nodes.
func (s *session) passHiding(x *exchange) error {
	var unknown map[nodeid.ID]bool
	err := x.HidePrivate(s.up.mayHaveDiagnostics, func(node nodeid.ID) bool {
		if !s.diagnostics.isPublic(node) {
			if unknown == nil {
				unknown = map[nodeid.ID]bool{}
			}
			unknown[node] = true
		}
		return false
	})
	switch {
	case err != nil:
		return err
	case unknown == nil && (!x.FiltersEvents() || s.diagnostics.knowsAuditTypes.Load()):
		x.SelectEventTypes()
		return s.pass(x, nil)
	}
	weight := weigh(x, 0, len(unknown))
	if !s.line.backlog.Take(weight) {
		return errNoRoom
	}
	// A stop that follows must not wait for the lookup.
	x.conn.tasks.Go(func() {
		defer s.line.backlog.Give(weight)
		hidden, err := s.hiddenAmong(x.conn.ctx, slices.Collect(maps.Keys(unknown)))
		if err == nil && x.FiltersEvents() {
			err = s.lookUpAuditTypes(x.conn.ctx)
		}
		if status := wire.StatusOf(err, ua.StatusOK); status != ua.StatusOK {
			x.fault(status, err.Error())
			return
		} else if err != nil {
			x.fail(err)
			return
		}
		if err = x.HidePrivate(s.up.mayHaveDiagnostics, func(node nodeid.ID) bool { return hidden[node] }); err == nil {
			x.SelectEventTypes()
			err = s.pass(x, nil)
		}
		if err != nil {
			x.refuse(err)
		}
	})
	return nil
}

// hiddenAmong includes the nodes that do not exist, since one may be made before the client's request arrives.
func (s *session) hiddenAmong(ctx context.Context, nodes []nodeid.ID) (map[nodeid.ID]bool, error) {
	d := &s.diagnostics
	d.lookup.Lock()
	defer d.lookup.Unlock()
	ctx, cancel := context.WithTimeout(ctx, maxBusy)
	defer cancel()
	nodes = slices.DeleteFunc(nodes, d.isPublic)
	missing, err := askInBatches(ctx, s.up, nodes, wire.ExistenceRequest, (*wire.Response).Missing)
	if err != nil {
		return nil, err
	}
	hidden := map[nodeid.ID]bool{}
	for i, node := range nodes {
		hidden[node] = missing[i]
	}
	nodes = slices.DeleteFunc(nodes, func(node nodeid.ID) bool { return hidden[node] })
	parents, err := s.ancestry(ctx, nodes)
	if err != nil {
		return nil, err
	}
	for range diagnosticsDepth {
		for node, above := range parents {
			hidden[node] = slices.ContainsFunc(above, func(parent nodeid.ID) bool { return hidden[parent] || wire.IsPrivate(parent) })
		}
	}
	for _, node := range nodes {
		if !hidden[node] {
			d.notePublic(node)
		}
	}
	return hidden, nil
}

// ancestry finds the parents of nodes, and theirs, as far up as diagnostics can reach.
func (s *session) ancestry(ctx context.Context, nodes []nodeid.ID) (map[nodeid.ID][]nodeid.ID, error) {
	parents := map[nodeid.ID][]nodeid.ID{}
	for range diagnosticsDepth {
		results, err := askInBatches(ctx, s.up, nodes, wire.ParentsRequest, (*wire.Response).BrowseResults)
		if err != nil {
			return nil, err
		}
		above := map[nodeid.ID]bool{}
		for i, result := range results {
			for _, parent := range result.References {
				parents[nodes[i]], above[parent.Node] = append(parents[nodes[i]], parent.Node), true
			}
		}
		nodes = slices.DeleteFunc(slices.Collect(maps.Keys(above)), func(node nodeid.ID) bool {
			return parents[node] != nil || wire.IsStandard(node) || !s.up.mayHaveDiagnostics(node.Namespace) || s.diagnostics.isPublic(node)
		})
	}
	return parents, nil
}

// askInBatches returns a result for each node. They are all zero if the device does not have the service.
func askInBatches[T any](ctx context.Context, u *upstream, nodes []nodeid.ID, request func([]nodeid.ID) []byte, read func(*wire.Response, int) ([]T, error)) ([]T, error) {
	var all []T
	for size := lookupBatch; len(all) < len(nodes); {
		batch := nodes[len(all):min(len(all)+size, len(nodes))]
		var results []T
		response, err := u.ask(ctx, request(batch))
		if err == nil {
			results, err = read(response, len(batch))
		}
		switch status := wire.StatusOf(err, ua.StatusOK); {
		case err == nil:
			all = append(all, results...)
		case len(batch) > 1 && tooLarge(err):
			size = len(batch) / 2
		case status == ua.StatusBadServiceUnsupported, status == ua.StatusBadNotImplemented, status == ua.StatusBadNotSupported, status == ua.StatusBadUserAccessDenied:
			return make([]T, len(nodes)), nil
		default:
			return nil, err
		}
	}
	return all, nil
}
