// Package expiry lists the certificates that a gateway depends on.
package expiry

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"slices"

	"reeflexd/internal/config"
	"reeflexd/internal/tomlfile"
	"reeflexd/ot"
	"reeflexd/ot/opcua/pki"
)

// Certificate is one that something stops working without.
type Certificate struct {
	// Name is its key in the configuration, or starts with "pki." for one of the OPC UA store.
	Name string
	*x509.Certificate
}

type list []Certificate

// List is sorted by name. The doors' certificates are those of the configuration
// that they were opened with, and the clients' those of the one in force.
func List(opened, inForce *config.Config) []Certificate {
	var l list
	l.addPair("http.cert", opened.HTTP.Certificate)
	for name, d := range opened.Devices {
		l.addPair("devices."+name+".cert", d.ListenTLS)
		if u := d.UpstreamTLS; u != nil {
			l.addPair("devices."+name+".upstream_cert", &u.Certificate)
			l.addAnyOf("devices."+name+".upstream_ca", u.Trusted...)
		}
	}
	for name, client := range inForce.Clients {
		if client.Certificate != nil {
			l.addAnyOf("clients."+name+".certificate", client.Certificate)
		}
	}
	if m := opened.MQTT; m != nil {
		chain := read(m.CertFile)
		l.addAnyOf("mqtt.cert_file", chain[:min(len(chain), 1)]...)
		l.addAnyOf("mqtt.ca_file", read(m.CAFile)...)
	}
	l.addStore(opened)
	slices.SortFunc(l, func(a, b Certificate) int { return cmp.Compare(a.Name, b.Name) })
	return l
}

func (l *list) addPair(name string, pair *tls.Certificate) {
	if pair != nil {
		l.addAnyOf(name, pair.Leaf)
	}
}

// addAnyOf takes the last to run out, since an old one is often kept beside its successor.
func (l *list) addAnyOf(name string, certificates ...*x509.Certificate) {
	if len(certificates) > 0 {
		*l = append(*l, Certificate{name, slices.MaxFunc(certificates, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })})
	}
}

// addStore leaves out rejected certificates, which anyone can add to.
func (l *list) addStore(cfg *config.Config) {
	store := pki.Open(config.PKIDir(cfg.StateDir))
	if own, err := store.Own(); err == nil {
		l.addAnyOf("pki.own", own.Certificate)
	}
	entries, _ := store.ListTrusted() // A store that cannot be read fails the connections that need it.
	trusted := map[string][]*x509.Certificate{}
	for _, e := range entries {
		name := "pki." + string(e.Role)
		if e.Role == pki.Client {
			name += "." + e.Short()
		}
		trusted[name] = append(trusted[name], e.Certificate.Certificate)
	}
	for name, certificates := range trusted {
		l.addAnyOf(name, certificates...)
	}
}

// read finds none in a file that cannot be used, which the broker's status then reports.
func read(path string) []*x509.Certificate {
	if path == "" {
		return nil
	}
	content, _ := tomlfile.ReadFile(path)
	certificates, _ := x509.ParseCertificates(ot.CertificatesIn(content))
	return certificates
}
