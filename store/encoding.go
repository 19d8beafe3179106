package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"time"

	bolt "go.etcd.io/bbolt"

	"reeflexd/budgets"
)

const tablePrefix = "table/"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func number(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

// checksum is one value's part of the head's checksum. bbolt notices no altered or missing value by itself.
func checksum(bucket, key, value []byte) uint64 {
	if value == nil {
		return 0
	}
	sum := crc32.Checksum(bucket, castagnoli)
	return uint64(crc32.Update(crc32.Update(sum, castagnoli, key), castagnoli, value))
}

// A head is the state of the whole store after a commit.
type head struct {
	Link
	uptime time.Duration
	// serial tells batches of charges apart.
	serial   uint64
	checksum uint64
	// bytes counts those of all the records that were ever put in.
	bytes uint64
}

func (h head) encode() []byte {
	b := h.Link.encode()
	for _, n := range [...]uint64{uint64(h.uptime), h.serial, h.checksum, h.bytes} {
		b = binary.BigEndian.AppendUint64(b, n)
	}
	return seal(b)
}

func seal(b []byte) []byte { return binary.BigEndian.AppendUint32(b, crc32.Checksum(b, castagnoli)) }

func readHead(meta *bolt.Bucket) (h head, err error) {
	b := meta.Get(headKey)
	if len(b) == linkSize+4*8+4 {
		h.Link = decodeLink(b)
		h.uptime = time.Duration(binary.BigEndian.Uint64(b[linkSize:]))
		h.serial = binary.BigEndian.Uint64(b[linkSize+8:])
		h.checksum = binary.BigEndian.Uint64(b[linkSize+16:])
		h.bytes = binary.BigEndian.Uint64(b[linkSize+24:])
	}
	if !bytes.Equal(b, h.encode()) {
		return head{}, errors.New("its head has been altered")
	}
	return h, nil
}

// noField stands for a field that is absent. Any other starts with its length plus one.
const noField = 0

func appendField[T ~string | []byte](b []byte, field T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(field))+1), field...)
}

// fields reads one value after another. Once it has failed, its results mean nothing.
type fields struct {
	rest   []byte
	failed bool
}

func (f *fields) take(n uint64) (b []byte) {
	if f.failed = f.failed || n > uint64(len(f.rest)); !f.failed {
		b, f.rest = f.rest[:n], f.rest[n:]
	}
	return b
}

func (f *fields) count() uint64 {
	n, size := binary.Uvarint(f.rest)
	f.failed = f.failed || size <= 0
	f.take(uint64(size))
	return n
}

func (f *fields) field() []byte {
	if n := f.count(); n != noField {
		return f.take(n - 1)
	}
	return nil
}

func (f *fields) number() uint64 {
	if b := f.take(8); b != nil {
		return binary.BigEndian.Uint64(b)
	}
	return 0
}

// appendCharges writes, for each charge, its client, scope and dimension, each as
// a field that is absent if it repeats the charge before; then its amount and its end.
func appendCharges(b []byte, charges []budgets.Charge) []byte {
	var previous [3]string
	for i, c := range charges {
		names := [3]string{c.Client, c.Scope, string(c.Dimension)}
		for j, name := range names {
			if i > 0 && name == previous[j] {
				b = append(b, noField)
			} else {
				b = appendField(b, name)
			}
		}
		previous = names
		b = binary.BigEndian.AppendUint64(b, math.Float64bits(c.Amount))
		b = binary.BigEndian.AppendUint64(b, uint64(c.Until))
	}
	return b
}

func eachCharge(b []byte, yield func(budgets.Charge)) error {
	var names [3]string
	for in := (fields{rest: b}); len(in.rest) > 0; {
		for j := range names {
			if name := in.field(); name != nil {
				names[j] = string(name)
			}
		}
		c := budgets.Charge{
			Account: budgets.Account{Client: names[0], Scope: names[1], Dimension: budgets.Dimension(names[2])},
			Amount:  math.Float64frombits(in.number()),
			Until:   time.Duration(in.number()),
		}
		if in.failed {
			return errors.New("a batch of charges cannot be read")
		}
		yield(c)
	}
	return nil
}
