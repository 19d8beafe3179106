package config

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"reeflexd/internal/tomlfile"
)

const (
	leastMembers, mostMembers = 3, 5
	leastClusterKey           = 32
)

// Cluster is the [cluster] section.
type Cluster struct {
	// Member is this box. Witness is empty if every member can serve.
	Member, Witness string
	// Members has where this box listens, and where it reaches the others.
	Members map[string]netip.AddrPort
	Key     []byte
	// Address is the one that clients use, and that moves between the members. It may be unset.
	Address netip.Addr
}

// Names returns those of the members, sorted.
func (c *Cluster) Names() []string { return slices.Sorted(maps.Keys(c.Members)) }

func (l *loader) readCluster(t tomlfile.Table) {
	if !t.Present() {
		return
	}
	t.Allow("member", "members", "witness", "key_file", "address")
	c := &Cluster{Members: map[string]netip.AddrPort{}}
	if members, ok := t.Get("members").Required(`list them all, as in { a = "192.0.2.1:8471", b = "192.0.2.2:8471", w = "192.0.2.3:8471" }`).Table(); ok {
		c.readMembers(members)
	}
	c.Member = c.readName(t.Get("member").Required("name this box, as it is named in members"))
	c.Witness = c.readName(t.Get("witness"))
	if c.Witness != "" && c.Member == c.Witness && len(l.Devices) > 0 {
		t.Get("member").Problemf("take [devices] out of this file, or name another member as the witness", "%s is the witness, which serves no device", c.Member)
	}
	if text, ok := t.Get("address").Text(); ok {
		var err error
		if c.Address, err = netip.ParseAddr(text); err != nil || c.Address.IsUnspecified() || c.Address == c.Members[c.Member].Addr() {
			t.Get("address").Problemf(`write the IP address that moves to the active member, with no port, such as "192.0.2.10"`, "%q is not an address that the members can share", text)
		}
	}
	const makeKey = "make one with `head -c 32 /dev/urandom | base64 > cluster.key`, and copy it to each member"
	field := t.Get("key_file").Required(makeKey)
	if content, ok := l.readFile(field); ok {
		// An editor, or a copy through a terminal, may change the end of the line. A key of raw bytes counts whole for its length.
		if c.Key = bytes.TrimSpace(bytes.TrimPrefix(content, []byte("\ufeff"))); len(c.Key) < leastClusterKey && (len(content) < leastClusterKey || isPrintable(c.Key)) {
			field.Problemf(makeKey, "the key has %d bytes, and needs %d or more", len(c.Key), leastClusterKey)
		}
	}
	l.Cluster = c
}

func isPrintable(b []byte) bool {
	return !slices.ContainsFunc(b, func(c byte) bool { return c < ' ' || c > '~' })
}

func (c *Cluster) readMembers(t tomlfile.Table) {
	if n := len(t.Fields()); n < leastMembers || n > mostMembers {
		t.Problemf("two gateways need a third member as their witness, or neither could tell a dead partner from a pulled cable",
			"has %d members, and must have %d to %d", n, leastMembers, mostMembers)
	}
	for _, field := range t.Fields() {
		name, _ := field.KeyName()
		text, isText := field.Text()
		address, err := netip.ParseAddrPort(text)
		switch {
		case !isText:
		case err != nil || address.Port() == 0 || address.Addr().IsUnspecified() || address.Addr().IsMulticast():
			field.Problemf(`write the box's own IP address and a port, such as "192.0.2.1:8471"`, "%q is not the address of a member", text)
		case slices.Contains(slices.Collect(maps.Values(c.Members)), address):
			field.Problemf("give each member its own", "another member has the address %s", address)
		}
		c.Members[name] = address
	}
}

func (c *Cluster) readName(field tomlfile.Field) string {
	name, ok := field.Name()
	if _, listed := c.Members[name]; ok && !listed && len(c.Members) > 0 {
		field.Problemf("write one of "+strings.Join(c.Names(), ", "), "%s is not in members", name)
	}
	return name
}

// ownToBox has the keys in which the members of a cluster may differ, with all that is under them. A key that is new must be the same until it is listed here.
var ownToBox = []string{
	"state_dir", "packs_dir", "cluster", "http.listen", "http.cert", "http.key", "notify", "people.*.unix_user", "devices.*.listen", "devices.*.pack",
}

// Rules has a digest of each key and each pack that decides what passes, so that two members can tell where they differ.
func (c *Config) Rules() map[string]string {
	digest := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return hex.EncodeToString(sum[:8])
	}
	rules := map[string]string{}
	for key, s := range c.settings {
		switch _, namesFile := c.Files[key]; {
		case isOwnToBox(key):
		case namesFile, parentKey(key) == "clients":
			// Each box may keep a file elsewhere. A table with no keys says nothing, but for that of a client.
			rules[key] = digest("")
		case s.spelling != "":
			rules[key] = digest(s.spelling)
		}
	}
	for fingerprint, client := range c.holders {
		rules[fmt.Sprintf("the certificate %.12s of %s", fingerprint, client.Name)] = digest(fingerprint)
	}
	for name, d := range c.Devices {
		rules["the pack of "+name] = digest(fmt.Sprint(d.Pack.Digest, d.Pack.Base))
	}
	for _, s := range c.SitePacks {
		rules["the site pack "+s.Key()] = digest(s.Pack.Digest)
	}
	return rules
}

func isOwnToBox(key string) bool {
	return key != "" && (isOwnToBox(parentKey(key)) || matchesAny(ownToBox, key))
}
