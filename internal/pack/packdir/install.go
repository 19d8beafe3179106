package packdir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"reeflexd/internal/config"
	"reeflexd/internal/pack/review"
	"reeflexd/internal/tomlfile"
	"reeflexd/mapping"
)

// Order is a pack to install, as it was read and tested, and what its installer has agreed to.
type Order struct {
	Pack       *mapping.Pack
	Signatures []review.File
	// Rollback lets it take the place of a higher version, and Replace that
	// of the same version with other content, or of a pack that does not load.
	Rollback, Replace bool
	// Example lets a first install go unsigned, since an example has no other folder to be signed in.
	Example bool
}

// Installed is what became of an Order.
type Installed struct {
	Entry
	Dir string `json:"dir"`
	// Replaced is the version that was there before.
	Replaced string `json:"replaced,omitzero"`
	// Remaining is what still keeps the configuration from loading.
	Remaining tomlfile.Problems `json:"remaining,omitempty"`
}

// Install puts a pack into packs_dir, under its own name, whole or not at all. It puts nothing in force.
func Install(c *config.Catalogue, o Order) (done Installed, err error) {
	if err := os.MkdirAll(c.PacksDir, 0o755); err != nil {
		return done, err
	}
	name := o.Pack.Name
	done.Dir = filepath.Join(c.PacksDir, name)
	err = change(c.PacksDir, func(scratch string) error {
		old, err := o.checkPlace(c, done.Dir)
		if err != nil {
			return err
		}
		staged := filepath.Join(scratch, name)
		if done.Entry, err = o.stage(c, staged); err != nil {
			return err
		}
		if done.Remaining, err = o.checkConfig(c, staged, old == nil); err != nil {
			return err
		}
		if old == nil {
			return os.Rename(staged, done.Dir)
		}
		done.Replaced = old.Version
		return exchange(staged, done.Dir)
	})
	return done, err
}

// exchangeInSteps is for file systems that cannot swap. Between its steps the pack is missing, but never mixed.
func exchangeInSteps(staged, dir string) error {
	aside := staged + ".old"
	if err := os.Rename(dir, aside); err != nil {
		return err
	}
	if err := os.Rename(staged, dir); err != nil {
		return errors.Join(err, os.Rename(aside, dir))
	}
	return nil
}

// checkPlace returns the pack that would be replaced, or nil.
func (o Order) checkPlace(c *config.Catalogue, dir string) (*Entry, error) {
	list, err := List(c, nil)
	if err != nil {
		return nil, err
	}
	names, _ := folders(c.PacksDir)
	for _, name := range names {
		if !isPack(filepath.Join(c.PacksDir, name)) {
			list = append(list, Entry{Folder: name})
		}
	}
	if other := rival(list, o.Pack.Name, o.Pack.Name); other != nil {
		return nil, &Refusal{fmt.Sprintf("the name %s collides with the folder %s of %s, or with the pack in it", o.Pack.Name, other.Folder, c.PacksDir),
			"rename the pack in its pack.toml, or remove the other; letter case does not tell names apart"}
	}
	i := slices.IndexFunc(list, func(e Entry) bool { return e.Folder == o.Pack.Name })
	if i < 0 {
		return nil, nil
	}
	if err := checkDisposable(dir); err != nil {
		return nil, err
	}
	return &list[i], o.checkVersion(&list[i])
}

func (o Order) checkVersion(old *Entry) error {
	name, version := o.Pack.Name, o.Pack.Version
	switch order := slices.Compare(numbers(version), numbers(old.Version)); {
	case old.Pack != name && !o.Replace:
		return &Refusal{fmt.Sprintf("the folder %s holds another pack, or one that does not load, so the versions cannot be compared", old.Folder),
			"add --replace to overwrite it"}
	case old.Pack != name:
	case order < 0 && !o.Rollback:
		return &Refusal{fmt.Sprintf("%s %s is lower than the installed %s", name, version, old.Version), "add --rollback if that is what you mean"}
	case order == 0 && old.Digest != o.Pack.Digest && !o.Replace:
		return &Refusal{fmt.Sprintf("%s %s is installed already, with other content", name, old.Version),
			"raise the version in pack.toml, so that a version names one content; or add --replace"}
	}
	return nil
}

// numbers splits a version, so that 1.2 is 1.2.0 and below 1.10.
func numbers(version string) []int {
	parts := make([]int, 3)
	for i, part := range strings.SplitN(version, ".", len(parts)) {
		parts[i], _ = strconv.Atoi(part)
	}
	return parts
}

// stage writes what was verified, not what its folder holds by now, and reads it back.
func (o Order) stage(c *config.Catalogue, dir string) (Entry, error) {
	if err := write(dir, contents(o.Pack, review.Valid(o.Pack.Digest, o.Signatures))); err != nil {
		return Entry{}, err
	}
	entry := entryOf(c, o.Pack.Name, dir, nil)
	if entry.Digest != o.Pack.Digest {
		return entry, &Refusal{"the copy of the pack does not have the digest of the original",
			"look for a file with a doubled line end (CR CR LF) or byte order mark, and for names that differ only in letter case"}
	}
	entry.Reviews = c.Reviews(o.Pack.Digest, o.Signatures)
	return entry, nil
}

// checkConfig refuses a pack that brings the configuration a problem, and returns
// the problems that it has either way, such as another pack that is yet to be installed.
func (o Order) checkConfig(c *config.Catalogue, staged string, first bool) (remaining tomlfile.Problems, _ error) {
	_, err := config.LoadWith(c.Path, o.Pack.Name, staged)
	if err == nil {
		return nil, nil
	}
	after, _ := errors.AsType[tomlfile.Problems](err)
	_, err = config.Load(c.Path)
	before, _ := errors.AsType[tomlfile.Problems](err)
	reviews := c.Reviews(o.Pack.Digest, o.Signatures)
	var brought tomlfile.Problems
	for _, problem := range after {
		switch unsigned := problem.Hint == c.SigningHint() && slices.Contains(c.Users[o.Pack.Name], config.UserOf(problem)); {
		case unsigned && (!o.Example || !first):
			return nil, &Refusal{strings.Join(append([]string{fmt.Sprintf("%s %s needs more signed reviews, since %s enforces it in production: it has %s",
				o.Pack.Name, o.Pack.Version, config.UserOf(problem), reviews.Tally())}, reviews.Void...), "\n"), c.SigningHint()}
		case !unsigned && !slices.Contains(before, problem):
			brought = append(brought, problem)
		}
	}
	if len(brought) > 0 {
		return nil, &Refusal{fmt.Sprintf("the configuration would not load with %s %s:\n%v", o.Pack.Name, o.Pack.Version, brought),
			"change the configuration first, and reload once the pack is installed"}
	}
	return after, nil
}
