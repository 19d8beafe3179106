package notify

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/door/view"
)

const (
	// A summary has a line for each of its first maxLines events. In JSON, it has maxItems of them whole.
	maxLines, maxItems = 8, 100
	// In bytes. Slack takes 3,000 characters in a block, and ntfy 4,096 bytes.
	maxSentence, maxLine = 1500, 250

	summary, test config.Event = "summary", "test"
)

// A message is also the JSON format.
type message struct {
	Site    string `json:"site"`
	Gateway string `json:"gateway"`
	// Title has only the gateway's own words and names.
	Title string `json:"title"`
	item  `json:",inline"`
	// Count and Items are a summary's.
	Count int    `json:"count,omitzero"`
	Items []item `json:"events,omitempty"`
}

type item struct {
	Event config.Event `json:"event"`
	// ID is the same in each attempt.
	ID      string    `json:"id,omitzero"`
	Text    string    `json:"text"`
	Link    string    `json:"link,omitzero"`
	Since   time.Time `json:"since_ts"`
	Device  string    `json:"device,omitzero"`
	Client  string    `json:"client,omitzero"`
	HoldID  string    `json:"hold_id,omitzero"`
	Expires time.Time `json:"expires_ts,omitzero"`
}

var titles = map[config.Event]struct{ one, many string }{
	config.OnHold:       {"a request waits for an answer", "requests wait for an answer"},
	config.OnUnanswered: {"a request was not answered", "requests were not answered"},
	config.OnDenied:     {"a request was denied", "kinds of request were denied"},
	config.OnTrip:       {"a limit has tripped", "limits have tripped"},
	config.OnFreeze:     {"the gateway is frozen", "freezes"},
	config.OnDevice:     {"a device has a fault", "faults of devices"},
	config.OnDisk:       {"the disk needs attention", "faults of the disk"},
	config.OnCluster:    {"the cluster needs attention", "faults of the cluster"},
	config.OnFault:      {"the gateway has a fault", "faults of the gateway"},
}

// Origin is the gateway that a message comes from.
type Origin struct{ site, gateway, url string }

// OriginOf takes the URL of the HTTP port, or "". For a port on every address, it takes the name in its certificate.
func OriginOf(cfg *config.Config, listening string) Origin {
	o := Origin{cfg.Site, cfg.Gateway, listening}
	u, err := url.Parse(listening)
	if err != nil || cfg.HTTP.Certificate == nil {
		return o
	}
	address, _ := netip.ParseAddr(u.Hostname())
	leaf := cfg.HTTP.Certificate.Leaf
	if !address.IsUnspecified() && leaf.VerifyHostname(u.Hostname()) == nil {
		return o
	}
	host, _ := os.Hostname() // Without any name, console_url is needed.
	if i := slices.IndexFunc(leaf.DNSNames, func(name string) bool { return name != "localhost" && !strings.Contains(name, "*") }); i >= 0 {
		host = leaf.DNSNames[i]
	} else if !address.IsUnspecified() {
		return o
	} else if i := slices.IndexFunc(leaf.IPAddresses, net.IP.IsGlobalUnicast); i >= 0 {
		host = leaf.IPAddresses[i].String()
	}
	o.url = "https://" + net.JoinHostPort(host, u.Port())
	return o
}

// link only opens a page of the console, which asks its reader to sign in.
func (o Origin) link(t *config.Target, page string) string {
	if base := cmp.Or(t.ConsoleURL, o.url); base != "" {
		return base + "/console/#" + page
	}
	return ""
}

func (o Origin) titled(title string, it item) *message {
	return &message{Site: o.site, Gateway: o.gateway, Title: o.site + "/" + o.gateway + ": " + title, item: it}
}

func (o Origin) item(t *config.Target, c *openCase) item {
	it := item{
		Event: c.Kind, ID: c.ID, Text: cut(audit.Printable(c.event.sentence()), maxSentence),
		Link: o.link(t, "health"), Since: view.Second(c.Since), Device: c.event.device, Client: c.event.client,
	}
	if h := c.event.hold; h != nil {
		it.Link, it.HoldID, it.Expires = o.link(t, "overview?hold="+h.ID), h.ID, view.Second(h.Deadline.Wall)
	}
	return it
}

// message tells of one case, or sums up several, which are sorted by kind.
func (o Origin) message(t *config.Target, cases []*openCase, now time.Time) *message {
	if c := cases[0]; len(cases) == 1 {
		title := titles[c.Kind].one
		if age := now.Sub(c.Since); age >= time.Minute && c.Kind != config.OnUnanswered && c.Kind != config.OnDenied {
			title += ", for " + audit.Spoken(age.Truncate(time.Minute)) + " now"
		}
		return o.titled(title, o.item(t, c))
	}
	var items []item
	var lines []string
	for _, c := range cases[:min(len(cases), maxItems)] {
		if items = append(items, o.item(t, c)); len(lines) < maxLines {
			lines = append(lines, cut(items[len(items)-1].Text, maxLine))
		}
	}
	if len(cases) > maxLines {
		lines = append(lines, fmt.Sprintf("And %d more.", len(cases)-maxLines))
	}
	first := slices.MinFunc(cases, func(a, b *openCase) int { return a.Since.Compare(b.Since) })
	m := o.titled(counted(cases), item{Event: summary, Text: strings.Join(lines, "\n"), Link: o.link(t, "overview"), Since: view.Second(first.Since)})
	m.Count, m.Items = len(cases), items
	return m
}

func counted(cases []*openCase) string {
	counts := map[config.Event]int{}
	for _, c := range cases {
		counts[c.Kind]++
	}
	var parts []string
	for _, kind := range config.Events {
		if n := counts[kind]; n == 1 {
			parts = append(parts, titles[kind].one)
		} else if n > 1 {
			parts = append(parts, fmt.Sprintf("%d %s", n, titles[kind].many))
		}
	}
	return strings.Join(parts, "; ")
}

func cut(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}
