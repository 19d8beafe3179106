package importers

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"reeflexd/ot"
)

// A likeness tells a column that may have a role from its heading, which is not one of the usual ones.
type likeness struct {
	role role
	// heading matters while no column has the role, and beside even then.
	heading, beside *regexp.Regexp
	advice          string
}

var scaleLike = regexp.MustCompile(`(?i)s[ck]al|fa[ck]tor([^y]|$)|(^|[^a])gain|multipl|divi[sd]|teiler|resolution|auflösung|(^|[^a-z])ratio|` +
	`[ck]oeff|decimals|decimal.?p|nachkomma|precision|accuracy|formula|conversion|transform|exponent|magnif|倍率|系数|精度|增益`)

var likenesses = []likeness{
	{roleTable, regexp.MustCompile(`(?i)(^|[^a-z])(table|area|fc|func|bank|space)|(reg|object|modbus|memory|block|input).*(typ|kind|art$)|功能码`), nil,
		"--table WORD=TABLE says what a word means"},
	{roleType, regexp.MustCompile(`(?i)typ|format|类型`), regexp.MustCompile(`(?i)(^|[^a-z])(un)?sign(ed)?([^a-z]|$)|vorzeichen`),
		"--type NAME=TYPE says what a word means"},
	{roleScale, scaleLike, scaleLike, "a draft without it may show wrong values"},
	{roleOrder, regexp.MustCompile(`(?i)endian|swap|(word|byte).?order`), nil, "without it, the flags give the order of every row"},
	{roleBit, regexp.MustCompile(`(?i)mask|(^|[^a-z])bit([^a-z]|$)`), nil, "without it, a field is read as its whole register"},
}

func headingsFor(of role) *headingList {
	return &headings[slices.IndexFunc(headings, func(h headingList) bool { return h.role == of })]
}

// sample has a column's first cells that are not blank, from rows with an address once that column is known.
func (l *list) sample(column int) (cells []cell) {
	for i := 0; i < len(l.rows) && len(cells) < 500; i++ {
		if c := l.rows[i].at(column); !blank(c) && (!l.has(roleAddress) || isAddress(l.cell(&l.rows[i], roleAddress))) {
			cells = append(cells, c)
		}
	}
	return cells
}

var powerOfTen = regexp.MustCompile(`^[xX×*]?(0[.,]0*1|10{0,6}([.,]0+)?|1/10+)$`)

// suits reports whether a cell has one of a role's own words.
func (l *list) suits(column int, c cell, of role) bool {
	switch of {
	case roleTable:
		return l.tableIn(column, c) != 0
	case roleType:
		return c.text != "" && l.types[typeKey(c.text)] != 0 || isType(c) || l.kepware && fold(c.text) == "default"
	case roleScale:
		return powerOfTen.MatchString(c.text)
	case roleOrder:
		return orders[fold(c.text)] != order{}
	}
	return false
}

// share is the part of a column's cells that suit a role.
func (l *list) share(column int, of role) float64 {
	cells, suited := l.sample(column), 0
	for _, c := range cells {
		if l.suits(column, c, of) {
			suited++
		}
	}
	return float64(suited) / float64(max(len(cells), 1))
}

// weighSpareColumns leaves no column unused in silence that looks as if it changes what a row means.
func (l *list) weighSpareColumns() {
	// A column with nothing but tables or types is that, whatever its heading.
	for _, of := range []role{roleTable, roleType} {
		if pure := slices.DeleteFunc(l.spare(), func(column int) bool { return l.share(column, of) < 1 }); len(pure) == 1 && !l.has(of) && !l.flagged(of) {
			l.columns[of] = pure[0]
		}
	}
	for _, like := range likenesses {
		if l.flagged(like.role) || l.asked("--column "+string(like.role)+"=") || like.role == roleTable && (l.kepware || l.Addressing == "modicon") {
			continue
		}
		var found []string
		for _, column := range l.spare() {
			if words := l.words(column); l.resembles(column, words, &like) {
				found = append(found, fmt.Sprintf("%s (with %s)", l.headingsOf([]int{column}), ot.Few(words, 4)))
				if like.role == roleTable && tableOfFunctions(l.sample(column)[0].text) != 0 {
					like.advice = "the first form reads numbers as function codes, where 3 is holding and 4 input. " +
						"If they are Modicon prefixes, add --table 4=holding --table 3=input"
				}
			}
		}
		if len(found) == 0 {
			continue
		}
		why := fmt.Sprintf("the column %s may give the %s", strings.Join(found, " or "), like.role)
		if column, ok := l.columns[like.role]; ok {
			why += ", as " + l.headingsOf([]int{column}) + " does"
		}
		l.ask(fmt.Sprintf("--column %s=HEADING, or --column %[1]s=", like.role), "%s; %s", why, like.advice)
	}
}

// words has the different cells of a column's sample, quoted.
func (l *list) words(column int) (words []string) {
	for _, c := range l.sample(column) {
		words = append(words, quoted(c.text))
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// mostTableWords is more than the ways in which one list writes four tables. A column with more is prose.
const mostTableWords = 12

func (l *list) resembles(column int, words []string, like *likeness) bool {
	heading, vacant := l.header.at(column).text, !l.has(like.role)
	switch {
	case len(words) == 0:
		return false
	case like.beside != nil && like.beside.MatchString(heading):
		return true
	case like.role == roleScale:
		// Counts and intervals are powers of ten too, but then they seldom differ from row to row.
		varies := len(words) > 1 || strings.HasPrefix(words[0], `"0`) || l.header.line == 0 && words[0] != `"1"`
		return vacant && varies && l.share(column, roleScale) > 0.75
	case l.share(column, like.role) > 0.5:
		return true
	case like.role == roleTable && len(words) > mostTableWords:
		return false
	}
	return vacant && (like.heading.MatchString(heading) || headingsFor(like.role).rank(heading) >= 0)
}
