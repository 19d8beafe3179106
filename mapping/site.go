package mapping

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"reeflexd/internal/tomlfile"
)

// A Site has the pack of each device, by the device's name.
type Site map[string]*Pack

// ForSite reports whether the pack has rules and no points. Its rules then name DEVICE.POINT.
func (p *Pack) ForSite() bool { return len(p.Points) == 0 && len(p.Rules) > 0 }

// LoadSitePack returns nil unless a folder has a site pack that loads. It does not parse a pack that plainly has no rules, since that may be large.
func LoadSitePack(dir string) *Pack {
	l := newLoader(folderAt(dir))
	files := l.read(&l.report)
	// With an escape or in UTF-16, the key could be spelled otherwise.
	if !slices.ContainsFunc(files, func(f file) bool {
		return f.declares() && (bytes.Contains(bytes.ToLower(f.data), []byte("rules")) || bytes.ContainsAny(f.data, "\\\x00"))
	}) {
		return nil
	}
	if pack, err := l.load(files, nil); err == nil && pack.ForSite() {
		return pack
	}
	return nil
}

// Site returns what a site pack is bound to, or nil.
func (p *Pack) Site() Site { return p.site }

// Devices lists those that a site pack's rules name, sorted.
func (p *Pack) Devices() []string {
	named := map[string]bool{}
	for _, rule := range p.Rules {
		for _, name := range rule.names() {
			if device, _, dotted := strings.Cut(name, "."); dotted {
				named[device] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(named))
}

// DevicesToBind lists those that Bind needs: also a device that only a test names.
func (p *Pack) DevicesToBind() []string {
	devices := p.Devices()
	for _, test := range p.Tests {
		for _, setting := range slices.Concat(test.State, slices.Concat(test.Requests...)) {
			devices = append(devices, setting.Device())
		}
		for _, point := range test.Unreadable {
			devices = append(devices, Setting{Point: point}.Device())
		}
	}
	slices.Sort(devices)
	return slices.Compact(devices)
}

// Bind returns a copy of a site pack whose rules and tests have the points of a site. Its error is a tomlfile.Problems.
func (p *Pack) Bind(site Site) (*Pack, error) { return p.bind(site) }

// CheckAt is Bind, and also returns the warnings.
func (p *Pack) CheckAt(site Site) (bound *Pack, warnings []Warning, err error) {
	bound, err = p.bind(site, func(l *loader) { warnings = l.warnings() })
	return bound, warnings, err
}

func (p *Pack) bind(site Site, after ...func(*loader)) (*Pack, error) {
	l := newLoader(folder{shown: p.folder})
	if l.pack.site = site; site == nil {
		l.pack.site = Site{}
	}
	return l.load(p.files, after)
}

func hasOnlyRules(roots []tomlfile.Table) bool {
	has := func(keys ...string) bool {
		return slices.ContainsFunc(roots, func(root tomlfile.Table) bool { return len(root.Among(keys...)) > 0 })
	}
	return has("rules") && !has("points", "functions", "methods")
}

func (s Site) point(ref string) *Point {
	if device, name, _ := strings.Cut(ref, "."); s[device] != nil {
		return s[device].Point(name)
	}
	return nil
}

const siteNaming = "a pack with no points is a site pack, which names each point as DEVICE.POINT"

func (d *ruleDraft) checkSiteNames() {
	for _, name := range d.names() {
		if device, point, _ := strings.Cut(name, "."); !tomlfile.Plain(device) || !tomlfile.Plain(point) {
			d.table.Problemf(siteNaming, "%.80q is not DEVICE.POINT", name)
		}
	}
}

// pointNamed returns the point that a rule or a test names, or reports it. A site pack that is not bound has none, and checks only the form.
func (l *loader) pointNamed(field tomlfile.Field, name, hint string) *Point {
	pack, site := l.pack, l.pack.site
	device, short, dotted := strings.Cut(name, ".")
	switch point := pack.Point(name); {
	case point != nil:
		return point
	case !pack.ForSite() && dotted:
		field.Problemf("a pack names its own points, with no device; a rule across devices belongs in a site pack", "there is no point %.80q", name)
	case !pack.ForSite():
		field.Problemf(field.Suggest(name, maps.Keys(pack.byName), hint), "there is no point %.80q", name)
	case !dotted:
		field.Problemf(siteNaming, "%.80q is not DEVICE.POINT", name)
	case site == nil:
	case site[device] == nil:
		field.Problemf(field.Suggest(device, maps.Keys(site), "name a device of the configuration, and install its pack first"), "there is no device %.80q with a pack", device)
	default:
		field.Problemf(field.Suggest(short, maps.Keys(site[device].byName), "name a point of that device's pack"), "%s has no point %.80q", device, short)
	}
	return nil
}
