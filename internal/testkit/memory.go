package testkit

import "runtime"

// Allocated returns how many bytes the process allocates while fn runs.
func Allocated(fn func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fn()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// LiveHeap returns the bytes of the heap that are still in use.
func LiveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // empties each sync.Pool
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
