package ot

import (
	"context"
	"time"
)

// Pause reports whether a time has passed before ctx ended.
func Pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}
