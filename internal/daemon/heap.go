package daemon

import (
	"os"
	"runtime/debug"
	"sync"
)

// heapGrowth is half of Go's own, in percent. Most of a large heap is packs and charges, which make little garbage.
const heapGrowth = 50

// ballast keeps a small heap from being collected every few hundred writes, which takes a tenth more
// processor time in BenchmarkModbusSixteen. It is never touched, so it takes no memory. Only a daemon has one.
var ballast = sync.OnceValue(func() []byte { return make([]byte, 16<<20) })

// fitHeap gives back what reading the packs took, which is half of the figure of BenchmarkMemory.
func fitHeap() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(heapGrowth)
	}
	ballast()
	debug.FreeOSMemory()
}
