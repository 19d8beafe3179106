package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"reeflexd/internal/review"
	"reeflexd/internal/tomlfile"
	"reeflexd/mapping"
)

// A packFolder is what was read of one folder of packs_dir. Its pack is nil if it did not load.
type packFolder struct {
	pack       *mapping.Pack
	signatures []review.File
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
	if l.packs[name] == nil {
		l.packs[name] = l.readPackFolder(field, name)
	}
	folder := l.packs[name]
	if folder == nil || folder.pack == nil {
		return nil
	}
	l.uses = append(l.uses, use{d, field, folder.signatures})
	return folder.pack
}

func (l *loader) readPackFolder(field tomlfile.Field, name string) *packFolder {
	dir := l.standIns[name]
	if dir == "" {
		dir = filepath.Join(l.PacksDir, name)
	}
	before, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		field.Problemf(field.Suggest(name, slices.Values(l.packNames()), "put it there with `reeflexd pack install`, or change packs_dir"),
			"there is no pack %q in %s", name, l.PacksDir)
		return nil
	}
	load := mapping.Load
	if l.report.Frugal {
		load = mapping.Reload
	}
	pack, err := load(dir)
	folder := &packFolder{pack, review.Read(os.DirFS(dir))}
	if after, _ := os.Stat(dir); before != nil && !os.SameFile(before, after) {
		field.Problemf("try again", "%s was replaced while it was being read", dir)
		return &packFolder{}
	}
	problems, _ := errors.AsType[tomlfile.Problems](err)
	if l.report.Add(problems...); pack != nil {
		l.checkCollisions(field, name, pack)
	}
	return folder
}

func (l *loader) checkCollisions(field tomlfile.Field, name string, pack *mapping.Pack) {
	for _, other := range l.packNames() {
		switch used := l.packs[other]; {
		case other == name:
		case strings.EqualFold(other, name):
			field.Problemf("remove or rename one of them", "the folders %s and %s of %s differ only in letter case", name, other, l.PacksDir)
		case used != nil && used.pack != nil && strings.EqualFold(used.pack.Name, pack.Name):
			field.Problemf("give each pack a name of its own in its pack.toml, so that the audit can tell them apart",
				"the folders %s and %s both hold a pack named %s", name, other, pack.Name)
		}
	}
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
