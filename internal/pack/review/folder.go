package review

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"reeflexd/internal/tomlfile"
	"reeflexd/mapping"
)

const (
	folder    = mapping.SignaturesFolder
	extension = ".sig"

	maxFiles    = 256
	maxFileSize = 4096
)

// File is one file under signatures/, and either its signature or what is wrong with it.
type File struct {
	Name string
	Signature
	Err error
}

// Valid returns the signatures, among some files, that are sound and for a digest.
func Valid(digest string, files []File) (valid []Signature) {
	for _, f := range files {
		if f.Err == nil && f.Digest == digest {
			valid = append(valid, f.Signature)
		}
	}
	return valid
}

// Read returns the signature files of a pack's folder.
func Read(pack fs.FS) (files []File) {
	entries, err := fs.ReadDir(pack, folder)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return []File{{Name: folder, Err: fmt.Errorf("it cannot be read: %w", tomlfile.Cause(err))}}
	case len(entries) > maxFiles:
		return []File{{Name: folder, Err: fmt.Errorf("it has more than %d files", maxFiles)}}
	}
	for _, entry := range entries {
		if name := entry.Name(); strings.EqualFold(path.Ext(name), extension) && name[0] != '.' {
			f := File{Name: path.Join(folder, name)}
			f.Signature, f.Err = readFile(pack, f.Name)
			files = append(files, f)
		}
	}
	return files
}

func readFile(pack fs.FS, name string) (Signature, error) {
	if info, err := fs.Stat(pack, name); err == nil && info.Size() > maxFileSize {
		return Signature{}, fmt.Errorf("it is larger than %d bytes", maxFileSize)
	}
	data, err := tomlfile.Read(pack, name)
	if err != nil {
		return Signature{}, fmt.Errorf("it cannot be read: %w", err)
	}
	return parse(data)
}

// Save puts a signature into a pack's folder, and returns its path. No link in the folder leads the write out of it.
func (s Signature) Save(dir string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if err := root.MkdirAll(folder, 0o755); err != nil {
		return "", err
	}
	if err := root.Remove(s.FileName()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return filepath.Join(dir, s.FileName()), root.WriteFile(s.FileName(), s.Encode(), 0o644)
}

// CheckPublishable finds a private key among a pack's files.
func CheckPublishable(pack *mapping.Pack) error {
	for name, data := range pack.Files() {
		for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
			if strings.HasSuffix(block.Type, "PRIVATE KEY") {
				return fmt.Errorf("the pack's file %s holds a private key; move it out, since a pack is shared with every file in it", name)
			}
		}
	}
	return nil
}

// Strays lists the files of a pack that look left behind by an editor or a file manager, and that git often ignores.
func Strays(pack *mapping.Pack) (names []string) {
	for name := range pack.Files() {
		if strayPattern.MatchString(name) {
			names = append(names, name)
		}
	}
	return names
}

var strayPattern = regexp.MustCompile(`(?i)(^|/)(\.|~\$|thumbs\.db$|desktop\.ini$)|(~|\.bak|\.orig)$`)
