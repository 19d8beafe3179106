package api

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
)

const (
	// maxConnections keeps HTTP from taking the file descriptors that devices need.
	maxConnections = 1024
	// maxHeaderLines is there because net/http bounds only a header's bytes, and a line of five costs it a hundred.
	maxHeaderLines = 100
)

var errHeaderLines = errors.New("too many header lines")

// connections is the listener, and what it has accepted.
type connections struct {
	net.Listener
	// tls is nil for plain HTTP.
	tls *tls.Config
	// rests orders the connections by when they fell idle.
	rests atomic.Uint64

	mu   sync.Mutex
	open map[*connection]struct{}
}

// A connection lies above TLS, where it sees the lines of a header.
type connection struct {
	net.Conn
	socket net.Conn
	// idle is 0 from the end of a request's header to the end of its answer.
	idle  atomic.Uint64
	lines int
}

// A secureConnection tells net/http that its requests come over TLS.
type secureConnection struct{ *connection }

func (c secureConnection) ConnectionState() tls.ConnectionState {
	return c.Conn.(*tls.Conn).ConnectionState()
}

func (cs *connections) Accept() (net.Conn, error) {
	for {
		socket, err := cs.Listener.Accept()
		if err != nil {
			return nil, err
		}
		switch c := (&connection{Conn: socket, socket: socket}); {
		case !cs.admit(c):
			socket.Close()
		case cs.tls == nil:
			return c, nil
		default:
			c.Conn = tls.Server(socket, cs.tls)
			return secureConnection{c}, nil
		}
	}
}

// admit makes room by closing whichever has been idle longest, so that a client that leaks connections locks no operator out.
func (cs *connections) admit(c *connection) bool {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if len(cs.open) == maxConnections {
		idlest := cs.idlest()
		if idlest == nil {
			return false
		}
		idlest.socket.Close()
		delete(cs.open, idlest)
	}
	cs.open[c] = struct{}{}
	return true
}

func (cs *connections) idlest() (found *connection) {
	var earliest uint64
	for c := range cs.open {
		if since := c.idle.Load(); since != 0 && (found == nil || since < earliest) {
			found, earliest = c, since
		}
	}
	return found
}

// follow is the server's ConnState.
func (cs *connections) follow(conn net.Conn, state http.ConnState) {
	c, plain := conn.(*connection)
	if !plain {
		c = conn.(secureConnection).connection
	}
	switch state {
	case http.StateNew, http.StateIdle:
		c.idle.Store(cs.rests.Add(1))
	case http.StateActive:
		c.idle.Store(0)
		c.lines = 0
	case http.StateClosed, http.StateHijacked:
		cs.mu.Lock()
		defer cs.mu.Unlock()
		delete(cs.open, c)
	}
}

// Read counts lines against a header only once more is wanted: the last read may have had some of the body.
func (c *connection) Read(p []byte) (int, error) {
	if c.idle.Load() == 0 {
		return c.Conn.Read(p)
	}
	if c.lines > maxHeaderLines {
		return 0, errHeaderLines
	}
	n, err := c.Conn.Read(p)
	c.lines += bytes.Count(p[:n], []byte("\n"))
	if plain, ok := errors.AsType[tls.RecordHeaderError](err); ok && plain.Conn != nil {
		_, _ = io.WriteString(c.socket, "HTTP/1.0 400 Bad Request\r\n\r\nThis port takes https://, not http://.\n") // It is closed next.
	}
	return n, err
}

// CloseWrite lets net/http deliver an answer to a client that is still sending.
func (c *connection) CloseWrite() error {
	return c.Conn.(interface{ CloseWrite() error }).CloseWrite()
}
