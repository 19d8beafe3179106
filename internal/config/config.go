// Package config reads and checks reeflexd.toml, and the packs that it names.
package config

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/internal/config/fault"
	"reeflexd/internal/driver"
	"reeflexd/internal/pack/review"
	"reeflexd/mapping"
)

// Config is a checked configuration. It never changes once it is loaded.
type Config struct {
	// Path, StateDir and PacksDir are absolute.
	Path, StateDir, PacksDir string
	Site, Gateway            string
	RequiredReviews          int

	Policy *decide.Policy
	// Budgets are those of a client that sets none of its own.
	Budgets budgets.Limits
	// A hold waits HoldTTL for an operator, and an approval can then be used for ApprovalTTL.
	HoldTTL, ApprovalTTL time.Duration

	Audit Audit

	HTTP HTTP
	// MQTT is nil if there is no broker.
	MQTT *MQTT
	// Cluster is nil for a single box.
	Cluster *Cluster
	// Notify has the targets of notifications.
	Notify []*Target

	// SitePacks stand in the order of the file.
	SitePacks []*SitePack
	// SitePacksDigest covers them all. It is empty if there is none.
	SitePacksDigest string

	Devices map[string]*Device
	Clients map[string]*Client
	People  map[string]*Person
	Recipes map[string]*Recipe

	// Digest tells this configuration, with its packs, from any other.
	Digest     string
	Exemptions []Exemption

	// Files has the path of each certificate, key and password file, by the key that names it.
	Files map[string]string

	// Only LoadForStart has faults. A reload ends Faults, and DoorFaults last until a restart.
	Faults, DoorFaults []fault.Fault

	// settings has each key of the file, to tell what a reload changes.
	settings map[string]setting
	// networks stand from the most to the least specific.
	networks     []network
	bearers      map[TokenDigest]Bearer
	tokenHolders []*Client
	byUID        map[uint32]*Person
	byKey        map[string]*Person
	// holders has the clients by the fingerprints of their certificates.
	holders map[string]*Client
}

// SortedDevices returns the devices in the order of their names.
func (c *Config) SortedDevices() []*Device {
	return slices.SortedFunc(maps.Values(c.Devices), func(a, b *Device) int { return cmp.Compare(a.Name, b.Name) })
}

// PersonByUID returns the person whose unix_user has a uid, or nil.
func (c *Config) PersonByUID(uid uint32) *Person { return c.byUID[uid] }

// PrincipalOf names a Unix user for the audit: as a person, if it is one.
func (c *Config) PrincipalOf(uid uint32) string {
	if person := c.PersonByUID(uid); person != nil {
		return person.Principal()
	}
	return fmt.Sprintf("uid:%d", uid)
}

type network struct {
	prefix netip.Prefix
	client *Client
}

// ClientAt returns the client that an address names, or nil.
func (c *Config) ClientAt(address netip.Addr) *Client {
	address = address.Unmap().WithZone("")
	for _, n := range c.networks {
		if n.prefix.Contains(address) {
			return n.client
		}
	}
	return nil
}

// Mode says whether the gate's verdicts bind.
type Mode string

const (
	Enforce Mode = "enforce"
	Observe Mode = "observe"
)

// Device is one PLC, drive or controller behind the gateway.
type Device struct {
	Name        string
	Protocol    driver.Protocol
	Environment decide.Environment
	Mode        Mode
	// Pack has the device's own addresses, with any base added. A device that
	// observes, or is a twin, may name no pack, and then has an empty one.
	Pack *mapping.Pack
	// Signers are the reviewers who have signed the pack, sorted.
	Signers    []string
	Signatures []review.Signature
	// Frozen is set while its own pack will not do. Pack is then its last good one, or is empty.
	Frozen bool
	// FrozenFor names the site pack, if it is that which will not do, and the device has its own pack.
	FrozenFor string
	// LacksRules says that such a site pack has no last good rules either.
	LacksRules bool
	// rulesOn has all rules of each parameter that a site pack names.
	rulesOn map[*mapping.Parameter][]*mapping.Rule

	// Listen and Upstream are host:port, in one canonical spelling. The ledger knows a
	// device by Upstream, so a serial port has its path as written, wherever a link leads.
	Listen, Upstream   string
	Unit, UpstreamUnit uint8
	// Mixed says that the upstream keeps its units apart.
	Mixed bool

	Timeout time.Duration
	// Connection has the rest, for the driver. A device that is only simulated has none.
	Connection *driver.Connection
}

// Protected reports whether the gate's promises hold for the device.
func (d *Device) Protected() bool { return d.Mode == Enforce && d.Environment.Live() }

// Identity is who connects to the devices.
func (c *Config) Identity() driver.Gateway {
	g := driver.Gateway{Site: c.Site, Name: c.Gateway, StateDir: c.StateDir}
	if c.Cluster != nil {
		g.Shared = c.Cluster.Address
	}
	return g
}
