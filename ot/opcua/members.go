package opcua

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gopcua/opcua/ua"

	"reeflexd/ot"
	"reeflexd/ot/opcua/wire"
)

// Gate is the gate as an OPC UA relay needs it.
type Gate interface {
	ot.Gate
	// MapsMembers reports whether a device's pack has points inside a node's structure. It never blocks.
	MapsMembers(device string, node ot.Address) bool
	// LimitsArgumentsAfter reports whether its pack limits an argument of a method that follows some other. It never blocks.
	LimitsArgumentsAfter(device string, method ot.Address, argument int) bool
}

// cells is a Write or a Call as the gate sees it.
type cells struct {
	writes []ot.Write
	// operations counts those of the request. Where a structure became several writes, of has the operation of each write.
	operations int
	of         []int
	// layouts has what each structure was taken apart by, under its node, and items counts the elements in them all.
	layouts map[string]*layout
	items   int
	// read is set once the gate has read for them.
	read bool
}

// takeApart replaces each structure that the pack maps by members with those members. One that it cannot lay
// out stays whole and unknown, which denies the request. A stop may wait behind it, so it goes by the
// last layout that fits, and leaves it to the read before the verdict to confirm that.
func (s *session) takeApart(x *exchange, operations []wire.Write, whole []ot.Write) cells {
	c := cells{writes: whole, operations: len(whole)}
	byMembers := func(w ot.Write) bool { return w.Member == "" && x.conn.gate.MapsMembers(x.conn.Name, w.Address) }
	if !slices.ContainsFunc(whole, byMembers) {
		return c
	}
	ctx, cancel := context.WithTimeout(s.ctx, x.patience())
	defer cancel()
	c.writes, c.layouts = nil, map[string]*layout{}
	var failure error
	for i, w := range whole {
		members := []ot.Write{w}
		switch {
		case !byMembers(w):
		case failure != nil:
			// The request is denied already, so the device is asked nothing more.
			members[0].Value = ot.UnknownBecause(errors.New("an earlier structure of the request cannot be laid out"))
		default:
			if members, failure = c.open(ctx, s.up, w.Address, &operations[i]); failure != nil {
				members = []ot.Write{{Address: w.Address, Value: ot.UnknownBecause(failure)}}
			}
		}
		c.writes, c.of = append(c.writes, members...), append(c.of, slices.Repeat([]int{i}, len(members))...)
	}
	return c
}

func (c *cells) open(ctx context.Context, u *upstream, at ot.Address, w *wire.Write) ([]ot.Write, error) {
	value := cmp.Or(w.Unsettled, w.Value)
	switch {
	case !value.Known():
		return nil, errors.New("it is null, or has a status other than Good")
	case c.layouts[at.Name] != nil:
		return nil, errors.New("the request writes it twice")
	}
	s, err := u.open(ctx, w.Node, value, time.Time{})
	if err != nil {
		return nil, err
	}
	if c.items += s.Items; len(c.writes)+len(s.Members) > wire.MaxMembers || c.items > wire.MaxElements {
		return nil, fmt.Errorf("the request has more than %d members, or more than %d elements in them", wire.MaxMembers, wire.MaxElements)
	}
	w.Settle(s.Structure)
	c.layouts[at.Name] = s.layout
	members := make([]ot.Write, len(s.Members))
	for i, m := range s.Members {
		members[i] = ot.Write{Address: at.Inside(m.Path), Value: m.Value}
	}
	return members, nil
}

// statuses gives each operation the answer to the first of its writes that was refused for itself.
func (c *cells) statuses(result ot.Result) []ua.StatusCode {
	statuses := slices.Repeat([]ua.StatusCode{statusOf(result.Answer)}, c.operations)
	blamed := make([]bool, c.operations)
	for i, answer := range result.Items[:min(len(result.Items), len(c.writes))] {
		if c.of != nil {
			i = c.of[i]
		}
		if !blamed[i] {
			statuses[i], blamed[i] = statusOf(answer), answer != ot.Withheld
		}
	}
	return statuses
}

// structures has the nodes whose members a Read has asked for.
type structures map[string]opened

// readMembers takes apart the values that were read, by layouts that the device confirms after that read.
func (u *upstream) readMembers(ctx context.Context, spans []ot.Span, values []ot.Value, whole map[string]*ot.Value) (structures, error) {
	read, found, size := time.Now(), structures{}, 0
	members, problems := map[ot.Address]ot.Value{}, map[string]error{}
	for name, value := range whole {
		node, _ := u.table.Load().Find(name)
		s, err := u.open(ctx, node, *value, read)
		switch {
		case errors.Is(err, ot.ErrSilent) || errors.Is(err, ot.ErrUnreachable):
			return nil, err
		case !value.Known():
			problems[name] = errors.New("the device gives no good value for its structure")
		case err != nil:
			problems[name] = fmt.Errorf("its node's value cannot be taken apart: %w", err)
		default:
			found[name] = s
			for _, m := range s.Members {
				members[ot.Address{Name: name}.Inside(m.Path)], size = m.Value, size+memberSize+len(m.Path)+m.Value.Size()
			}
		}
		if size > maxMembersRead {
			return nil, ot.ErrTooLong
		}
	}
	for i, span := range spans {
		switch value, has := members[span.Address]; {
		case has:
			values[i] = value
		case problems[span.Name] != nil && span.IsMember():
			values[i] = ot.UnknownBecause(problems[span.Name])
		case span.IsMember() && whole[span.Name] != nil:
			values[i] = ot.UnknownBecause(whyMissing(found[span.Name].Members, span.Path()))
		}
	}
	return found, nil
}

const (
	// memberSize is about what a member takes in memory, besides its path and its value.
	memberSize = 256
	// maxMembersRead leaves room for the structures of any one request.
	maxMembersRead = 2 * ot.MaxRead
)

var (
	errNoMember  = errors.New("the device's structure has no such member at present; names are compared with their case")
	errNotAValue = errors.New("it is a structure, or of a type that is left open, and no single value")
)

func whyMissing(members []wire.Member, path string) error {
	if inside := func(m wire.Member) bool {
		return len(m.Path) > len(path) && m.Path[:len(path)] == path && (m.Path[len(path)] == '.' || m.Path[len(path)] == '[')
	}; slices.ContainsFunc(members, inside) {
		return errNotAValue
	}
	return errNoMember
}

// Read fails if a structure of the request was taken apart by a layout that no longer holds.
func (l *link) Read(ctx context.Context, _ ot.Lane, spans []ot.Span, values []ot.Value) error {
	read, err := l.readSpans(ctx, spans, values)
	l.cells.read = true
	for name, s := range read {
		if used := l.cells.layouts[name]; used != nil && used.name == s.layout.name && !used.holdsFor(s.layout.answers) {
			return ot.ErrRedefined
		}
	}
	return err
}

// doubtUnread is for a request that was refused unread, which a layout from before a download may have caused.
func (l *link) doubtUnread() {
	for _, used := range l.cells.layouts {
		if !l.cells.read {
			l.layouts.doubt(used)
		}
	}
}

// assemble puts the members of a write in units into their structures, as the gate has read those for its verdict.
func (read structures) assemble(writes []ot.Write) (whole []ot.Write, _ error) {
	changes := map[string]map[string]ot.Value{}
	for _, w := range writes {
		switch {
		case !w.IsMember():
			whole = append(whole, w)
		case w.Keep != 0:
		case changes[w.Name] == nil:
			changes[w.Name], whole = map[string]ot.Value{w.Path(): w.Value}, append(whole, ot.Write{Address: w.WholeNode()})
		default:
			changes[w.Name][w.Path()] = w.Value
		}
	}
	for i, w := range whole {
		if w.Value.Known() || changes[w.Name] == nil {
			continue
		}
		if read[w.Name].Structure == nil {
			return nil, fmt.Errorf("%s could not be read, so its other members cannot be kept", w.Address)
		}
		var err error
		if whole[i].Value, err = read[w.Name].With(changes[w.Name]); err != nil {
			return nil, fmt.Errorf("%s: %w", w.Address, err)
		}
	}
	return whole, nil
}

// Members lists the members of a node's structure, with their values now.
func (v *ReadSession) Members(ctx context.Context, node string) ([]wire.Member, error) {
	ctx, cancel := context.WithTimeout(ctx, v.timeout)
	defer cancel()
	form := make([]ot.Value, 1)
	read, err := v.session.readSpans(ctx, []ot.Span{{Address: ot.Address{Name: node}.Inside(ot.FormOf("")), Cells: 1}}, form)
	if err != nil || read[node].Structure == nil {
		return nil, errors.Join(err, form[0].WhyUnknown())
	}
	return read[node].Members, nil
}
