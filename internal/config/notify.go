package config

import (
	"crypto/x509"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"reeflexd/internal/config/fault"
	"reeflexd/internal/tomlfile"
)

// Event is a kind of thing that a person can be told of.
type Event string

const (
	OnTrip       Event = "trip"
	OnFreeze     Event = "freeze"
	OnDisk       Event = "disk"
	OnDevice     Event = "device"
	OnCluster    Event = "cluster"
	OnFault      Event = "fault" // any other fault. In the file, it takes in those of disks, devices and the cluster
	OnDenied     Event = "denied"
	OnHold       Event = "hold"
	OnUnanswered Event = "unanswered"
)

// Events has them all, in the order of a summary.
var Events = []Event{OnTrip, OnFreeze, OnDisk, OnDevice, OnCluster, OnFault, OnHold, OnDenied, OnUnanswered}

// Format is the form of message that a service takes.
type Format string

const (
	JSON  Format = "json"
	Ntfy  Format = "ntfy"
	Slack Format = "slack"
	Teams Format = "teams"
)

const maxTargets = 32

// Target is one [notify.NAME].
type Target struct {
	Name string
	// URL is a secret: whoever has it can post, and often read. It is nil while its files cannot be used.
	URL *url.URL
	// Authorities is nil for the system's.
	Authorities *x509.CertPool
	Format      Format
	On          []Event
	After       time.Duration
	// ConsoleURL is how people reach the HTTP port. It may be empty.
	ConsoleURL string
}

func (l *loader) readNotify(t tomlfile.Table) {
	if !t.AtMost(maxTargets) {
		return
	}
	for _, field := range t.Fields() {
		if !field.IsTable() {
			field.Problemf("give each target a name, as in [notify.shift]", "must be a table")
		} else if name, ok := field.KeyName(); ok {
			l.Notify = append(l.Notify, l.readTarget(name, tomlfile.Table{Field: field}))
		}
	}
}

func (l *loader) readTarget(name string, t tomlfile.Table) *Target {
	t.Allow("url", "url_file", "ca_file", "format", "on", "after", "console_url")
	target := &Target{Name: name, On: readEvents(t.Get("on")), ConsoleURL: readConsoleURL(t.Get("console_url"))}
	target.Format = tomlfile.Or(JSON)(tomlfile.OneOf(t.Get("format"), JSON, Ntfy, Slack, Teams))
	target.After, _ = t.Get("after").Duration(0, 24*time.Hour)
	if len(t.Among("url", "url_file")) != 1 {
		t.Problemf("put the URL in a file that only the daemon can read, and name that as url_file", "needs either url or url_file")
		return target
	}
	l.withoutUntilReload(fault.File, t, "nothing is sent to "+name, func() {
		target.URL = l.readWebhook(t)
		if field := t.Get("ca_file"); field.Present() {
			certificates := l.ReadCertificates(field, "name the certificate of the server's authority, in PEM or DER")
			if target.Authorities = x509.NewCertPool(); len(certificates) == 0 {
				target.URL = nil
			}
			for _, c := range certificates {
				target.Authorities.AddCert(c)
			}
		}
	})
	return target
}

func readEvents(field tomlfile.Field) (events []Event) {
	items, ok := field.List(maxList)
	if !ok {
		return Events
	}
	if len(items) == 0 {
		field.Problemf(`name some, as in on = ["hold", "trip"], or leave the key out for all`, "names no event")
	}
	for _, item := range items {
		event, _ := tomlfile.OneOf(item, Events...)
		if events = append(events, event); event == OnFault {
			events = append(events, OnDevice, OnDisk, OnCluster)
		}
	}
	return events
}

func (l *loader) readWebhook(t tomlfile.Table) *url.URL {
	const hint = "write the whole URL that the service gave you, from https://, on one line"
	if text, ok := t.Get("url").Secret(); ok {
		u, err := parseWebURL(text)
		if err != nil {
			t.Get("url").Problemf(hint, "%v", err)
		}
		return u
	}
	field := t.Get("url_file")
	if path, ok := field.Secret(); !ok {
		return nil
	} else if strings.Contains(path, "://") {
		field.Problemf("name a file that holds the URL, or use the key url", "is a URL, and not a file")
		return nil
	}
	content, ok := l.readFile(field)
	u, err := parseWebURL(strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff")))
	if ok && err != nil {
		l.lacks(field, hint, "what the file holds %v", err)
	}
	return u
}

// parseWebURL never repeats the text.
func parseWebURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	switch {
	case strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, errors.New("has a space, a second line or a character that is not ASCII")
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		return nil, errors.New("is not an https:// or http:// URL")
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return nil, errors.New("has a port that is not from 1 to 65535")
	}
	return u, nil
}

func readConsoleURL(field tomlfile.Field) string {
	text, ok := field.Secret()
	if !ok {
		return ""
	}
	u, err := parseWebURL(text)
	if err == nil && (u.User != nil || strings.ContainsAny(text, `?#<>|"`)) {
		err = errors.New(`has a user or one of ?#<>|"`)
	}
	if err != nil {
		field.Problemf(`write it as "https://edge-1.example:8470"`, "%v", err)
	}
	return strings.TrimSuffix(strings.TrimRight(text, "/"), "/console")
}

// Wants reports whether the target is told of an event.
func (t *Target) Wants(event Event) bool { return slices.Contains(t.On, event) }
