package importers

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"reeflexd/ot"
)

// A role is what a column says about a row. Its name is the one that --column takes.
type role string

const (
	roleAddress     role = "address"
	roleType        role = "type"
	roleTable       role = "table"
	roleBit         role = "bit"
	roleSize        role = "size"
	roleEnd         role = "end"
	roleOrder       role = "order"
	roleScale       role = "scale"
	roleOffset      role = "offset"
	roleName        role = "name"
	roleDescription role = "description"
	roleNotes       role = "notes"
	roleUnit        role = "unit"
	roleAccess      role = "access"
	roleRange       role = "range"
	roleMin         role = "min"
	roleMax         role = "max"
	roleValues      role = "values"
	roleDevice      role = "device"
)

// A heading list has the usual names of one role's column, folded, and the best first.
type headingList struct {
	role  role
	names []string
	// vital marks a role for which the wrong column makes a wrong point, so two candidates are a question.
	vital bool
	// fits tells by their cells between columns whose heading, such as "Register type", has several meanings.
	fits func(cell) bool
}

var headings = []headingList{
	{roleAddress, strings.Fields(`address addr register reg registeraddress regaddress regaddr modbusaddress modbusregister
		pointaddress startaddress startregister registernumber registerno regno holdingregister inputregister pduaddress
		plcaddress addressdec addressdecimal registerdec decaddress addresshex addresshexadecimal registerhex hexaddress
		adresse registeradresse logicaladdress`), true, isAddress},
	{roleTable, strings.Fields(`table registertype regtype objecttype modbustype area memoryarea function functioncode fc type`), true, nil},
	{roleType, strings.Fields(`datatype type format dataformat valuetype registertype modbusregister datentyp typ`), true, nil},
	{roleBit, strings.Fields(`bit bits bitnumber bitno bitposition bitindex bitoffset`), true, nil},
	{roleSize, strings.Fields(`size length len count registercount numberofregisters noofregisters registers words quantity
		sizeofvariable datalength bytes`), false, isCount},
	{roleEnd, strings.Fields(`endaddress addressend endaddr addrend endregister lastregister`), false, isAddress},
	{roleOrder, strings.Fields(`wordorder byteorder endianness endian swap wordswap byteswap`), true, nil},
	{roleScale, strings.Fields(`scale scalefactor scaling scalingfactor factor multiplier divisor divider gain resolution sf
		divisionfactor multiplicationfactor faktor skalierung`), true, nil},
	{roleOffset, strings.Fields(`valueoffset scaleoffset`), true, nil},
	{roleName, strings.Fields(`name tagname tag pointname volttronpointname parametername registername variablename signalname
		parameter variable signal symbol point label title documentedname bezeichnung`), false, nil},
	{roleDescription, strings.Fields(`description desc comment comments notes note remarks remark meaning info beschreibung`), false, nil},
	{roleNotes, strings.Fields(`notes note remarks remark comment comments`), false, nil},
	{roleUnit, strings.Fields(`unit units engunits engineeringunits engineeringunit uom dbusunit einheit`), false, nil},
	{roleAccess, strings.Fields(`access clientaccess rw readwrite writable writeable accesstype zugriff`), false, nil},
	{roleRange, strings.Fields(`range valuerange datarange settingrange rangenotes limits unitsdetails bereich wertebereich`), false, nil},
	{roleMin, strings.Fields(`min minimum minvalue lowlimit lowerlimit`), false, nil},
	{roleMax, strings.Fields(`max maximum maxvalue highlimit upperlimit`), false, nil},
	{roleValues, strings.Fields(`values enum enumeration options states`), false, nil},
	{roleDevice, strings.Fields(`device unitid slaveid slave service dbusservicename`), false, nil},
}

// Roles lists what --column can name.
func Roles() (roles []string) {
	for _, list := range headings {
		roles = append(roles, string(list.role))
	}
	return roles
}

// fold keeps the letters and digits of a heading or a word, in lower case.
func fold(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// rank is a heading's place in the list, or -1. What follows it in brackets may be left out.
func (l *headingList) rank(heading string) int {
	bare, _, _ := strings.Cut(strings.ReplaceAll(heading, "[", "("), "(")
	if i := slices.Index(l.names, fold(heading)); i >= 0 {
		return i
	}
	return slices.Index(l.names, fold(bare))
}

// matches reports whether a heading is the one that a flag names for the role, or else a usual one.
func (l *headingList) matches(heading string, o *Options) bool {
	if chosen := o.Columns[string(l.role)]; chosen != "" && columnNumber(chosen) == 0 {
		return sameHeading(heading, chosen)
	}
	return l.rank(heading) >= 0
}

// columnNumber reads a flag's column that is given as a number, from 1. It is 0 for a heading.
func columnNumber(text string) int {
	n, _ := strconv.ParseUint(text, 10, 16)
	return int(n)
}

// addressColumn is the number by which a flag names that column, or 0. With a number, a list needs no header.
func (o *Options) addressColumn() int { return columnNumber(o.Columns[string(roleAddress)]) }

func sameHeading(a, b string) bool { return a != "" && (a == b || fold(a) != "" && fold(a) == fold(b)) }

// headerWithin is how many rows of titles and notes may stand above the header.
const headerWithin = 50

// findHeader returns the row with the best score, which is 0 if none is a header.
func findHeader(s *sheet, o *Options) (at, score int) {
	for i := range s.rows[:min(len(s.rows), headerWithin)] {
		if own := headerScore(&s.rows[i], o); own > score {
			at, score = i, own
		}
	}
	return at, score
}

// headerScore counts a row's known headings, if an address is among them.
func headerScore(r *row, o *Options) (known int) {
	addressed := false
	for _, c := range r.cells {
		if role := slices.IndexFunc(headings, func(l headingList) bool { return l.matches(c.text, o) }); role >= 0 {
			known, addressed = known+1, addressed || headings[role].role == roleAddress
		}
	}
	if n := o.addressColumn(); n > 0 {
		addressed = known > 1 && r.at(n-1).text != "" && !isAddress(r.at(n-1))
	}
	if !addressed || len(r.cells) < 2 {
		return 0
	}
	return known
}

// numberedHeader stands in for the header of a list that has none.
func numberedHeader(rows []row) row {
	header := row{fields: usualFields(rows)}
	for _, r := range rows {
		for len(header.cells) < len(r.cells) {
			header.cells = append(header.cells, cell{text: strconv.Itoa(len(header.cells) + 1)})
		}
	}
	return header
}

var errNoHeader = fmt.Errorf("none of the first %d rows is a header with an address column; name that with --column address=HEADING, "+
	"or in a list with no header by its number, as in --column address=1", headerWithin)

// noHeader shows the first of the widest rows, to choose the address column from.
func noHeader(s *sheet) error {
	if len(s.rows) == 0 {
		return errNoHeader
	}
	widest := slices.MaxFunc(s.rows[:min(len(s.rows), headerWithin)], func(a, b row) int { return len(a.cells) - len(b.cells) })
	texts := make([]string, len(widest.cells))
	for i, c := range widest.cells {
		texts[i] = quoted(c.text)
	}
	return fmt.Errorf("%w. Line %d has %s", errNoHeader, widest.line, ot.Few(texts, 20))
}
