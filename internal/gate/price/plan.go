package price

import (
	"sync"

	"reeflexd/decide/holds"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/history"
	"reeflexd/mapping"
	"reeflexd/mapping/expression"
	"reeflexd/ot"
)

// A Plan is all that is worked out about one request, under one configuration.
// It is made, recalled, read for, interpreted and judged, in that order.
type Plan struct {
	Config  *config.Config
	Client  *config.Client
	Request *ot.Request
	// Encoded is nil for a request from the wire.
	Encoded *Encoded
	Session string
	// Stranger is a client that the configuration does not know. It is priced
	// as if it might write everything, for a device that observes.
	Stranger bool
	// Renamed has the names that reloads have given the client since the request entered. Its trips have gone to those.
	Renamed []string
	// NotValid is a client outside its valid time.
	NotValid bool
	// trial only tries out another value, or fewer readings, for some other plan.
	trial bool
	// forecast prices a recipe's step ahead of time, on the courses that the steps before it will have left.
	forecast        bool
	forecastCourses map[*mapping.Parameter]*history.Course

	Items       []Item
	byParameter map[*mapping.Parameter]*Item
	// safe has the places of the items with a safe value, since each item with a rule may ask for the stops.
	safe []int
	// carries has what the request's stops carry.
	carries map[*mapping.Parameter]bool
	// rulesNeeded has the rules whose points are among the readings, with true if those of other devices are too.
	rulesNeeded map[*mapping.Rule]bool
	// Concerned has the other parameters that they concern. It may be shared, and is only read.
	Concerned map[*history.Point]history.Concern
	// DeniedUnread is denied whatever the device holds, and PassesUnread passes whatever it holds: neither is read for.
	DeniedUnread, PassesUnread bool

	// Snapshot is the read of the request's own device. It lies in own, unless the plan tries out another's.
	*Snapshot
	own Snapshot
	// Others is nil unless a rule names another device. Unread names its points that could have changed the verdict, had they been read.
	Others *Others
	Unread []string
	// work is what its rules have asked of the solver, and looked counts their operands and terms. Tried adds up the effort of its trials.
	work          expression.Work
	looked, tried int
	// situation is nil until a rule is asked.
	situation *situation
	// inForce has the room for the items' lists.
	inForce []ot.Value
	// fills has the fields that a write in units must send along with its own.
	fills []ot.Write
	// rejections has, by name and by physical address, the writes that operators have rejected. It is made when it is needed.
	rejections map[string][]rejectedWrite

	Price
}

var plans = sync.Pool{New: func() any {
	return &Plan{byParameter: map[*mapping.Parameter]*Item{}, carries: map[*mapping.Parameter]bool{}, rulesNeeded: map[*mapping.Rule]bool{}}
}}

// NewPlan splits a request. Its device must be in the configuration.
func NewPlan(cfg *config.Config, request *ot.Request) *Plan {
	p := plans.Get().(*Plan)
	p.begin(cfg, request)
	return p
}

func (p *Plan) begin(cfg *config.Config, request *ot.Request) {
	p.Config, p.Request, p.Client = cfg, request, cfg.Clients[request.Client.Name]
	p.Snapshot, p.own.Device = &p.own, cfg.Devices[request.Device]
	if p.Stranger = p.Client == nil; p.Stranger {
		p.Client = &config.Client{Name: request.Client.From.String(), Budgets: cfg.Budgets}
		if !request.Client.From.IsValid() { // the master of a serial line
			p.Client.Name = p.Device.Listen
		}
	}
	p.Session = p.Client.Session(p.Device.Environment)
	p.split()
}

// Recycle keeps the plan's room for another request.
func (p *Plan) Recycle() {
	p.clear()
	plans.Put(p)
}

func (p *Plan) clear() {
	clear(p.Items)
	clear(p.byParameter)
	clear(p.carries)
	clear(p.rulesNeeded)
	clear(p.inForce)
	p.own.empty()
	p.reset(View{})
	*p = Plan{
		Items: p.Items[:0], byParameter: p.byParameter, safe: p.safe[:0], carries: p.carries, rulesNeeded: p.rulesNeeded,
		own: p.own, inForce: p.inForce[:0], Price: p.Price,
	}
}

// UseHistory joins a plan to the histories of its points, no later than it is read for.
func (p *Plan) UseHistory(known *history.Set, now holds.Instant) {
	p.Snapshot.UseHistory(known, now)
	for i := range p.Items {
		if it := &p.Items[i]; it.Point != nil {
			it.History = p.HistoryOf(it.Point.Parameter)
		}
	}
	if p.NotValid = !p.Client.Valid.At(now.Wall); p.NotValid {
		// Not even its stops count as such, or they would cancel the writes of others.
		for i := range p.Items {
			p.Items[i].permitted, p.Items[i].Carried = false, false
		}
		p.DeniedUnread = true
	}
	p.ListConcerned()
}

// Observing reports whether the request's device only observes.
func (p *Plan) Observing() bool { return p.Device.Mode == config.Observe }

// Ref names an item's point, or else its cell.
func (p *Plan) Ref(it *Item) string {
	if it.Point == nil {
		return p.Device.Name + " " + it.Writes[0].Address.String()
	}
	return it.History.Ref
}

// Call returns the call of a recipe of which the request is a step, or nil.
func (p *Plan) Call() *Call {
	if p.Encoded == nil || p.Encoded.Step == nil {
		return nil
	}
	return p.Encoded.Step.call
}

// Any reports whether some item matches.
func (p *Plan) Any(is func(*Item) bool) bool { return p.First(is) != nil }

// First returns the first item that matches, or nil.
func (p *Plan) First(is func(*Item) bool) *Item {
	for i := range p.Items {
		if is(&p.Items[i]) {
			return &p.Items[i]
		}
	}
	return nil
}
