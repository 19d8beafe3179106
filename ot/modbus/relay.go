// Package modbus relays between clients and devices that speak Modbus TCP or RTU. Reads pass, and all else is put to an ot.Gate.
//
//	listener → connection → pipeline ─ read ────────────────→ queue → upstream → wire
//	                                 └ write → gate → link ─↗            │
//	           outbox ←──────────────────────────────────────────────────┘
//
// A read changes no goroutine on its way: the client's sends it when the device
// has a free slot, and the upstream's writes the reply to the client.
package modbus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"reeflexd/ot"
	"reeflexd/ot/peers"
)

// Device is one unit behind the relay.
type Device struct {
	Name string
	// Listen and Upstream are each host:port, or the path of a serial port.
	// Devices that spell one alike share it, and the first of them sets it up.
	Listen, Upstream string
	// RTU frames requests as on a serial line: on a port if Serial is set, and otherwise over TCP.
	RTU    bool
	Serial *Serial
	// ListenRTU and ListenSerial say the same of the clients' side.
	ListenRTU    bool
	ListenSerial *Serial
	// ReportPort is needed with ListenSerial. It is told why the port is not open, and nil when it is.
	ReportPort func(error)
	// LateReply is how long after its timeout a reply on an RTU line may still come.
	LateReply time.Duration
	// Owed has what an earlier relay still awaited. The device takes those of its own line and unit.
	Owed []Owed
	// ListenTLS and UpstreamTLS are nil for a side without Modbus/TCP Security.
	ListenTLS   *ListenTLS
	UpstreamTLS *UpstreamTLS
	// Listener, if set, is used in place of binding Listen. It accepts TCP connections.
	Listener net.Listener
	// NoUpstream, if set, is why the upstream must not be connected to.
	NoUpstream error
	// Unit is what clients ask for, and UpstreamUnit is what the device is sent.
	Unit, UpstreamUnit uint8
	// MoreUnits are other ids by which clients may ask for the same device.
	MoreUnits []uint8
	// Like, if set, is asked for each request with a vendor function.
	Like Likeness
	// Mapped, if set, reports whether a cell may be read although nobody asks for it, to save a request.
	Mapped func(ot.Address) bool
	// Timeout bounds the wait for a turn, and then the wait for the answer. Zero means 1 s.
	Timeout time.Duration
	// ConnectDelay, RequestGap and MaxInflight belong to the upstream: its first device sets them.
	ConnectDelay, RequestGap time.Duration
	MaxInflight              int
	// ShareReads lets one request to the device answer identical reads that are waiting.
	ShareReads bool
	// ReadWith is the function with which the gate reads holding registers: 3 or 23.
	ReadWith uint8
	// WriteWith is the function for one register that the gateway composes a write to: 6, 16 or 23.
	WriteWith uint8
	// Guard, if set, keeps the device from a live one's peer.
	Guard *peers.Guard
	// Poll, if set, gives the cells to read while nobody else asks the device, if there are any.
	Poll func() (ot.Span, bool)
}

type device struct {
	Device
	upstream *upstream
	address  net.Addr
	// trouble is why the last request got no proper answer, or nil if it got one.
	trouble atomic.Pointer[error]
	// checked is when that request ended, as the time since its upstream began. It is 0 before the first.
	checked atomic.Int64

	wide wideReads

	// The upstream keeps these, under its lock.
	reads, writes answering
	keptOffSince  time.Time
	// early has the reads that more writes may join. Some may have left the queue.
	early []*earlyRead
}

// Relay serves a set of devices.
type Relay struct {
	gate            ot.Gate
	log             *slog.Logger
	patience        patience
	devices         map[string]*device
	listeners       map[string]*listener
	upstreams       map[string]*upstream
	openConnections openConnections

	accepting, running sync.WaitGroup
	disconnect         context.CancelFunc
	closing            atomic.Bool
	// writing is held for reading by each write that came before Drain, which takes it for good.
	writing sync.RWMutex
	drained sync.Once
}

// Start binds every listener, and connects to the devices in the background.
func Start(devices []Device, gate ot.Gate, log *slog.Logger) (*Relay, error) {
	return start(devices, gate, log, defaultPatience)
}

func start(devices []Device, gate ot.Gate, log *slog.Logger, patience patience) (*Relay, error) {
	r := &Relay{
		gate: gate, log: cmp.Or(log, slog.New(slog.DiscardHandler)), patience: patience,
		devices: map[string]*device{}, listeners: map[string]*listener{}, upstreams: map[string]*upstream{},
	}
	for _, d := range devices {
		if err := r.add(d); err != nil {
			return nil, errors.Join(fmt.Errorf("device %s: %w", d.Name, err), r.closeListeners())
		}
	}
	var ctx context.Context
	ctx, r.disconnect = context.WithCancel(context.Background())
	for _, u := range r.upstreams {
		r.running.Go(func() { u.run(ctx) })
	}
	for _, d := range r.devices {
		if d.Poll != nil {
			r.running.Go(func() { d.poll(ctx, patience.idle) })
		}
	}
	for _, l := range r.listeners {
		if l.port != nil {
			r.attend(l)
		} else {
			r.accepting.Go(func() { r.accept(l) })
		}
	}
	return r, nil
}

func (r *Relay) add(settings Device) error {
	settings.Timeout = cmp.Or(settings.Timeout, defaultTimeout)
	if r.listeners[settings.Listen] == nil {
		l, err := listen(settings)
		if err != nil {
			return err
		}
		r.listeners[settings.Listen] = l
	}
	if r.upstreams[settings.Upstream] == nil {
		r.upstreams[settings.Upstream] = newUpstream(settings, r.patience, r.log)
	}
	l := r.listeners[settings.Listen]
	d := &device{Device: settings, upstream: r.upstreams[settings.Upstream], address: l.Addr()}
	r.devices[d.Name], d.upstream.devices = d, append(d.upstream.devices, d)
	d.awaitOwed(time.Now())
	return l.add(d)
}

// Addr is where a device's clients connect, and nil for an unknown name.
func (r *Relay) Addr(device string) net.Addr {
	if d := r.devices[device]; d != nil {
		return d.address
	}
	return nil
}

// Reader reads a device on no client's behalf. It is nil for an unknown name.
func (r *Relay) Reader(device string) ot.Reader { return r.Target(device, ot.Client{}) }

// Drain returns when the writes under way are over. From its start only reads, stops and
// heartbeats are taken, so that a dead device's timeout leaves no other without service.
func (r *Relay) Drain() { r.drained.Do(r.writing.Lock) }

// Close drains the relay, gives what is left a moment to be answered, and disconnects.
func (r *Relay) Close() error {
	r.Drain()
	if r.closing.Swap(true) {
		r.running.Wait()
		return nil
	}
	err := r.closeListeners()
	r.accepting.Wait()
	connections := r.openConnections.all()
	defer time.AfterFunc(lastAnswers, func() {
		r.disconnect()
		for _, c := range connections {
			c.leave()
		}
	}).Stop()
	for _, c := range connections {
		c.awaitAnswers()
		c.close()
	}
	r.disconnect()
	r.running.Wait()
	return err
}

func (r *Relay) closeListeners() (err error) {
	for _, l := range r.listeners {
		err = errors.Join(err, l.Close())
	}
	return err
}
