package store

import (
	"bytes"
	"errors"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"reeflexd/budgets"
)

const (
	// chargesPerBatch bounds what one charge with a long window can keep from being deleted.
	chargesPerBatch = 256
	// prunePerBatch bounds the work of deleting ended charges, and outpaces their arrival.
	prunePerBatch = 8
	usualCharge   = 48 // bytes
)

// A writer is one transaction of bbolt.
type writer struct {
	tx          *bolt.Tx
	meta, audit *bolt.Bucket
	head        head
}

// update changes the store, and its head to match.
func update(db *bolt.DB, change func(*writer) error) error {
	return unlessDamaged(func() error {
		return db.Update(func(tx *bolt.Tx) (err error) {
			w := writer{tx: tx, meta: tx.Bucket(metaBucket), audit: tx.Bucket(auditBucket)}
			w.audit.FillPercent = 1
			if w.head, err = readHead(w.meta); err != nil {
				return err
			}
			if err := w.migrate(); err != nil {
				return err
			}
			err = change(&w)
			return errors.Join(err, w.meta.Put(headKey, w.head.encode()))
		})
	})
}

func onExtents(change func(*writer, *extents) error) func(*writer) error {
	return func(w *writer) error {
		at, err := readExtents(w.meta)
		if err != nil {
			return err
		}
		err = change(w, &at)
		return errors.Join(err, w.meta.Put(extentsKey, at.encode()))
	}
}

func (w *writer) apply(d delta) (err error) {
	w.head.uptime = max(w.head.uptime, d.uptime)
	for _, record := range d.records {
		err = errors.Join(err, w.put(record))
	}
	// Only the last change of a key is made: most keys come and go within a generation.
	made := make(map[place]bool, len(d.changes))
	for _, c := range slices.Backward(d.changes) {
		if at := c.place(); !made[at] {
			made[at], err = true, errors.Join(err, w.change(c))
		}
	}
	for charges := range slices.Chunk(d.charges, chargesPerBatch) {
		err = errors.Join(err, w.charge(charges))
	}
	return err
}

func (w *writer) put(record linked) error {
	w.head.Link, w.head.bytes = record.link(), w.head.bytes+uint64(len(record.stored))
	return w.audit.Put(number(record.seq), record.stored)
}

func (w *writer) change(c Change) error {
	name := append([]byte(tablePrefix), c.Table...)
	table := w.tx.Bucket(name)
	if table == nil {
		var err error
		if table, err = w.tx.CreateBucket(name); err != nil {
			return err
		}
	}
	return w.set(table, name, []byte(c.Key), c.Value)
}

// set keeps the head's checksum true to every value outside the audit.
func (w *writer) set(bucket *bolt.Bucket, name, key, value []byte) error {
	was := bucket.Get(key)
	w.head.checksum += checksum(name, key, value) - checksum(name, key, was)
	switch {
	case value != nil:
		return bucket.Put(key, value)
	case was != nil:
		return bucket.Delete(key)
	}
	return nil
}

func (w *writer) charge(charges []budgets.Charge) error {
	var last time.Duration
	for _, c := range charges {
		last = max(last, c.Until)
	}
	bucket := w.tx.Bucket(chargesBucket)
	bucket.FillPercent = 1
	w.head.serial++
	key := append(number(uint64(last)), number(w.head.serial)...)
	return errors.Join(w.prune(bucket), w.set(bucket, chargesBucket, key, appendCharges(make([]byte, 0, usualCharge*len(charges)), charges)))
}

func (w *writer) prune(bucket *bolt.Bucket) (err error) {
	var ended [][]byte
	now, cursor := number(uint64(w.head.uptime)), bucket.Cursor()
	for key, _ := cursor.First(); key != nil && bytes.Compare(key, now) < 0 && len(ended) < prunePerBatch; key, _ = cursor.Next() {
		ended = append(ended, key)
	}
	for _, key := range ended {
		err = errors.Join(err, w.set(bucket, chargesBucket, key, nil))
	}
	return err
}
