package packdir

import (
	"path/filepath"

	"reeflexd/mapping"
)

// SitePacks returns those of a folder that load.
func SitePacks(packsDir string) (packs []*mapping.Pack) {
	names, _ := folders(packsDir)
	for _, name := range names {
		if dir := filepath.Join(packsDir, name); isPack(dir) {
			if pack := mapping.LoadSitePack(dir); pack != nil {
				packs = append(packs, pack)
			}
		}
	}
	return packs
}
