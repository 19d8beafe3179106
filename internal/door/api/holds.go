package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"reeflexd/decide/holds"
	"reeflexd/internal/config"
	"reeflexd/internal/door/view"
	"reeflexd/internal/gate"
	"reeflexd/internal/gate/state"
)

const (
	defaultPage = 100
	maxPage     = 1000
)

type page struct {
	Items []view.Hold `json:"items"`
	Count int         `json:"count"`
	Next  *string     `json:"next_cursor"`
}

// A listing's cursor is a hold's number, so it outlives the hold and any change of its status.
type listing struct {
	status holds.Status
	limit  int
	after  uint64
}

func listingOf(query url.Values) (l listing, err error) {
	if l.status = holds.Status(query.Get("status")); l.status == "all" {
		l.status = ""
	}
	if l.status != "" && !slices.Contains(holds.Statuses, l.status) {
		return l, fmt.Errorf("status must be all, or one of %v", holds.Statuses)
	}
	if l.limit, err = strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(defaultPage))); err != nil {
		return l, errors.New("limit must be a whole number")
	}
	l.limit = min(max(l.limit, 1), maxPage)
	if l.after, err = strconv.ParseUint(cmp.Or(query.Get("cursor"), "0"), 10, 64); err != nil {
		return l, errors.New("cursor must be the next_cursor of an earlier page")
	}
	return l, nil
}

func (c *call) sees(h *state.Hold) bool { return c.Person != "" || h.Client == c.Client }

func (s *Server) listHolds(c *call) {
	l, err := listingOf(c.r.URL.Query())
	if err != nil {
		c.fail(invalidRequest, err.Error())
		return
	}
	found := slices.DeleteFunc(s.gate.Holds(), func(h *state.Hold) bool {
		return !c.sees(h) || h.Number <= l.after || l.status != "" && h.Status != l.status
	})
	p := page{Count: min(len(found), l.limit)}
	for i := range p.Count {
		p.Items = append(p.Items, view.HoldOf(found[i]))
	}
	if len(found) > p.Count {
		p.Next = new(strconv.FormatUint(found[p.Count-1].Number, 10))
	}
	answer(c, http.StatusOK, p)
}

func (s *Server) showHold(c *call) {
	h, err := s.gate.Hold(c.r.PathValue("id"))
	if err != nil || !c.sees(&h) {
		c.fail(notFound, "")
		return
	}
	answer(c, http.StatusOK, view.HoldOf(&h))
}

type resolution struct {
	Decision  gate.Choice `json:"decision"`
	Principal *principal  `json:"principal"`
	Reason    string      `json:"reason"`
}

// A principal is whom a request claims to come from. Only the token proves it.
type principal struct {
	Type config.Kind `json:"type"`
	ID   string      `json:"id"`
}

func (s *Server) resolve(c *call) {
	r, ok := decode[resolution](c)
	if !ok {
		return
	}
	person := c.config.People[c.Person]
	switch claim := r.Principal; {
	case claim == nil, person == nil, !person.Is(config.Operator):
	case claim.Type == "" || claim.ID == "":
		c.refuseAct(invalidRequest, "a principal needs a type and an id; it may also be left out")
		return
	case !strings.EqualFold(string(claim.Type)+":"+claim.ID, person.Principal()):
		c.refuseAct(principalMismatch, "the token is that of "+person.Principal())
		return
	}
	h, err := s.gate.Resolve(c.r.Context(), gate.Act{Person: c.Person, Reason: r.Reason}, c.r.PathValue("id"), r.Decision)
	conclude(c, err, func() view.Hold { return view.HoldOf(&h) })
}
