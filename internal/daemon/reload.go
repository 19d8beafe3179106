package daemon

import (
	"errors"
	"time"

	"reeflexd/internal/config"
	"reeflexd/internal/door/view"
	"reeflexd/internal/gate"
	"reeflexd/internal/pack/dryrun"
	"reeflexd/internal/pack/packdir"
	"reeflexd/internal/tomlfile/memory"
)

// Reload reads the configuration and its packs again, and puts all of it in
// force or nothing. When it returns, no request of the old one is under way.
func (d *Daemon) Reload(by string) (view.Reloaded, error) {
	d.reloading.Lock()
	defer d.reloading.Unlock()
	tell(d.log, noticeReloading())
	defer tell(d.log, noticeReady)
	result, err := d.reload(by)
	last := &view.LastReload{Time: view.Second(time.Now()), By: by}
	if !gate.InForce(err) {
		last.Problem = d.Gate.ReloadRefused(by, err)
	}
	if d.lastReload.Store(last); d.member != nil {
		d.member.reloaded(d.Gate.Config(), last)
	}
	go fitHeap()
	return result, err
}

func (d *Daemon) reload(by string) (view.Reloaded, error) {
	defer memory.Measure().Confine()()
	next, err := config.Reload(d.first.Path)
	if err == nil {
		err = d.first.CheckReload(next)
	}
	if err != nil {
		return view.Reloaded{}, err
	}
	dryrun.Register(next)
	kept, before := packdir.KeptIn(next.StateDir), d.Gate.Config()
	if err := kept.Add(next); err != nil {
		return view.Reloaded{}, err
	}
	result := view.Reloaded{Config: next.Path, Changed: before.Changes(next), Warnings: Warnings(next)}
	if result.Mappings, err = d.Gate.Reload(next, by); !gate.InForce(err) {
		return view.Reloaded{}, err
	}
	// Until the store has the new digests, the next start needs the old copies.
	if !errors.Is(err, gate.ErrNotSaved) {
		d.settlePacks(next)
	}
	for _, key := range d.first.Rewritten(next) {
		result.Warnings = append(result.Warnings, "the file that "+key+" names has changed, and is read again only at a restart")
	}
	if d.first.HTTP.Listen == "" && next.HTTP.Listen != "" {
		result.Warnings = append(result.Warnings, "the HTTP port opens only at a restart, so no token works until then")
	}
	for _, warning := range result.Warnings {
		d.log.Warn(warning)
	}
	return result, err
}

// keepPacks must not stop a start: with a full disk, reads and stops still have to pass.
func (d *Daemon) keepPacks(cfg *config.Config) {
	if _, without := d.store.(noStore); without {
		return
	}
	if err := packdir.KeptIn(cfg.StateDir).Add(cfg); err != nil {
		d.log.Warn("if the pack is spoiled or changed while the daemon is down, there will be no last good pack, and no diff", "cause", err)
	}
	// Without the start's records on disk, the old copies of packs are left for later.
	if d.AwaitDisk(nil) {
		d.settlePacks(cfg)
	}
}

func (d *Daemon) settlePacks(cfg *config.Config) {
	if err := packdir.KeptIn(cfg.StateDir).Settle(cfg); err != nil {
		d.log.Warn("a start without the store may not find the last good packs", "cause", err)
	}
}
