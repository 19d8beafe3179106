package store

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/gzip"
)

const (
	// ArchiveFolder is the archives' folder in the state folder.
	ArchiveFolder = "archive"
	draftName     = "draft.tmp"
	// maxLine bounds the memory that a damaged archive can cost.
	maxLine = 256 << 20
	// gzipLevel shares the cores with decisions. Higher ones take several times as long, to save a tenth.
	gzipLevel = 2
)

// An archive is a file of exported lines, in gzip.
type archive struct {
	dir         string
	first, last uint64
	// lost marks a file that stands for records that a restore did not find. It has the link of the last.
	lost bool
}

// A label is an archive's gzip comment. The chain does not rely on it.
type label struct {
	// After is the link before the first record.
	After Link `json:"after"`
	// Uptime is the store's when the archive was made.
	Uptime int64 `json:"uptime_ns"`
}

var archiveName = regexp.MustCompile(`^audit-(\d{12,19})-(\d{12,19})\.(jsonl\.gz|lost)$`)

func (a archive) name() string {
	if a.lost {
		return fmt.Sprintf("audit-%012d-%012d.lost", a.first, a.last)
	}
	return fmt.Sprintf("audit-%012d-%012d.jsonl.gz", a.first, a.last)
}

func (a archive) folder() string { return filepath.Join(a.dir, ArchiveFolder) }
func (a archive) path() string   { return filepath.Join(a.folder(), a.name()) }

func parseArchive(dir, name string) (a archive, ok bool) {
	parts := archiveName.FindStringSubmatch(name)
	if parts == nil {
		return a, false
	}
	a.dir, a.lost = dir, parts[3] == "lost"
	a.first, _ = strconv.ParseUint(parts[1], 10, 64) // 19 digits fit.
	a.last, _ = strconv.ParseUint(parts[2], 10, 64)
	return a, 0 < a.first && a.first <= a.last && a.name() == name
}

// listArchives returns the archives of a state folder, oldest first.
func listArchives(dir string) (list []archive, err error) {
	entries, err := os.ReadDir(filepath.Join(dir, ArchiveFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if a, ok := parseArchive(dir, entry.Name()); ok {
			list = append(list, a)
		}
	}
	slices.SortStableFunc(list, func(a, b archive) int { return cmp.Compare(a.first, b.first) })
	return list, nil
}

func (a archive) unzip(use func(*gzip.Reader) error) error {
	file, err := os.Open(a.path())
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err == nil {
		err = use(text)
	}
	if err != nil {
		return fmt.Errorf("the archive %s: %w", a.path(), err)
	}
	return nil
}

func (a archive) label() (l label, err error) {
	if a.lost {
		return l, nil
	}
	err = a.unzip(func(text *gzip.Reader) error {
		if json.Unmarshal([]byte(text.Comment), &l) != nil {
			return errors.New("it has been compressed anew, and has lost the comment that gives its age")
		}
		return nil
	})
	return l, err
}

// lend yields its records, and ends at its first error.
func (a archive) lend() iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		if a.lost {
			return
		}
		if err := a.unzip(func(text *gzip.Reader) error { return a.scan(text, yield) }); err != nil {
			yield(Record{}, err)
		}
	}
}

func (a archive) scan(text io.Reader, yield func(Record, error) bool) error {
	lines, next := bufio.NewScanner(text), a.first
	lines.Buffer(make([]byte, 64<<10), maxLine)
	for ; lines.Scan(); next++ {
		record, ok := parseLine(lines.Bytes())
		if !ok || record.Seq != next || next > a.last {
			return cmp.Or(lines.Err(), fmt.Errorf("line %d is not record %d of those that its name gives", next-a.first+1, next))
		}
		if !yield(record, nil) {
			return nil
		}
	}
	if lines.Err() == nil && next <= a.last {
		return fmt.Errorf("it ends before record %d", next)
	}
	return lines.Err()
}

// follow checks that the archive goes on from a link, and returns its last. It lends each record.
func (a archive) follow(link Link, each func(Record)) (Link, error) {
	switch {
	case a.first > link.Seq+1:
		return link, errMissing(link.Seq+1, a.first-1)
	case a.first <= link.Seq:
		return link, fmt.Errorf("the archive %s has records that another has too", a.path())
	case a.lost:
		return a.lostLink()
	}
	for record, err := range a.lend() {
		if err != nil {
			return link, err
		}
		if err := record.follows(link); err != nil {
			return link, fmt.Errorf("the archive %s: %w", a.path(), err)
		}
		link = record.Link
		each(record)
	}
	return link, nil
}

func (a archive) lostLink() (Link, error) {
	link := Link{Seq: a.last}
	text, err := os.ReadFile(a.path())
	if err == nil {
		err = link.Hash.UnmarshalText(text)
	}
	return link, err
}

func errMissing(first, last uint64) error {
	return fmt.Errorf("the archive of records %d to %d is missing, and no deletion of it is recorded", first, last)
}

// writeDraft compresses records into the draft in a state folder, and syncs it.
func writeDraft(dir string, after Link, uptime time.Duration, records iter.Seq2[Record, error]) (a archive, err error) {
	a = archive{dir: dir, first: after.Seq + 1, last: after.Seq}
	comment, err := json.Marshal(label{after, int64(uptime)})
	if err != nil {
		return a, err
	}
	err = writeFile(draftPath(dir), func(file io.Writer) error {
		text, err := gzip.NewWriterLevel(file, gzipLevel)
		if err != nil {
			return err
		}
		text.Comment = string(comment)
		var line []byte
		for record, err := range records {
			if err != nil {
				return err
			}
			line, a.last = record.AppendLine(line[:0]), record.Seq
			if _, err := text.Write(line); err != nil {
				return err
			}
		}
		return text.Close()
	})
	return a, err
}

func draftPath(dir string) string { return filepath.Join(dir, ArchiveFolder, draftName) }
