package opcua

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/gopcua/opcua/ua"
	"golang.org/x/time/rate"

	"reeflexd/ot"
	"reeflexd/ot/opcua/channel"
	"reeflexd/ot/opcua/nodeid"
	"reeflexd/ot/opcua/pki"
)

const (
	maxRequest = 4 << 20
	// A guest is a connection with no activated session.
	maxGuests       = 64
	maxGuestRequest = 64 << 10
	guestTimeout    = time.Minute

	sweepEvery  = 500 * time.Millisecond
	acceptPause = 100 * time.Millisecond
)

// front is the server that one device's clients see.
type front struct {
	Device
	Trust
	ctx       context.Context
	tasks     *sync.WaitGroup
	open      *sync.RWMutex
	writing   *sync.RWMutex
	gate      Gate
	passwords *passwords
	listener  net.Listener
	plant     *plant
	offered   []channel.Security
	misnamed  sync.Once
	refusals  *rate.Limiter

	// mu guards these, and the fields of connections and sessions that say so.
	mu          sync.Mutex
	connections []*connection // oldest first
	sessions    map[nodeid.ID]*session
	accounts    map[string]*account
}

func (f *front) start() {
	f.sessions, f.accounts = map[nodeid.ID]*session{}, map[string]*account{}
	f.refusals = rate.NewLimiter(rate.Every(promptEvery), promptRefusals)
	for _, mode := range []Mode{SignAndEncrypt, Sign, None} {
		if slices.Contains(f.Modes, mode) {
			f.offered = append(f.offered, channel.Securities(mode)...)
		}
	}
	f.tasks.Go(f.accept)
	f.tasks.Go(f.sweep)
	f.tasks.Go(func() { f.plant.watch(f.ctx) })
}

func (f *front) accept() {
	for {
		socket, err := f.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			// Out of file descriptors, most likely, which passes.
			time.Sleep(acceptPause)
		default:
			f.tasks.Go(f.welcome(socket).serve)
		}
	}
}

func (f *front) welcome(socket net.Conn) *connection {
	c := &connection{front: f, socket: &outbox{socket: newSocket(socket)}, guestUntil: time.Now().Add(guestTimeout)}
	c.from = socket.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap().WithZone("")
	c.ctx, c.hangUp = context.WithCancel(f.ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.connections = append(f.connections, c)
	if surplus := f.surplusGuest(); surplus != nil {
		surplus.hangUp()
	}
	return c
}

// surplusGuest picks the oldest guest of the address that has the most, so
// that one host cannot lock the others out. It needs mu.
func (f *front) surplusGuest() *connection {
	var guests []*connection
	count := map[netip.Addr]int{}
	for _, c := range f.connections {
		if c.activated == 0 && c.ctx.Err() == nil {
			guests = append(guests, c)
			count[c.from]++
		}
	}
	if len(guests) <= maxGuests {
		return nil
	}
	return slices.MaxFunc(guests, func(a, b *connection) int { return count[a.from] - count[b.from] })
}

// admit judges the certificate of a client's application. One that names a
// client in the configuration is trusted by that.
func (f *front) admit(certificate *pki.Certificate) error {
	if _, named := f.Clients.Holder(certificate.Fingerprint); named {
		return cmp.Or(certificate.CheckDates(time.Now()), f.Store.CheckRevoked(certificate))
	}
	return f.Store.Check(pki.Client, certificate, "")
}

// sweep ends what has run out of time or of trust.
func (f *front) sweep() {
	for ot.Pause(f.ctx, sweepEvery) {
		for _, c := range f.expire(time.Now()) {
			if err := f.admit(c.channel.Peer); err != nil {
				c.refused(ot.UnknownClient, "the client's "+err.Error(), nil)
				c.hangUp()
			}
		}
		f.endRevokedUsers()
	}
}

func (f *front) endRevokedUsers() {
	users := map[*session]*connection{}
	f.mu.Lock()
	for _, s := range f.sessions {
		if s.login != nil && s.login.kind == ua.UserTokenTypeCertificate {
			users[s] = s.conn
		}
	}
	f.mu.Unlock()
	for s, c := range users {
		if err := f.Store.CheckRevoked(s.login.certificate); err != nil {
			c.refused(ot.UnknownClient, "the user's "+err.Error(), nil)
			f.lose(s)
		}
	}
}

// expire returns the connections that go on and have a certificate.
func (f *front) expire(now time.Time) (certified []*connection) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.sessions {
		// A session with no nonce is logging in, which takes as long as the device needs.
		if now.After(s.expires) && s.nonce != nil {
			f.end(s)
		}
	}
	for _, c := range f.connections {
		switch {
		case c.activated == 0 && c.activating == 0 && now.After(c.guestUntil):
			c.hangUp()
		case c.activated > 0 && c.channel.Peer != nil:
			certified = append(certified, c)
		}
	}
	return certified
}
