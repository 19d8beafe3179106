package daemon

import (
	"os"
	"runtime"
	"runtime/debug"
)

// Go lets the heap double between collections. Most of a large one is packs,
// which make no garbage, so it needs little more room than a small one.
const (
	heapRoom    = 10 << 20
	leastGrowth = 30 // percent
	mostGrowth  = 100
)

// ballast lets a small heap have its room without a growth above 100 percent, which a flood would get too.
// It is made from fresh pages and never touched, so it takes no memory.
var ballast = make([]byte, 8<<20)

// fitHeap gives back what reading the packs took, and sizes the heap's growth to what is left, unless GOGC does.
func fitHeap() {
	debug.FreeOSMemory()
	if os.Getenv("GOGC") != "" {
		return
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	runtime.KeepAlive(ballast)
	debug.SetGCPercent(int(min(max(100*heapRoom/stats.HeapAlloc, leastGrowth), mostGrowth)))
}
