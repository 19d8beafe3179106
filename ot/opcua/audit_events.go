package opcua

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/gopcua/opcua/id"

	"reeflexd/ot/opcua/nodeid"
	"reeflexd/ot/opcua/wire"
)

// maxAuditTypes ends the walk through a device whose types never end.
const maxAuditTypes = 10_000

// auditTypes has a device's own types of audit event. All its sessions share them, since a subscription can be transferred.
type auditTypes struct {
	own atomic.Pointer[map[nodeid.ID]bool]
}

func (a *auditTypes) has(eventType nodeid.ID) bool {
	own := a.own.Load()
	return wire.IsStandardAuditEvent(eventType) || own != nil && (*own)[eventType]
}

// lookUpAuditTypes asks the device once in a session, since its namespaces may have moved since the last.
func (s *session) lookUpAuditTypes(ctx context.Context) error {
	d := &s.diagnostics
	d.lookup.Lock()
	defer d.lookup.Unlock()
	if d.knowsAuditTypes.Load() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, maxBusy)
	defer cancel()
	found := map[nodeid.ID]bool{}
	for level := []nodeid.ID{{Identifier: nodeid.Identifier{Number: id.AuditEventType}}}; len(level) > 0 && len(found) < maxAuditTypes; {
		results, err := askInBatches(ctx, s.up, level, wire.SubtypesRequest, (*wire.Response).BrowseResults)
		if err != nil {
			return err
		}
		level = nil
		for _, result := range results {
			for _, subtype := range slices.DeleteFunc(result.References, func(r wire.Reference) bool { return found[r.Node] }) {
				found[subtype.Node], level = true, append(level, subtype.Node)
			}
		}
	}
	s.up.auditTypes.own.Store(&found)
	d.knowsAuditTypes.Store(true)
	return nil
}
