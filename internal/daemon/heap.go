package daemon

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go lets the heap double between collections. Most of a large one is packs,
// charges and recent decisions, which make little garbage, so it needs little more room than a small one.
const (
	heapRoom    = 10 << 20
	leastGrowth = 30 // percent
	mostGrowth  = 100
)

// ballast lets a small heap have its room without a growth above 100 percent, which a flood would get too.
// It is made from fresh pages and never touched, so it takes no memory.
var ballast = make([]byte, 8<<20)

// fitHeap gives back what reading the packs took.
func fitHeap() {
	debug.FreeOSMemory()
	fitGrowth()
}

// fitGrowth sizes the heap's growth to what the last collection left, unless GOGC does.
func fitGrowth() {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/gogc:percent"}}
	metrics.Read(samples)
	live, growth := max(samples[0].Value.Uint64(), 1), samples[1].Value.Uint64()
	runtime.KeepAlive(ballast)
	if want := min(max(100*heapRoom/live, leastGrowth), mostGrowth); want != growth && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(int(want))
	}
}
