package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"iter"
	"strconv"
)

// Hash is the SHA-256 of the hash before a record, followed by the record's stored bytes.
type Hash [sha256.Size]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

func (h Hash) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

func (h *Hash) UnmarshalText(text []byte) error {
	b, err := hex.DecodeString(string(text))
	if err != nil || len(b) != len(h) {
		return fmt.Errorf("%q is not a SHA-256 in hex", text)
	}
	*h = Hash(b)
	return nil
}

// Link is a place in the audit chain. The zero Link is the anchor of a new store.
type Link struct {
	Seq  uint64 `json:"seq"`
	Hash Hash   `json:"hash"`
}

const linkSize = 8 + sha256.Size

func (l Link) encode() []byte { return append(number(l.Seq), l.Hash[:]...) }

func decodeLink(b []byte) Link { return Link{binary.BigEndian.Uint64(b), Hash(b[8:linkSize])} }

func (l Link) next(body []byte) Link {
	sum := sha256.New()
	sum.Write(l.Hash[:])
	sum.Write(body)
	l.Seq++
	sum.Sum(l.Hash[:0])
	return l
}

// extend numbers a record, and chains it to the link.
func (l Link) extend(record []byte) linked {
	stored := make([]byte, sha256.Size, sha256.Size+len(record)+len(`"seq":18446744073709551615,`))
	stored = strconv.AppendUint(append(stored, `{"seq":`...), l.Seq+1, 10)
	stored = append(append(stored, ','), record[1:]...)
	l = l.next(stored[sha256.Size:])
	copy(stored, l.Hash[:])
	return linked{l.Seq, stored}
}

// Record is one stored record of the audit.
type Record struct {
	Link
	// Body is a JSON object with all but the hash.
	Body []byte
}

const leastStored = sha256.Size + len("{}")

// decodeRecord shares the stored bytes.
func decodeRecord(key, stored []byte) (Record, error) {
	if len(key) != 8 || len(stored) < leastStored {
		return Record{}, fmt.Errorf("the record under key %x is cut short", key)
	}
	return linked{binary.BigEndian.Uint64(key), stored}.record(), nil
}

func (l linked) record() Record { return Record{l.link(), l.stored[sha256.Size:]} }

// owned gives each record a body of its own. One that is lent lasts only until the next is yielded,
// so that archiving, which reads every record twice, leaves no garbage.
func owned(lent iter.Seq2[Record, error]) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for record, err := range lent {
			if record.Body = bytes.Clone(record.Body); !yield(record, err) {
				return
			}
		}
	}
}

// size is that of the stored form.
func (r Record) size() uint64 { return uint64(sha256.Size + len(r.Body)) }

const hashMember = `,"hash":"`

// parseLine undoes AppendLine, for a line without its end. It does so in place.
func parseLine(line []byte) (r Record, ok bool) {
	cut := len(line) - len(hashMember) - 2*sha256.Size - len(`"}`)
	if cut < 0 {
		return r, false
	}
	rest, hasSeq := bytes.CutPrefix(line[:cut], []byte(`{"seq":`))
	digits, _, _ := bytes.Cut(rest, []byte(","))
	seq, seqErr := strconv.ParseUint(string(digits), 10, 64)
	_, hashErr := hex.Decode(r.Hash[:], line[cut+len(hashMember):len(line)-len(`"}`)])
	var end [128]byte
	ok = hasSeq && seqErr == nil && hashErr == nil && bytes.Equal(line[cut:], r.appendHash(end[:0]))
	line[cut] = '}'
	r.Seq, r.Body = seq, line[:cut+1]
	return r, ok
}

func (r Record) appendHash(b []byte) []byte {
	return append(hex.AppendEncode(append(b, hashMember...), r.Hash[:]), `"}`...)
}

// AppendLine appends the record as a line of JSON, with the hash as its last member.
func (r Record) AppendLine(b []byte) []byte {
	return append(r.appendHash(append(b, r.Body[:len(r.Body)-1]...)), '\n')
}

// follows checks that the record comes right after a link.
func (r Record) follows(previous Link) error {
	switch {
	case r.Seq != previous.Seq+1:
		return fmt.Errorf("record %d is missing: %d follows %d", previous.Seq+1, r.Seq, previous.Seq)
	case previous.next(r.Body) != r.Link:
		return fmt.Errorf("record %d does not match its hash", r.Seq)
	}
	return nil
}
