package opcuatest

import (
	"context"
	"errors"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/gopcua/opcua/ua"

	"reeflexd/internal/check"
	"reeflexd/ot/opcua/channel"
	"reeflexd/ot/opcua/nodeid"
	"reeflexd/ot/opcua/pki"
	"reeflexd/ot/opcua/wire"
)

// The device's namespace, which starts at index 2, and its only user.
const (
	Namespace = "urn:test:line"
	User      = "gateway"
	Password  = "the device's secret"
)

// Device is a server whose variables have string ids. It takes any write and any call.
type Device struct {
	Identity *pki.Identity
	listener net.Listener
	offered  []channel.Security
	tasks    sync.WaitGroup

	mu         sync.Mutex
	namespaces []string
	values     map[string]*ua.DataValue
	requests   []ua.Request
	sockets    map[net.Conn]bool
	dials      int
	sessions   map[string]*session
	places     int
	lastID     uint32
	publishes  []publish
	intercept  func(ua.Request) (ua.Response, bool)
}

// NewDevice starts a device on loopback, until the test ends.
func NewDevice(t testing.TB, offered ...channel.Security) *Device {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check.Must(t, err)
	d := &Device{
		Identity: Identity("device", 2048), listener: listener, offered: offered, sockets: map[net.Conn]bool{}, sessions: map[string]*session{},
		namespaces: []string{nodeid.Standard, "urn:test:device", Namespace}, values: map[string]*ua.DataValue{},
	}
	d.tasks.Go(func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			d.locked(func() { d.sockets[socket], d.dials = true, d.dials+1 })
			d.tasks.Go(func() { d.serve(socket) })
		}
		d.Drop()
	})
	t.Cleanup(func() {
		listener.Close()
		d.tasks.Wait()
	})
	return d
}

func (d *Device) locked(do func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	do()
}

// URL is where the device listens.
func (d *Device) URL() string { return "opc.tcp://" + d.listener.Addr().String() }

// Set gives a variable of Namespace a value, which may be a *ua.DataValue.
func (d *Device) Set(name string, value any) {
	d.locked(func() { d.values[Namespace+name] = DataValue(value) })
}

// Get returns the value of a variable of Namespace.
func (d *Device) Get(name string) (value any) {
	d.locked(func() { value = d.values[Namespace+name].Value.Value() })
	return value
}

// SetNamespaces replaces the namespace array from index 1 on.
func (d *Device) SetNamespaces(uris ...string) {
	d.locked(func() { d.namespaces = append([]string{nodeid.Standard}, uris...) })
}

// Intercept lets handle take requests over. A nil response is never sent.
func (d *Device) Intercept(handle func(ua.Request) (response ua.Response, handled bool)) {
	d.locked(func() { d.intercept = handle })
}

// Drop breaks every connection, as a fault of the network does.
func (d *Device) Drop() {
	d.locked(func() {
		for socket := range d.sockets {
			socket.Close()
		}
	})
}

// Limit makes the device refuse more sessions than that. None ever times out.
func (d *Device) Limit(sessions int) { d.locked(func() { d.places = sessions }) }

// Dials counts the connections so far.
func (d *Device) Dials() (n int) {
	d.locked(func() { n = d.dials })
	return n
}

// Sessions counts the sessions that were made and not closed in good order.
func (d *Device) Sessions() (n int) {
	d.locked(func() { n = len(d.sessions) })
	return n
}

// Received lists the requests of one type that reached the device.
func Received[T ua.Request](d *Device) (requests []T) {
	d.locked(func() {
		for _, request := range d.requests {
			if match, ok := request.(T); ok {
				requests = append(requests, match)
			}
		}
	})
	return requests
}

// SetIdentity gives the device another certificate, before any client connects.
func (d *Device) SetIdentity(identity *pki.Identity) { d.locked(func() { d.Identity = identity }) }

func (d *Device) serve(socket net.Conn) {
	defer socket.Close()
	defer d.locked(func() { delete(d.sockets, socket) })
	server := channel.Server{Offered: d.offered, MaxMessage: 1 << 20, Admit: func(*pki.Certificate) error { return nil }}
	d.locked(func() { server.Identity = d.Identity })
	c, err := server.Accept(socket)
	if err != nil {
		return
	}
	peer := &peer{Device: d, channel: c}
	for m, err := c.Receive(); err == nil; m, err = c.Receive() {
		_, request, err := ua.DecodeService(m.Body)
		if err != nil {
			return
		}
		peer.requestID = m.RequestID
		if response := peer.handle(request.(ua.Request)); response != nil {
			if errors.Is(c.Send(context.Background(), m.RequestID, nil, wire.Encode(response)), channel.ErrTooLarge) {
				_ = c.Send(context.Background(), m.RequestID, nil, wire.Encode(Fault(ua.StatusBadResponseTooLarge))) // Receive fails next
			}
		}
	}
}

func (p *peer) handle(request ua.Request) (response ua.Response) {
	var intercept func(ua.Request) (ua.Response, bool)
	p.locked(func() { p.requests, intercept = append(p.requests, request), p.intercept })
	handled := false
	if intercept != nil {
		response, handled = intercept(request)
	}
	if !handled {
		p.locked(func() { response = p.answer(request) })
	}
	if response != nil && response.Header() == nil {
		response.SetHeader(&ua.ResponseHeader{})
	}
	if response != nil {
		response.Header().Timestamp, response.Header().RequestHandle = time.Now(), request.Header().RequestHandle
	}
	return response
}

// Fault makes a ServiceFault.
func Fault(status ua.StatusCode) ua.Response {
	return &ua.ServiceFault{ResponseHeader: &ua.ResponseHeader{ServiceResult: status}}
}

// DataValue wraps a Go value, unless it is a *ua.DataValue already.
func DataValue(value any) *ua.DataValue {
	if wrapped, ok := value.(*ua.DataValue); ok {
		return wrapped
	}
	return &ua.DataValue{EncodingMask: ua.DataValueValue, Value: ua.MustVariant(value)}
}
