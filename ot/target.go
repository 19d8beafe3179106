package ot

import (
	"context"
	"slices"
)

// Source is what can be known of a device without changing it.
type Source interface {
	Reader

	// Fits returns why some writes cannot go as one request, or nil. They are sorted and distinct.
	Fits(writes []Write) error
}

// Target is a device, for a door whose clients bring no message of their own.
type Target interface {
	Source

	// Link returns the way for writes that fit. Its message is made by Send,
	// so their values may be filled in until then.
	Link(writes []Write) Link
}

// Repairs says what the gateway put right by itself during one call. It is for one goroutine.
type Repairs []string

type repairsKey struct{}

// NoteRepairs returns a context whose repairs are added to a list.
func NoteRepairs(ctx context.Context, into *Repairs) context.Context {
	return context.WithValue(ctx, repairsKey{}, into)
}

// Repaired tells whoever made ctx about a repair, once.
func Repaired(ctx context.Context, what string) {
	if list, ok := ctx.Value(repairsKey{}).(*Repairs); ok && !slices.Contains(*list, what) {
		*list = append(*list, what)
	}
}

type ruleKey struct{}

// ForRule returns the context of a read that a write to another device waits for.
func ForRule(ctx context.Context) context.Context { return context.WithValue(ctx, ruleKey{}, true) }

// IsForRule reports whether ForRule made a context.
func IsForRule(ctx context.Context) bool { return ctx.Value(ruleKey{}) != nil }

// Reconnected is the repair of a connection that was down when it was needed.
const Reconnected = "reconnected to the device"
