package store

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestKeepSizeCountsTheIndexOfTheArchivesThatAreLeft(t *testing.T) {
	dir, list, _ := shelved(t)
	s, _ := open(t, dir, nil)
	defer s.Close()
	const indexSize = 3 << 20
	left := func() int {
		for range list {
			_, err := s.deleteOne(Policy{KeepSize: indexSize - indexSize/6})
			must(t, err)
		}
		now, err := listArchives(dir)
		must(t, err)
		return len(now)
	}
	if n := left(); n != 3 {
		t.Fatalf("with no index, %d archives are left", n)
	}
	// The file stays as it is, like one that the index has not swept yet.
	must(t, os.Mkdir(filepath.Join(dir, IndexFolder), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, IndexFolder, fmt.Sprintf("%012d-%012d.keys", 1, list[2].last)), make([]byte, indexSize), 0o600))
	if n := left(); n != 2 {
		t.Errorf("with an index, %d archives are left", n)
	}
}
