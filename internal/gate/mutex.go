package gate

import "sync"

// A mutex has a way past its queue, so that a stop waits for the request that holds it, and not for hundreds that want it.
// While both ways are in use they take turns, so a flood of stops shuts nobody out.
type mutex struct {
	// queue lets one of the others at a time read-lock turn. A writer that waits for turn keeps the next reader out.
	queue sync.Mutex
	turn  sync.RWMutex
	// ahead is how its holder came.
	ahead bool
}

func (m *mutex) Lock() {
	m.queue.Lock()
	m.turn.RLock()
}

// LockAhead is Lock if ahead is false.
func (m *mutex) LockAhead(ahead bool) {
	if !ahead {
		m.Lock()
		return
	}
	m.turn.Lock()
	m.ahead = true
}

func (m *mutex) Unlock() {
	if m.ahead {
		m.ahead = false
		m.turn.Unlock()
		return
	}
	m.turn.RUnlock()
	m.queue.Unlock()
}
