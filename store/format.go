package store

import (
	"encoding/binary"
	"errors"
	"fmt"

	bolt "go.etcd.io/bbolt"

	"reeflexd/budgets"
)

// Format is the version of the layout that this package writes. It reads every earlier one.
const Format = 2

// Format 1 has no log. Its last records are in a bucket of their own, and its last charges in the meta bucket.
var (
	newestBucket = []byte("newest")
	recentKey    = []byte("recent")
)

func checkFormat(at moment) error {
	meta := at.Bucket(metaBucket)
	if meta == nil || len(meta.Get(formatKey)) != 8 {
		return errors.New("it has no format version")
	}
	switch format := binary.BigEndian.Uint64(meta.Get(formatKey)); {
	case format > Format:
		return fmt.Errorf("%w: its format is %d, and this one reads %d", ErrNewer, format, Format)
	case format < 1:
		return fmt.Errorf("it has the unknown format %d", format)
	}
	return nil
}

// recordBuckets have the records, from the oldest.
func recordBuckets(tx *bolt.Tx) []*bolt.Bucket {
	if newest := tx.Bucket(newestBucket); newest != nil {
		return []*bolt.Bucket{tx.Bucket(auditBucket), newest}
	}
	return []*bolt.Bucket{tx.Bucket(auditBucket)}
}

// migrate is part of the first transaction that changes a store of format 1, so reading one leaves it as it is.
func (w *writer) migrate() error {
	newest := w.tx.Bucket(newestBucket)
	if newest == nil {
		return nil
	}
	var recent delta
	err := eachCharge(w.meta.Get(recentKey), func(c budgets.Charge) { recent.charges = append(recent.charges, c) })
	return errors.Join(err,
		w.apply(recent), w.set(w.meta, metaBucket, recentKey, nil),
		newest.ForEach(w.audit.Put), w.tx.DeleteBucket(newestBucket),
		w.meta.Put(formatKey, number(Format)))
}
