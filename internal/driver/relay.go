package driver

import (
	"log/slog"
	"net"
	"net/netip"

	"reeflexd/internal/config/fault"
	"reeflexd/mapping"
	"reeflexd/ot"
	"reeflexd/ot/password"
	"reeflexd/ot/peers"
)

// A Relay serves the devices of one protocol.
type Relay interface {
	Addr(device string) net.Addr
	Reader(device string) ot.Reader
	Target(device string, client ot.Client) ot.Target
	Health(device string) ot.Health
	Recall(device string)
	Drain()
	Close() error
}

// Served is a device, with what the daemon has opened for it.
type Served struct {
	*Connection
	// Listener is nil for a serial port, which the relay opens. It tells ReportPort why it cannot, or nil.
	Listener   net.Listener
	ReportPort func(error)
	Guard      *peers.Guard
	// Pack gives the one in force, which a reload can change.
	Pack func() *mapping.Pack
	// Poll gives the cells to read while nobody else asks the device, if there are any.
	Poll func() (ot.Span, bool)
}

// Gateway is who connects to a device.
type Gateway struct {
	Site, Name, StateDir string
	// Shared is the address that the members of a cluster take turns to have. It may be unset.
	Shared netip.Addr
}

// Host is what the daemon lends to the relays.
type Host struct {
	Gateway
	Log  *slog.Logger
	Gate interface {
		ot.Gate
		IdentifyHolder(device, fingerprint string, from netip.Addr) (ot.Client, bool)
		MapsMembers(device string, node ot.Address) bool
		LimitsArgumentsAfter(device string, method ot.Address, argument int) bool
	}
	// Clients answers from the configuration in force.
	Clients interface {
		Password(client string) (password.Hash, bool)
		Holder(fingerprint string) (client string, ok bool)
		HasHolders() bool
	}
	// Fault takes what a relay starts without.
	Fault func(fault.Fault)
	// WatchTrust has the changes of the trust list recorded from now on.
	WatchTrust func()
}
