package price

import (
	"maps"
	"math"

	"reeflexd/internal/gate/history"
	"reeflexd/mapping"
)

// distinctLists returns each list that some item has, once. Many items share one.
func (p *Plan) distinctLists(listOf func(*Item) []*mapping.Parameter) (lists [][]*mapping.Parameter) {
	var met map[**mapping.Parameter]bool
	for i := range p.Items {
		if list := listOf(&p.Items[i]); len(list) > 0 && !met[&list[0]] {
			if met == nil {
				met = map[**mapping.Parameter]bool{}
			}
			met[&list[0]], lists = true, append(lists, list)
		}
	}
	return lists
}

// StopLists returns the lists of what the request's stops concern: those that the pack names, or the others.
func (p *Plan) StopLists(named bool) [][]*mapping.Parameter {
	return p.distinctLists(func(it *Item) []*mapping.Parameter {
		if it.WritesStop() && it.Point.NamesStops == named {
			return it.Point.Stops
		}
		return nil
	})
}

// ListConcerned finds the other parameters that the request's stops concern.
func (p *Plan) ListConcerned() {
	p.Concerned = nil
	lists := 0
	for _, named := range [...]bool{false, true} {
		for _, list := range p.StopLists(named) {
			found := p.known.Concerns(p.Device, list, named)
			if lists++; lists == 1 {
				p.Concerned = found
				continue
			}
			if lists == 2 {
				p.Concerned = maps.Clone(p.Concerned)
			}
			maps.Copy(p.Concerned, found)
		}
	}
}

// LastStop is the number of the client's last stop of the request's points. Of several it is the oldest, and 0 if one has none.
func (p *Plan) LastStop() uint64 {
	oldest := uint64(math.MaxUint64)
	for i := range p.Items {
		if it := &p.Items[i]; it.WritesStop() {
			oldest = min(oldest, it.History.Stoppers[p.Client.Name].Number)
		}
	}
	return oldest
}

// Running counts the concerned parameters that are not known to be stopped, and those among them that were only rewritten.
func (p *Plan) Running() (n, rewritten int) {
	last := p.LastStop()
	for m := range p.Concerned {
		if m.ChangedSince(last) {
			if n++; m.Rewritten {
				rewritten++
			}
		}
	}
	return n, rewritten
}

// stopsItsPoint reports whether an item is a stop that does more than repeat its client's last write.
func (p *Plan) stopsItsPoint(it *Item) bool {
	if !it.WritesStop() {
		return false
	}
	_, repeated := it.History.Stoppers[p.Client.Name]
	return !repeated
}

// StopsSomething reports whether the request has a stop that is more than a repeat.
func (p *Plan) StopsSomething() bool {
	running, _ := p.Running()
	return running > 0 || p.Any(p.stopsItsPoint)
}

// StopsAfresh is StopsSomething, or a stop that the device has never confirmed.
func (p *Plan) StopsAfresh() bool { return p.StopsSomething() || p.Any(p.unconfirmed) }

func (p *Plan) unconfirmed(it *Item) bool {
	return it.WritesStop() && !it.History.Stoppers[p.Client.Name].Acknowledged
}

// MayStop reports whether only the read can tell if an item is a fresh stop.
func (p *Plan) MayStop(it *Item) bool {
	return it.Tracked() && it.permitted && !it.Resolved && !it.Kept && !it.Partial && len(it.Point.Safe) > 0 &&
		!it.History.Stoppers[p.Client.Name].Acknowledged
}

// StopsCyclically reports whether every stop of the request is one that its client sends again and again.
func (p *Plan) StopsCyclically() bool {
	return !p.Any(func(it *Item) bool {
		if !it.WritesStop() {
			return false
		}
		s := it.History.Stoppers[p.Client.Name]
		return s.Idle < history.IdleRepeats || !s.InStep(p.Entered.Uptime, p.Settle())
	})
}

// Stopped lists the points whose holds, approvals and recipes a request that was read for would end,
// and reports whether it stops something. A cyclic stop may be another motor's, so it ends only those that the pack names.
func (p *Plan) Stopped() (refs []string, something bool) {
	running, _ := p.Running()
	others := running > 0
	for i := range p.Items {
		if it := &p.Items[i]; it.Counts && (p.unconfirmed(it) || others && it.WritesStop()) {
			refs, others = append(refs, it.History.Ref), others || p.stopsItsPoint(it)
		}
	}
	if others {
		cyclic := p.StopsCyclically()
		for m, c := range p.Concerned {
			if c.Named || !cyclic {
				refs = append(refs, m.Ref)
			}
		}
	}
	return refs, others
}

// LooksRepeated reports whether, as far as is known before the read, the request changes nothing.
func (p *Plan) LooksRepeated() bool {
	return !p.DeniedUnread && !p.Any(func(it *Item) bool {
		if !it.Reaches() || it.Stops() || it.Carried {
			return false
		}
		free := !it.wears && (it.Point.Keepalive || history.ShownBy(it.Point) != nil)
		if it.ranges != nil {
			return !free || !it.hasElements(it.History.Current())
		}
		if !it.Resolved {
			return !free || it.Partial || !it.History.SentRaw.Equal(it.Raw(0))
		}
		return !free || !it.History.Current().Equal(it.To.Value.Abridged())
	})
}
