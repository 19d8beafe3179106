package importers

import (
	"errors"
	"fmt"
	"slices"

	"reeflexd/internal/pack/draft"
	"reeflexd/ot"
)

// A list is a sheet with one register to a row. A row whose reading needs an
// answer asks for it and goes on with a stand-in, so one pass finds all questions.
type list struct {
	*Options
	*Result
	Questions

	header  row
	rows    []row
	columns map[role]int
	types   map[string]ot.Type
	tables  map[string]ot.Area
	kepware bool
	// width is the number of columns.
	width int
	// sizeBits is what the size column counts: registers, bytes or bits.
	sizeBits int
	title    title
	// fields is the number that rows of this file have.
	fields int
	// otherHeader is the line of a later header with other columns, while the rows at hand are under it.
	otherHeader int
	// devices is set where the rows belong to more than one.
	devices   bool
	pointZero bool
	// before is the last point that was read, and doubts has the lines of each.
	before draft.Point
	doubts map[doubt][]string
}

func readList(s *sheet, format string, o *Options) (*Result, error) {
	at, score := findHeader(s, o)
	if score == 0 && (o.addressColumn() == 0 || len(s.rows) == 0) {
		return nil, noHeader(s)
	}
	l := &list{Options: o, columns: map[role]int{}, types: o.typeNames(), tables: o.tableNames(), doubts: map[doubt][]string{}, Result: &Result{
		Format: format + ", a register list",
		Draft: &draft.Draft{
			Description: "A draft from a register list", Notes: []string{vendorsRange},
			Modbus: &draft.Modbus{Addressing: o.Addressing, WordOrder: o.WordOrder, ByteOrder: o.ByteOrder},
		},
	}}
	if l.header, l.rows = s.rows[at], s.rows[at+1:]; score == 0 {
		l.header, l.rows = numberedHeader(s.rows), s.rows
	}
	for i := range at {
		l.noteTitle(&s.rows[i])
	}
	if err := l.prepare(); err != nil {
		return nil, err
	}
	for i := range l.rows {
		p, cause := l.point(&l.rows[i])
		if len(l.Questions) == 0 {
			l.add(l.rows[i].line, p, cause)
		}
		if err := o.Progress(i+1, len(l.rows)); err != nil {
			return nil, err
		}
	}
	l.noteDoubts()
	return l.Result, l.err()
}

const vendorsRange = "A vendor's range is what the device accepts. It is not a safe range."

func (l *list) prepare() error {
	if len(l.rows) == 0 {
		return fmt.Errorf("there is no row under the header on line %d", l.header.line)
	}
	l.fields = max(l.header.fields, usualFields(l.rows))
	l.width = len(l.header.cells)
	for i := range l.rows {
		if !l.shifted(&l.rows[i]) {
			l.width = max(l.width, len(l.rows[i].cells))
		}
	}
	if err := l.filter(); err != nil {
		return err
	}
	if err := l.assignColumns(); err != nil {
		return err
	}
	if !l.has(roleAddress) {
		return l.noAddresses()
	}
	if l.kepware {
		l.Format = "Kepware's tag CSV"
	}
	if l.Addressing == "" {
		l.ask("--addressing wire|one-based|modicon", "whether the first holding register is numbered 0, 1 or 40001")
	}
	l.pointZero, l.sizeBits = l.writesPointZero(), l.sizeUnit()
	l.noteColumns()
	if column, ok := l.columns[roleDevice]; ok {
		values := l.distinct(column)
		if l.devices = len(values) > 1; l.devices {
			l.notef("the rows are of %d devices (%s); for a pack of one, add --where %s",
				len(values), ot.Few(values, 2), quoted(l.header.at(column).text+"=VALUE"))
		}
	}
	return nil
}

func usualFields(rows []row) (fields int) {
	counts := map[int]int{}
	for _, r := range rows {
		if counts[r.fields]++; counts[r.fields] > counts[fields] {
			fields = r.fields
		}
	}
	return fields
}

var reserved = []string{"reserved", "reserve", "spare", "unused", "notused"}

// point reads a row. With an error, only its name is of use.
func (l *list) point(r *row) (p draft.Point, err error) {
	p.Name, p.Description = l.cell(r, roleName).text, l.cell(r, roleDescription).text
	if p.Name == "" {
		p.Name = p.Description
	} else if p.Description == "" && draft.Plain(p.Name) != p.Name {
		p.Description = p.Name
	}
	switch l.noteTitle(r); {
	case l.startsTable(r):
		return draft.Point{}, errors.New("it is another header; if its rows are in another Modbus table than the flags say, import them by themselves")
	case l.otherHeader > 0:
		return p, fmt.Errorf("it is under the header on line %d, which has other columns; import that table by itself", l.otherHeader)
	case l.shifted(r):
		return p, errors.New("it has more cells than the header; a separator or a decimal comma inside a cell needs quotes")
	case slices.Contains(reserved, fold(p.Name)):
		return p, errors.New("it is reserved")
	}
	for _, step := range []func(*row, *draft.Point) error{l.place, l.scale, l.unit, l.checkSign, l.order} {
		if err := step(r, &p); err != nil {
			return p, err
		}
	}
	l.describe(r, &p)
	l.raiseDoubts(r, &p)
	return p, nil
}

// startsTable reports whether a row is a header, and notes whether the columns are still the first one's.
func (l *list) startsTable(r *row) bool {
	if isAddress(l.cell(r, roleAddress)) || headerScore(r, l.Options) < 2 {
		return false
	}
	l.otherHeader = r.line
	if slices.EqualFunc(r.cells, l.header.cells, func(a, b cell) bool { return fold(a.text) == fold(b.text) }) {
		l.otherHeader = 0
	}
	return true
}

// shifted reports whether a separator inside a cell has moved the cells after it.
func (l *list) shifted(r *row) bool {
	return r.fields > l.fields || r.fields > 0 && len(r.cells) > l.header.fields
}

// describe keeps what the vendor says of a point's values, as comments.
func (l *list) describe(r *row, p *draft.Point) {
	note := func(label, text string) {
		if text != "" {
			p.Notes = append(p.Notes, label+": "+text)
		}
	}
	if l.devices {
		note("device", l.cell(r, roleDevice).text)
	}
	note("vendor's values", l.cell(r, roleValues).text)
	note("vendor's range", l.cell(r, roleRange).text)
	note("vendor's minimum", bound(l.cell(r, roleMin)))
	note("vendor's maximum", bound(l.cell(r, roleMax)))
	if access := l.cell(r, roleAccess).text; access != "" {
		p.Notes = append(p.Notes, accessNote(access))
	}
	note("vendor's note", l.cell(r, roleNotes).text)
}

func accessNote(access string) string {
	if writable, known := mayWrite(access); writable {
		access = "writable"
	} else if known {
		access = "read only"
	}
	return "vendor's access: " + access
}

func mayWrite(access string) (writable, known bool) {
	switch fold(access) {
	case "rw", "w", "wo", "wr", "readwrite", "write", "writeonly", "yes", "y", "true":
		return true, true
	case "r", "ro", "read", "readonly", "no", "n", "false":
		return false, true
	}
	return false, false
}
