package api

import (
	"net"
	"net/http"
	"testing"
)

func TestNoConnectionIsClosedInTheMiddleOfARequest(t *testing.T) {
	cs := &connections{open: map[*connection]struct{}{}}
	arrive := func() (*connection, bool) {
		socket, _ := net.Pipe()
		c := &connection{Conn: socket, socket: socket}
		admitted := cs.admit(c)
		cs.follow(c, http.StateActive)
		return c, admitted
	}
	var last *connection
	for range maxConnections {
		last, _ = arrive()
	}
	for _, state := range []http.ConnState{http.StateIdle, http.StateClosed} {
		if _, admitted := arrive(); admitted {
			t.Fatal("one more was admitted while all were busy")
		}
		cs.follow(last, state)
		var admitted bool
		if last, admitted = arrive(); !admitted || len(cs.open) != maxConnections {
			t.Fatalf("with one %s, the next is admitted: %t, and %d are open", state, admitted, len(cs.open))
		}
	}
}
