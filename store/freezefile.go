package store

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"reeflexd/internal/disk"
)

const (
	// FreezeName is the freeze file's name in the state folder.
	FreezeName = "reeflexd.freeze"
	// unsavedName is an empty file that has the next start freeze. It is the last resort where a full disk
	// refuses even to overwrite, as one that copies on write does.
	unsavedName = "reeflexd.unsaved"
)

// The freeze file is a second place for the halts, and a witness to how far the store had come. Its size is
// fixed, so a full disk still takes it. It is made of frames, as the log is.
//
//	block 0   the progress. It follows each commit with no sync, so after a power cut it may be behind, but never ahead
//	2 slots   the halts, written in turn, and synced before the commit that changes them
const (
	slotSize   = 15 * blockSize
	freezeSize = blockSize + 2*slotSize
)

// progress is what the store had, and what it lacked, after a commit or a failure.
type progress struct {
	// seq is the head, and needed the head after the last commit that had a charge or set a value.
	seq, needed uint64
	// unsaved counts the records after seq that the disk had not taken. short is set if charges were with them.
	unsaved uint64
	short   bool
}

func appendFlag(b []byte, set bool) []byte {
	if set {
		return append(b, 1)
	}
	return append(b, 0)
}

func (p progress) appendTo(b []byte) []byte {
	for _, n := range [...]uint64{p.seq, p.needed, p.unsaved} {
		b = binary.AppendUvarint(b, n)
	}
	return appendFlag(b, p.short)
}

// A freezeCopy is what is intact of a freeze file.
type freezeCopy struct {
	progress
	halts
	// found is unset if nothing is. incomplete is set for halts that did not fit.
	found, incomplete bool
	// spare is the slot that does not have the newest halts.
	spare int
}

// readFreezeFile takes a file that is missing or unreadable for an empty one: the store has all that it had, but for a second fault.
func readFreezeFile(dir string) freezeCopy {
	content := make([]byte, freezeSize)
	if file, err := os.Open(filepath.Join(dir, FreezeName)); err == nil {
		defer file.Close()
		_, _ = io.ReadFull(file, content) // Each frame has its checksum.
	}
	return decodeFreezeFile(content)
}

func decodeFreezeFile(content []byte) (c freezeCopy) {
	for slot := range 2 {
		m, body, intact := frameAt(content, blockSize+slot*slotSize)
		if !intact || c.found && m.generation <= c.serial {
			continue
		}
		d, err := decodeDelta(body)
		c = freezeCopy{halts: halts{serial: m.generation}.after(d.changes), found: true, incomplete: err != nil, spare: 1 - slot}
	}
	if _, body, intact := frameAt(content, 0); intact {
		in := fields{rest: body}
		if p := (progress{in.count(), in.count(), in.count(), in.count() != 0}); !in.failed {
			c.progress, c.found = p, true
		}
	}
	return c
}

// A freezeWriter keeps the freeze file.
type freezeWriter struct {
	dir  string
	sync func(*os.File) error
	file *os.File
	// halts are the last that it was given. They are on disk unless there is a failure.
	halts   halts
	failure error
	tried   time.Time
	spare   int
	// noted is the last progress that was synced, and marked is set while the empty file is there.
	noted  *progress
	marked bool
	frame  []byte
}

// open makes the file whole, with a progress. It leaves what is there.
func (f *freezeWriter) open(p progress) error {
	file, err := os.OpenFile(filepath.Join(f.dir, FreezeName), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	end, err := file.Seek(0, io.SeekEnd)
	for at := end; at < freezeSize && err == nil; at += blockSize {
		_, err = file.WriteAt(make([]byte, min(blockSize, freezeSize-at)), at)
	}
	if err == nil && end < freezeSize {
		err = errors.Join(file.Sync(), disk.Sync(f.dir))
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	f.file = file
	return f.note(p)
}

// save makes halts durable, if they are new, and returns them with their serial number.
// If that fails, it tries again when they change, or after a while.
func (f *freezeWriter) save(next halts, p progress) halts {
	if !next.same(f.halts) {
		next.serial = f.halts.serial + 1
	} else if next = f.halts; f.file != nil && f.failure == nil || time.Since(f.tried) < retryDelay {
		return next
	}
	if f.halts, f.failure, f.tried = next, nil, time.Now(); f.file == nil {
		f.failure = f.open(p)
	}
	if f.failure == nil {
		f.failure = f.writeSlot(next)
	}
	return next
}

func (f *freezeWriter) writeSlot(h halts) error {
	frame := delta{changes: h.beyond(halts{})}.appendTo(make([]byte, frameHeader))
	if len(frame) > slotSize {
		frame = frame[:frameHeader]
	}
	at := blockSize + f.spare*slotSize
	if _, err := f.file.WriteAt(sealFrame(frame, mark{generation: h.serial}, at), int64(at)); err != nil {
		return err
	}
	if err := f.sync(f.file); err != nil {
		return err
	}
	f.spare = 1 - f.spare
	return nil
}

// note writes the progress. It is synced only as the disk begins or ceases to fail, so that a commit costs one sync.
func (f *freezeWriter) note(p progress) error {
	if f.file == nil {
		return f.failure
	}
	f.frame = sealFrame(p.appendTo(append(f.frame[:0], make([]byte, frameHeader)...)), mark{}, 0)
	if _, err := f.file.WriteAt(f.frame, 0); err != nil {
		return err
	}
	if f.noted != nil && (f.noted.unsaved > 0) == (p.unsaved > 0) && f.noted.short == p.short {
		return nil
	}
	if err := f.sync(f.file); err != nil {
		return err
	}
	f.noted = new(p)
	return nil
}

// markUnsaved makes or removes the empty file.
func (f *freezeWriter) markUnsaved(unsaved bool) {
	if unsaved == f.marked {
		return
	}
	var err error
	if path := filepath.Join(f.dir, unsavedName); unsaved {
		err = os.WriteFile(path, nil, 0o600)
	} else if err = os.Remove(path); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err == nil {
		f.marked = unsaved
		_ = disk.Sync(f.dir) // Nothing else is left to try.
	}
}

func (f *freezeWriter) close() error {
	if f.file == nil {
		return nil
	}
	return f.file.Close()
}
