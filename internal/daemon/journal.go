package daemon

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"sync"
	"time"

	"reeflexd/internal/audit/index"
	"reeflexd/internal/cluster"
	"reeflexd/internal/config"
	"reeflexd/internal/config/fault"
	"reeflexd/internal/door/control"
	"reeflexd/internal/gate"
	"reeflexd/internal/gate/state"
	"reeflexd/internal/pack/packdir"
	"reeflexd/store"
)

// A journal is the store, or what stands in for one that cannot be used.
type journal interface {
	gate.Journal
	control.Store
	Flush() store.Commit
	index.Store
	upkeep
}

// Load reads a configuration for Start. A pack that will not do gives way to its device's last good one.
func Load(path string) (*config.Config, error) {
	var inspected sync.Once
	var state store.State
	return config.LoadForStart(path, packdir.LastGood(func(stateDir, device string) packdir.Copy {
		inspected.Do(func() {
			if control.Answers(stateDir) {
				return // Its lock would keep us waiting.
			}
			if found, err := store.Inspect(stateDir); err == nil {
				state = found
			}
		})
		digest, base := gate.LastPack(state, device)
		return packdir.Copy{Digest: digest, Base: base}
	}))
}

// openGate fails only if another daemon has the state folder.
func (d *Daemon) openGate(cfg *config.Config, options store.Options) error {
	if err := awaitVacancy(cfg.StateDir); err != nil {
		return err
	}
	err := d.resume(cfg, options)
	if err != nil && !errors.Is(err, store.ErrInUse) {
		err = d.doWithoutStore(cfg, err)
	}
	if err == nil {
		d.takeHalts(cfg.StateDir)
	}
	return err
}

func (d *Daemon) doWithoutStore(cfg *config.Config, why error) (err error) {
	d.faults = append(d.faults, StoreFault(why))
	none := noStore{fmt.Errorf("%w: %w", state.ErrNoStore, why)}
	// A file on one member would confirm a halt that the others do not have.
	if d.store = none; d.member == nil {
		d.store = &haltsOnly{noStore: none, path: filepath.Join(cfg.StateDir, haltsName), rows: haltRows{}}
	}
	d.Gate, err = gate.WithoutStore(cfg, d.store)
	return err
}

// awaitVacancy finds a daemon that the store's lock does not show: one that
// runs without the store, or whose store this process cannot open.
func awaitVacancy(stateDir string) error {
	const exitWait, step = time.Second, 20 * time.Millisecond
	for began := time.Now(); control.Answers(stateDir); time.Sleep(step) {
		if time.Since(began) > exitWait {
			return fmt.Errorf("the store in %s %w", stateDir, store.ErrInUse)
		}
	}
	return nil
}

func (d *Daemon) resume(cfg *config.Config, options store.Options) error {
	// Others may pass through to the socket, where their uid decides; the store itself is private.
	if err := os.MkdirAll(cfg.StateDir, 0o711); err != nil {
		return fmt.Errorf("making state_dir: %w", err)
	}
	if err := cluster.Leave(cfg.StateDir, options); err != nil {
		return err
	}
	opened, state, err := store.Open(cfg.StateDir, options)
	if err != nil {
		return err
	}
	if d.Gate, err = gate.Resume(cfg, state, opened, gate.SystemClock(state.Uptime), packdir.KeptIn(cfg.StateDir).Get); err != nil {
		return errors.Join(err, opened.Close())
	}
	d.store = opened
	d.onClose(opened.Close)
	opened.StartArchiving(d.archivePolicy)
	return nil
}

// StoreFault is what a start makes of a store that does not open.
func StoreFault(err error) fault.Fault {
	remedy := "give state_dir to the daemon's user, on a disk that can be written and has room"
	switch {
	case errors.Is(err, store.ErrNewer):
		remedy = "install the release that wrote it"
	case errors.Is(err, store.ErrDamaged), errors.Is(err, store.ErrBackup):
		remedy = "the files are left as they are; `reeflexd restore [BACKUP]` keeps them, and makes a new store from what is left"
	}
	return fault.Fault{
		Kind: fault.Store, Of: fault.OfStateDir, Problem: err.Error(),
		Effect: "the gateway is frozen, and records nothing", Remedy: remedy + "; then restart the daemon",
	}
}

// noStore fails whatever it is asked, and touches no file. It is its own failed commit.
type noStore struct{ err error }

var over = func() chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}()

func (n noStore) Done() <-chan struct{} { return over }
func (n noStore) Err() error            { return n.err }

func (n noStore) Append(store.Entry, store.Urgency) store.Commit { return n }
func (n noStore) Flush() store.Commit                            { return n }
func (n noStore) Health() store.Health                           { return store.Health{Err: n.err} }
func (n noStore) ArchiveTrouble() error                          { return nil }
func (n noStore) Warning() string                                { return "" }
func (n noStore) Head() (store.Link, error)                      { return store.Link{}, n.err }
func (n noStore) Span() (store.Span, error)                      { return store.Span{}, n.err }
func (n noStore) Verify() (store.Proof, error)                   { return store.Proof{}, n.err }
func (n noStore) SendRecords(io.Writer, uint64, uint64) error    { return n.err }
func (n noStore) SendBackup(io.Writer) error                     { return n.err }

func (n noStore) Records(_, _ uint64) iter.Seq2[store.Record, error] {
	return func(yield func(store.Record, error) bool) { yield(store.Record{}, n.err) }
}
