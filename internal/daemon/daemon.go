// Package daemon wires the store, the gate and the doors into one running gateway.
package daemon

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"reeflexd/internal/audit/index"
	"reeflexd/internal/cluster"
	"reeflexd/internal/config"
	"reeflexd/internal/config/fault"
	"reeflexd/internal/door/console"
	"reeflexd/internal/door/control"
	"reeflexd/internal/door/mqtt"
	"reeflexd/internal/door/notify"
	"reeflexd/internal/door/view"
	"reeflexd/internal/driver"
	"reeflexd/internal/gate"
	"reeflexd/internal/pack/dryrun"
	"reeflexd/ot"
	"reeflexd/store"
)

// Daemon is a running gateway.
type Daemon struct {
	stack
	Gate *gate.Gate
	// Console is nil where there is no HTTP door.
	Console *console.Console

	store   journal
	log     *slog.Logger
	started time.Time
	// url is that of the HTTP door, if it is open.
	url    string
	relays map[driver.Protocol]driver.Relay
	index  *index.Index
	mqtt   *mqtt.Door

	notifier *notify.Notifier

	// first is the configuration that the doors were opened with.
	first      *config.Config
	reloading  sync.Mutex
	lastReload atomic.Pointer[view.LastReload]

	// faults last as long as the daemon. They and the ports are all there before any door serves a status.
	faults      []fault.Fault
	ports       []portUse
	brokerFault atomic.Pointer[fault.Fault]

	// member and journal are nil on a single box.
	member  *Member
	journal *cluster.Journal
}

// Start opens the store, and then the doors. It goes on without each that cannot be opened, and lists it among its Faults.
func Start(cfg *config.Config, log *slog.Logger, options store.Options) (*Daemon, error) {
	// The log of the start asks for the dry runs, once all doors are open.
	dryrun.RegisterWhenAsked(cfg)
	d := newDaemon(cfg, log)
	if err := d.start(cfg, func(d *Daemon, cfg *config.Config) error { return d.openGate(cfg, options) }); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func newDaemon(first *config.Config, log *slog.Logger) *Daemon {
	return &Daemon{first: first, log: log, started: time.Now(), relays: map[driver.Protocol]driver.Relay{}}
}

func (d *Daemon) start(cfg *config.Config, openGate func(*Daemon, *config.Config) error) error {
	if err := openGate(d, cfg); err != nil {
		return err
	}
	d.notifier = d.newNotifier()
	socket := d.listenForCommands()
	d.logRecords()
	d.keepTime()
	d.startIndex(cfg)
	if err := d.startRelays(cfg); err != nil {
		return err
	}
	d.Gate.ReadThrough(func(device string, client ot.Client) ot.Reader { return d.Target(device, client) })
	d.guardStops()
	d.onStop(d.drain)
	// Each of these two doors serves a status that tells of the other, so both exist before either opens.
	if cfg.MQTT != nil {
		d.mqtt = mqtt.New(d.Gate, d, d.log)
		d.checkBrokerFiles()
	}
	d.startHTTP(cfg)
	if d.mqtt != nil {
		d.run(d.whileActive(d.mqtt.Run))
	}
	d.watchFaults()
	d.run(d.notifier.Run)
	// Devices are served meanwhile, and no reload can come before it.
	d.keepPacks(cfg)
	if socket != nil {
		d.onClose(control.Serve(socket, d.Gate, d.store, d).Close)
	}
	fitThreads()
	go fitHeap()
	d.startService()
	logStart(d.log, cfg, d.Status())
	return nil
}

// keepTime ticks the gate, and stops it at the end.
func (d *Daemon) keepTime() {
	var before error
	var disk view.Disk
	d.eachSecond(func() {
		d.Gate.Tick()
		before = logDisk(d.log, before, d.Gate.CheckDisk())
		disk = logSpace(d.log, disk, d.disk(before))
	}, d.Gate.Stop)
}

// eachSecond calls tick until its turn to be closed comes, and then last.
func (d *Daemon) eachSecond(tick, last func()) {
	d.onStop(last)
	d.run(func(ctx context.Context) {
		for seconds := time.Tick(time.Second); ; {
			select {
			case <-ctx.Done():
				return
			case <-seconds:
				tick()
			}
		}
	})
}
