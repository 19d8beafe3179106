package importers

import (
	"regexp"
	"strconv"
	"strings"

	"reeflexd/internal/pack/draft"
	"reeflexd/ot"
)

// A doubt is raised by a row's prose, which is too loose to change a point or to skip it.
type doubt string

const (
	halfOfAValue doubt = "may be half of a 32-bit value, with the register before it"
	scaleInProse doubt = "may have a scale that only its text gives"
)

var (
	halfName   = regexp.MustCompile(`(?i)^(.+)[ _(-](l|lo|low|lsw|lsb|h|hi|high|msw|msb)([ _]?word)?\)?$`)
	proseScale = regexp.MustCompile(`(?i)(([\s(\[]x|[×*/]) ?10+\b|\b0[.,]0*1 ?[°%a-z]{1,4}[)\]]|tenths)`)
)

// raiseDoubts marks a point in the draft, and keeps its line for a note.
func (l *list) raiseDoubts(r *row, p *draft.Point) {
	raise := func(d doubt) {
		p.Notes, l.doubts[d] = append(p.Notes, "check: it "+string(d)), append(l.doubts[d], strconv.Itoa(r.line))
	}
	if before := &l.before; before.Area == p.Area && before.Number+1 == p.Number && before.Words()+p.Words() == 2 && halves(before.Name, p.Name) {
		raise(halfOfAValue)
	}
	l.before = *p
	if p.Scale != 0 && p.Scale != 1 {
		return
	}
	for _, text := range [...]string{p.Name, l.cell(r, roleDescription).text, l.cell(r, roleNotes).text} {
		if proseScale.MatchString(text) {
			raise(scaleInProse)
			return
		}
	}
}

func halves(a, b string) bool {
	first := halfName.FindStringSubmatch(a)
	if first == nil {
		return false
	}
	second := halfName.FindStringSubmatch(b)
	return second != nil && first[1] == second[1] && !strings.EqualFold(a, b)
}

func (l *list) noteDoubts() {
	for _, d := range [...]doubt{halfOfAValue, scaleInProse} {
		if lines := l.doubts[d]; len(lines) > 0 {
			l.notef("check line %s: the row %s", ot.Few(lines, 10), d)
		}
	}
}
