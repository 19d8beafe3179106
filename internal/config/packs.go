package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"reeflexd/internal/pack/review"
	"reeflexd/internal/tomlfile"
	"reeflexd/mapping"
)

// A packFolder is what was read of one folder of packs_dir. Its pack is nil if it did not load.
type packFolder struct {
	pack       *mapping.Pack
	signatures []review.File
	problems   tomlfile.Problems
}

// A use is a device's pack, as far as its reviews need it.
type use struct {
	device     *Device
	field      tomlfile.Field
	signatures []review.File
}

// loadPack reads each pack once, however many devices use it.
func (l *loader) loadPack(d *Device, field tomlfile.Field) *mapping.Pack {
	name, ok := field.Name()
	if !ok || l.PacksDir == "" {
		return nil
	}
	folder, known := l.packFolder(field, name)
	// A folder's problems are listed once, and at a start they count against each of its devices.
	if !known || l.start != nil {
		l.unfit(d, folder.problems...)
	}
	if folder.pack == nil {
		return nil
	}
	if folder.pack.ForSite() {
		l.unfitf(d, field, "list it in site_packs, and give the device a pack with points", "%s is a site pack", name)
		return nil
	}
	l.uses = append(l.uses, use{d, field, folder.signatures})
	return folder.pack
}

func (l *loader) packDir(name string) string {
	return cmp.Or(l.standIns[name], filepath.Join(l.PacksDir, name))
}

// packFolder also reports whether the folder was read before. One that is missing is a problem of each field that names it.
func (l *loader) packFolder(field tomlfile.Field, name string) (_ *packFolder, known bool) {
	if folder := l.packs[name]; folder != nil {
		return folder, true
	}
	held, err := os.OpenFile(l.packDir(name), os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		hint := field.Suggest(name, slices.Values(l.packNames()), "put it there with `reeflexd pack install`, or change packs_dir")
		return &packFolder{problems: tomlfile.Problems{field.Problem(hint, fmt.Sprintf("there is no pack %q in %s", name, l.PacksDir))}}, false
	}
	// While the folder is open, no later one can get its inode and pass for it.
	defer held.Close()
	found, _ := held.Stat() // A folder that does not open does not load either, and that says why.
	l.packs[name] = l.readPackFolder(field, name, found)
	return l.packs[name], false
}

func (l *loader) readPackFolder(field tomlfile.Field, name string, before fs.FileInfo) *packFolder {
	dir := l.packDir(name)
	load := mapping.Load
	if l.report.Frugal {
		load = mapping.Reload
	}
	pack, err := load(dir)
	folder := &packFolder{pack: pack, signatures: review.Read(os.DirFS(dir))}
	if after, _ := os.Stat(dir); before != nil && !os.SameFile(before, after) {
		return &packFolder{problems: tomlfile.Problems{field.Problem("try again", dir+" was replaced while it was being read")}}
	}
	if folder.problems, _ = errors.AsType[tomlfile.Problems](err); pack != nil {
		folder.problems = append(folder.problems, l.collisions(field, name, pack)...)
	}
	return folder
}

func (l *loader) collisions(field tomlfile.Field, name string, pack *mapping.Pack) (problems tomlfile.Problems) {
	for _, other := range l.packNames() {
		switch used := l.packs[other]; {
		case other == name:
		case strings.EqualFold(other, name):
			problems = append(problems, field.Problem("remove or rename one of them",
				fmt.Sprintf("the folders %s and %s of %s differ only in letter case", name, other, l.PacksDir)))
		case used != nil && used.pack != nil && strings.EqualFold(used.pack.Name, pack.Name):
			problems = append(problems, field.Problem("give each pack a name of its own in its pack.toml, so that the audit can tell them apart",
				fmt.Sprintf("the folders %s and %s both hold a pack named %s", name, other, pack.Name)))
		}
	}
	return problems
}

func (l *loader) packNames() (names []string) {
	entries, _ := os.ReadDir(l.PacksDir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// LoadWith is Load as it would be if a pack's folder in packs_dir were the one at dir.
func LoadWith(path, pack, dir string) (*Config, error) {
	return loadFile(path, func(l *loader) { l.standIns = map[string]string{pack: dir} })
}
