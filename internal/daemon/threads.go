package daemon

import (
	"os"
	"runtime"
)

// leastThreads leaves one to watch the sockets while others work. When all are busy, Go looks there only
// every 10 ms, and a stop waits that long twice. BenchmarkStopInAStorm shows it.
const leastThreads = 4

func fitThreads() {
	if os.Getenv("GOMAXPROCS") == "" && runtime.NumCPU() < leastThreads {
		runtime.GOMAXPROCS(leastThreads)
	}
}
