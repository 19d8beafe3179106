package gate

import (
	"encoding/hex"

	"reeflexd/internal/audit"
)

// A request can be megabytes, which no record needs and no flash could take for long.
const (
	// maxRequestKept is how much of a request its record keeps. Long values are abridged too.
	maxRequestKept = 64 << 10
	// bytesPerRecord is how much of a request counts as one more record of its client's allowance.
	bytesPerRecord = 1 << 10
)

func keepRequest(r *audit.Record, raw []byte) {
	if len(raw) > maxRequestKept {
		r.RequestSize, raw = len(raw), raw[:maxRequestKept]
	}
	r.Request = hex.EncodeToString(raw)
}

// bulkOf is how many records the decision on a message counts as, beyond the first.
func bulkOf(raw []byte) int { return min(len(raw)/bytesPerRecord, recordBurst/2) }
