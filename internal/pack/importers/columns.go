package importers

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"reeflexd/ot"
)

// column finds one by its heading or its number, or is -1.
func (l *list) column(heading string) int {
	if n := columnNumber(heading); n > 0 && n <= l.width {
		return n - 1
	}
	return slices.IndexFunc(l.header.cells, func(c cell) bool { return sameHeading(c.text, heading) })
}

func (l *list) noColumn(heading string) error {
	if l.header.line == 0 {
		return fmt.Errorf("there is no column %s; with no header, they are numbered 1 to %d", quoted(heading), l.width)
	}
	return fmt.Errorf("line %d has no column %s, only %s", l.header.line, quoted(heading), l.headingsOf(l.spare()))
}

func (l *list) headingsOf(columns []int) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		if names[i] = quoted(l.header.at(column).text); l.header.line == 0 || l.header.at(column).text == "" {
			names[i] = strconv.Itoa(column + 1)
		}
	}
	return strings.Join(names, ", ")
}

// spare lists the columns that have a heading or cells, and no role yet.
func (l *list) spare() (columns []int) {
	used := slices.Collect(maps.Values(l.columns))
	for i := range l.width {
		if c := l.header.at(i); !slices.Contains(used, i) && (c.text != "" || l.filled(i) > 0) && (!l.kepware || !slices.Contains(kepwareColumns, fold(c.text))) {
			columns = append(columns, i)
		}
	}
	return columns
}

// assignColumns gives each role its column: first those that flags name, then by their headings, and then by their cells.
func (l *list) assignColumns() error {
	l.kepware = l.column("Tag Name") >= 0 && l.column("Respect Data Type") >= 0
	for _, name := range slices.Sorted(maps.Keys(l.Columns)) {
		if heading := l.Columns[name]; heading != "" {
			column := l.column(heading)
			if column < 0 {
				return l.noColumn(heading)
			}
			l.columns[role(name)] = column
		}
	}
	for i := range headings {
		if !l.flagged(headings[i].role) {
			l.assign(&headings[i])
		}
	}
	if !l.flagged(roleOffset) {
		l.askOffset()
	}
	l.weighSpareColumns()
	return nil
}

func (l *list) flagged(of role) bool {
	_, ok := l.Columns[string(of)]
	return ok
}

// filled counts the rows that have something in a column.
func (l *list) filled(column int) (rows int) {
	for i := range l.rows {
		if !blank(l.rows[i].at(column)) {
			rows++
		}
	}
	return rows
}

func (l *list) assign(h *headingList) {
	candidates := slices.DeleteFunc(l.spare(), func(column int) bool {
		return h.rank(l.header.at(column).text) < 0 || !l.holds(column, h)
	})
	slices.SortStableFunc(candidates, func(a, b int) int { return h.rank(l.header.at(a).text) - h.rank(l.header.at(b).text) })
	if len(candidates) > 1 && h.vital {
		l.ask("--column "+string(h.role)+"=HEADING", "several columns could be the %s: %s", h.role, l.headingsOf(candidates))
	}
	// A column of names may have only those that differ from another column's.
	for h.role == roleName && len(candidates) > 1 && 2*l.filled(candidates[0]) < l.filled(candidates[1]) {
		candidates = candidates[1:]
	}
	if len(candidates) > 0 {
		l.columns[h.role] = candidates[0]
	}
}

// holds reports whether any cell of a column suits a role.
func (l *list) holds(column int, h *headingList) bool {
	// One "coil" does not make a column of types one of tables.
	if h.role == roleTable && fold(l.header.at(column).text) == "type" {
		return l.share(column, roleTable) > 0.5
	}
	return slices.ContainsFunc(l.rows, func(r row) bool {
		c := r.at(column)
		if h.role == roleType || h.role == roleTable {
			return l.suits(column, c, h.role)
		}
		return c.text != "" && (h.fits == nil || h.fits(c))
	})
}

// askOffset is for a heading that some lists give to the address, and others to a term of the value.
func (l *list) askOffset() {
	column := l.column("offset")
	if slices.Contains(l.spare(), column) && slices.ContainsFunc(l.rows, func(r row) bool { return strings.Trim(r.at(column).text, "0.,-") != "" }) {
		l.ask("--column offset=HEADING, or --column offset=", "the column %s may be added to each value, or be about addresses", l.headingsOf([]int{column}))
	}
}

// cell returns what a row has for a role.
func (l *list) cell(r *row, of role) cell {
	if column, ok := l.columns[of]; ok {
		return r.at(column)
	}
	return cell{}
}

func (l *list) has(of role) bool {
	_, ok := l.columns[of]
	return ok
}

// filter keeps the rows that --where asks for.
func (l *list) filter() error {
	for _, heading := range slices.Sorted(maps.Keys(l.Where)) {
		column, before := l.column(heading), len(l.rows)
		if column < 0 {
			return l.noColumn(heading)
		}
		values := l.distinct(column)
		l.rows = slices.DeleteFunc(l.rows, func(r row) bool { return !strings.EqualFold(r.at(column).text, l.Where[heading]) })
		if len(l.rows) == 0 {
			return fmt.Errorf("no row has %s in the column %s, which has %s", quoted(l.Where[heading]), quoted(heading), ot.Few(values, 40))
		}
		l.notef("--where %s left out %d rows", heading, before-len(l.rows))
	}
	return nil
}

func (l *list) distinct(column int) []string {
	values := map[string]bool{}
	for _, r := range l.rows {
		if text := r.at(column).text; text != "" {
			values[quoted(text)] = true
		}
	}
	return slices.Sorted(maps.Keys(values))
}

// noteColumns shows how the header was understood, so that a wrong reading is seen.
func (l *list) noteColumns() {
	var used []string
	for _, h := range headings {
		if column, ok := l.columns[h.role]; ok {
			used = append(used, string(h.role)+"="+l.headingsOf([]int{column}))
		}
	}
	l.notef("columns: %s", strings.Join(used, " "))
	if spare := l.spare(); len(spare) > 0 {
		l.notef("columns not used: %s", l.headingsOf(spare))
	}
}
