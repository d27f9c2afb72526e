package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// minHeap is how far the heap may grow between collections, however little of it is live.
const minHeap = 56 << 20

// spaceOutCollections saves a quarter of a plan's CPU, since the framework makes much garbage
// around a small heap. Unlike a higher GOGC, it does not let a large heap grow any further.
func spaceOutCollections() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(max(100, int(100*minHeap/max(live[0].Value.Uint64(), 4<<20))-100))
	// This runs again after the next collection.
	runtime.AddCleanup(new([64]byte), func(struct{}) { spaceOutCollections() }, struct{}{})
}
