package ot

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
)

// A value is short enough to show and to record up to this weight, where a
// byte counts 1 and an element elementWeight.
const (
	maxWeight     = 1024
	elementWeight = 4
)

// MaxShortText is the length, in bytes, of the longest text that is not abridged.
const MaxShortText = maxWeight

// Abridged returns a short value as it is, and for a long one a text that
// describes it and names its SHA-256, so that it still stands for that value
// alone. A method's arguments are abridged one by one.
func (v Value) Abridged() Value {
	if v.more == nil || v.weight(maxWeight) <= maxWeight {
		return v
	}
	items := v.Items()
	if v.typ == Mixed && len(items) <= maxWeight/elementWeight && !slices.ContainsFunc(items, func(item Value) bool { return item.typ == Mixed }) {
		short := make([]Value, len(items))
		for i, item := range items {
			short[i] = item.Abridged()
		}
		return Array(Mixed, short)
	}
	what := fmt.Sprintf("%d bytes", len(v.Text()))
	if v.IsArray() {
		what = fmt.Sprintf("%d %s", len(items), v.typ)
		if !slices.ContainsFunc(items, func(item Value) bool { return !item.IsNumber() }) {
			what += fmt.Sprintf(" from %s to %s", slices.MinFunc(items, Value.Compare), slices.MaxFunc(items, Value.Compare))
		}
	}
	return Text(fmt.Sprintf("%s, sha256 %x", what, v.digest()))
}

// weight stops counting once it is over limit.
func (v Value) weight(limit int) int {
	weight := len(v.Text())
	for _, item := range v.Items() {
		if weight > limit {
			break
		}
		weight += elementWeight + item.weight(limit-weight)
	}
	return weight
}

// digest of bytes is that of the bytes alone, so that it can be checked against a file.
func (v Value) digest() [sha256.Size]byte {
	if !v.IsArray() {
		return sha256.Sum256([]byte(v.Text()))
	}
	return sha256.Sum256(v.appendExact(make([]byte, 0, 9*len(v.Items())+9)))
}

func (v Value) appendExact(b []byte) []byte {
	const arrayFlag = 0x80
	if !v.IsArray() {
		b = binary.BigEndian.AppendUint64(append(b, byte(v.typ)), v.bits+uint64(len(v.Text())))
		return append(b, v.Text()...)
	}
	b = binary.BigEndian.AppendUint64(append(b, byte(v.typ)|arrayFlag), uint64(len(v.Items())))
	for _, item := range v.Items() {
		b = item.appendExact(b)
	}
	return b
}
