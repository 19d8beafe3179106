package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"reeflexd/internal/config/fault"
	"reeflexd/internal/pack/review"
	"reeflexd/internal/tomlfile"
	"reeflexd/mapping"
)

const (
	sitePacksKey = "site_packs"
	maxSitePacks = 64
)

// A SitePack has rules across devices.
type SitePack struct {
	Folder string
	// Pack is bound to the devices.
	Pack       *mapping.Pack
	Signers    []string
	Signatures []review.Signature
	// Frozen is set while the pack in packs_dir will not do. Pack is then the last good one, or is empty.
	Frozen bool
}

// Key names a site pack where devices are named too. No device has a dot in its name.
func (s *SitePack) Key() string { return sitePacksKey + "." + s.Folder }

// SitePackOf returns the folder that a key names, if it is a site pack's.
func SitePackOf(key string) (folder string, is bool) { return strings.CutPrefix(key, sitePacksKey+".") }

// A PackInUse is the pack of a device or of the site, as far as keeping a copy needs it.
type PackInUse struct {
	Pack       *mapping.Pack
	Signatures []review.Signature
	Frozen     bool
}

// PacksInUse has each by its device's name or its Key.
func (c *Config) PacksInUse() map[string]PackInUse {
	packs := map[string]PackInUse{}
	for name, d := range c.Devices {
		packs[name] = PackInUse{d.Pack, d.Signatures, d.Frozen}
	}
	for _, s := range c.SitePacks {
		packs[s.Key()] = PackInUse{s.Pack, s.Signatures, s.Frozen}
	}
	return packs
}

// DevicePacks has the pack of each device that has one.
func (c *Config) DevicePacks() mapping.Site {
	site := mapping.Site{}
	for name, d := range c.Devices {
		if d.Pack.Digest != "" {
			site[name] = d.Pack
		}
	}
	return site
}

// RulesOn returns the rules that name a parameter of the device: its pack's, and then the site's.
func (d *Device) RulesOn(parameter *mapping.Parameter) []*mapping.Rule {
	if rules := d.rulesOn[parameter]; rules != nil {
		return rules
	}
	return d.Pack.RulesOn(parameter)
}

// SiteRulesName reports whether a rule of a site pack names a parameter of the device.
func (d *Device) SiteRulesName(parameter *mapping.Parameter) bool { return d.rulesOn[parameter] != nil }

// AddSitePack is for a configuration that is still being made.
func (c *Config) AddSitePack(s *SitePack) {
	c.SitePacks = append(c.SitePacks, s)
	c.SitePacksDigest = fmt.Sprintf("%x", sha256.Sum256([]byte(c.SitePacksDigest+s.Pack.Digest)))
	for _, rule := range s.Pack.Rules {
		for _, o := range rule.Operands {
			d, parameter := c.Devices[o.Device], o.Point.Parameter
			if d.rulesOn == nil {
				d.rulesOn = map[*mapping.Parameter][]*mapping.Rule{}
			}
			if d.rulesOn[parameter] == nil {
				d.rulesOn[parameter] = slices.Clone(d.Pack.RulesOn(parameter))
			}
			if on := d.rulesOn[parameter]; len(on) == 0 || on[len(on)-1] != rule {
				d.rulesOn[parameter] = append(on, rule)
			}
		}
	}
}

// readSitePacks comes last, when each device has the pack that it will keep.
func (l *loader) readSitePacks(field tomlfile.Field) {
	items, _ := field.List(maxSitePacks)
	bindable, listed := l.report.Len() == 0 && (l.start == nil || !l.start.again), map[string]bool{}
	for _, item := range items {
		name, ok := item.Name()
		if listed[name] {
			item.Problemf("list it once", "%s is listed twice", name)
		}
		if ok = ok && !listed[name] && l.PacksDir != ""; !ok {
			continue
		}
		listed[name] = true
		s := &SitePack{Folder: name}
		folder, _ := l.packFolder(item, name)
		problems := folder.problems
		if len(problems) == 0 && bindable {
			problems = l.bindSitePack(s, item, folder.pack, folder.signatures)
		}
		switch {
		case l.start == nil && len(problems) > 0:
			l.report.Add(problems...)
		case !bindable:
		case len(problems) > 0:
			l.freezeForSitePack(s, item, problems)
		default:
			l.AddSitePack(s)
		}
	}
}

// bindSitePack gives the site pack its rules, unless it returns why they will not do.
func (l *loader) bindSitePack(s *SitePack, field tomlfile.Field, pack *mapping.Pack, signatures []review.File) (problems tomlfile.Problems) {
	if !pack.ForSite() {
		return tomlfile.Problems{field.Problem("a site pack has rules and no points; a pack with points is named by its device", s.Folder+" is no site pack")}
	}
	bound, err := pack.Bind(l.DevicePacks())
	if problems, _ = errors.AsType[tomlfile.Problems](err); err != nil {
		return problems
	}
	needed := slices.ContainsFunc(bound.Devices(), func(device string) bool { return l.Devices[device].NeedsReviews() })
	signers, valid, problems := l.reviewed(field, bound, signatures, needed)
	if problems = append(problems, l.twinsAmongLive(field, bound)...); len(problems) == 0 {
		s.Pack, s.Signers, s.Signatures = bound, signers, valid
	}
	return problems
}

// twinsAmongLive finds a rule that would let a live write pass because of a twin, which anyone may set to anything.
func (l *loader) twinsAmongLive(field tomlfile.Field, pack *mapping.Pack) (problems tomlfile.Problems) {
	for _, rule := range pack.Rules {
		twin := slices.IndexFunc(rule.Operands, func(o mapping.Operand) bool { return !l.Devices[o.Device].Environment.Live() })
		live := slices.IndexFunc(rule.Operands, func(o mapping.Operand) bool { return l.Devices[o.Device].Protected() })
		if twin >= 0 && live >= 0 {
			problems = append(problems, field.Problem("name the real device in the rule", fmt.Sprintf("the rule %s (%s) guards %s, which is live, by %s, which is a twin",
				rule.Name, rule.Place, rule.Operands[live].Device, rule.Operands[twin].Device)))
		}
	}
	return problems
}

// freezeForSitePack freezes the devices that the last good copy names, or all. The rules of that copy still bind their keepalives.
func (l *loader) freezeForSitePack(s *SitePack, field tomlfile.Field, problems tomlfile.Problems) {
	devices, effect := slices.Sorted(maps.Keys(l.Devices)), "every device is frozen, since the site pack "+s.Folder+" has no last good copy"
	s.Frozen, s.Pack = true, mapping.Empty()
	if lastGood, signatures := l.start.lastGood(l.StateDir, s.Key()); lastGood != nil {
		devices = slices.DeleteFunc(lastGood.Devices(), func(name string) bool { return l.Devices[name] == nil })
		effect = fmt.Sprintf("the devices of the site pack %s are frozen (%s)", s.Folder, strings.Join(devices, ", "))
		if l.bindSitePack(s, field, lastGood, slices.Concat(signatures, review.Read(os.DirFS(l.packDir(s.Folder))))) != nil {
			effect += ", and no keepalive is renewed, since its last good copy cannot be used either"
		}
	}
	for _, name := range devices {
		d := l.Devices[name]
		if !d.Frozen {
			d.Frozen, d.FrozenFor = true, s.Folder
		}
		d.LacksRules = d.LacksRules || s.Pack.Digest == ""
	}
	l.AddSitePack(s)
	l.Faults = append(l.Faults, packFault(s.Key(), effect, problems))
}

func packFault(of, effect string, problems tomlfile.Problems) fault.Fault {
	f := faultOf(fault.Pack, of, effect, problems, thenReload)
	f.Remedy = "put back a pack that `reeflexd check` passes (" + problems[0].Hint + ")" + thenReload
	return f
}
