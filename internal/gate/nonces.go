package gate

import (
	"fmt"
	"hash/maphash"
	"sync"

	"reeflexd/decide"
)

// nonces has a mutex of its own, so that sweeping millions keeps no device waiting.
// It holds hashes under a secret seed, whose size does not depend on the client.
type nonces struct {
	mu       sync.Mutex
	byClient map[string]*roll[uint64]
}

var errReplay = fmt.Errorf("%w: meta.nonce has been used before, so this is a replay", decide.ErrInvalidEnvelope)

func (p *petition) checkNonce() error {
	if p.Nonce == "" {
		return nil
	}
	n, key, now := &p.gate.nonces, maphash.String(seed, p.Nonce), p.gate.clock()
	n.mu.Lock()
	defer n.mu.Unlock()
	seen := rollOf(&n.byClient, p.client.Name)
	if seen.has(key, now) {
		return errReplay
	}
	if p.crowded = !seen.hasRoom(key, p.config.HTTP.MaxNonces, now); !p.crowded {
		seen.keep(key, now.Uptime.Duration()+p.client.Budgets.Window)
	}
	return nil
}
