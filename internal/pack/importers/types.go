package importers

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"reeflexd/internal/pack/draft"
	"reeflexd/ot"
)

// typeWords has the names of IEC 61131-3, of Kepware and of C that leave no doubt about width and sign.
var typeWords = index(map[ot.Type]string{
	ot.Bool:    "bool boolean bit coil",
	ot.Int16:   "int16 sint16 s16 i16 short signed16 signedint16 16bitsigned int16t signedshort",
	ot.Uint16:  "uint16 u16 word ushort unsigned16 unsignedint16 16bitunsigned uint16t unsignedshort enum16 bitfield16 acc16 raw16",
	ot.Int32:   "int32 sint32 s32 i32 dint long signed32 signedint32 32bitsigned int32t signedlong",
	ot.Uint32:  "uint32 u32 udint dword ulong unsigned32 unsignedint32 32bitunsigned uint32t unsignedlong enum32 bitfield32 acc32",
	ot.Int64:   "int64 sint64 s64 i64 lint llong signed64 signedint64 64bitsigned int64t",
	ot.Uint64:  "uint64 u64 ulint lword qword unsigned64 unsignedint64 64bitunsigned uint64t bitfield64 acc64",
	ot.Float32: "float32 f32 fp32 float real single real32 32bitfloat",
	ot.Float64: "float64 f64 fp64 double lreal real64 64bitfloat",
})

// structCodes are those of Python's struct module, in which letter case is the sign.
var structCodes = index(map[ot.Type]string{
	ot.Int16: ">h", ot.Uint16: ">H", ot.Int32: ">i >l", ot.Uint32: ">I >L", ot.Int64: ">q", ot.Uint64: ">Q", ot.Float32: ">f", ot.Float64: ">d",
})

func index[T comparable](lists map[T]string) map[string]T {
	byWord := map[string]T{}
	for meaning, list := range lists {
		for word := range strings.FieldsSeq(list) {
			byWord[word] = meaning
		}
	}
	return byWord
}

var (
	// vagueType is 16 bits to a PLC and 32 to a C compiler.
	vagueType = regexp.MustCompile(`^(u?int|integer|(un)?signed(int(eger)?)?)$`)
	// narrowType is part of a register, or all of one that holds a small number.
	narrowType = regexp.MustCompile(`^(?:(\d|1[0-5])bits?|u8|uint8t?|usint|byte|uchar|unsigned8|(s8|i8|s?int8t?|signed8))$`)
	textType   = regexp.MustCompile(`^(str(ing)?|ascii|char|text|utf8)\d*$`)
)

// splitNumber is in "F3.2" and "U1.6", which say where a decimal point is, and not how many bits there are.
var splitNumber = regexp.MustCompile(`\d[^\pL\d]+\d`)

// typeKey folds a type's name, but keeps a struct code, and the brackets that make "uint[16]" an array.
func typeKey(text string) string {
	if strings.ContainsAny(text, "<>[") || strings.ContainsAny(text, ".,:*/ ") && splitNumber.MatchString(text) {
		return text
	}
	return fold(text)
}

func knownType(text string) ot.Type {
	if t := max(typeWords[typeKey(text)], structCodes[text]); t != ot.Unknown {
		return t
	}
	t, _ := orderedType(text)
	return t
}

// fieldType reads a type of fewer than 16 bits, and returns the one that a pack has for such a field.
func fieldType(text string) (width int, t ot.Type) {
	if knownType(text) != ot.Unknown {
		return 0, ot.Unknown
	}
	match := narrowType.FindStringSubmatch(typeKey(text))
	if match == nil {
		return 0, ot.Unknown
	}
	switch width, _ = strconv.Atoi(cmp.Or(match[1], "8")); {
	case width == 1:
		return width, ot.Bool
	case match[2] != "":
		return width, ot.Int16
	}
	return width, ot.Uint16
}

func isType(c cell) bool {
	width, _ := fieldType(c.text)
	return knownType(c.text) != ot.Unknown || width > 0 || vagueType.MatchString(fold(c.text)) || textType.MatchString(fold(c.text))
}

// Types lists what --type can name.
func Types() (names []string) {
	for t := ot.Bool; t.Numeric(); t++ {
		names = append(names, t.String())
	}
	return names
}

func (o *Options) typeNames() map[string]ot.Type {
	types := map[string]ot.Type{}
	for name, meaning := range o.Types {
		types[typeKey(name)], _ = ot.ParseType(meaning)
	}
	return types
}

// typeOf returns ot.Unknown for a row that gives no type.
func (l *list) typeOf(r *row, bit string) (ot.Type, error) {
	text := l.cell(r, roleType).text
	if t := l.types[typeKey(text)]; t != ot.Unknown && text != "" {
		return t, nil
	}
	switch t, word := knownType(text), fold(text); {
	case t != ot.Unknown, word == "", l.kepware && word == "default":
		return t, nil
	case vagueType.MatchString(word):
		l.ask("--type "+word+"=TYPE", "how many bits the %s on line %d has, as in --type %s=int16", quoted(text), r.line, word)
		return ot.Int16, nil
	case textType.MatchString(word):
		return t, fmt.Errorf("it is text (%s), and a Modbus pack maps only numbers and bits", text)
	}
	if width, t := fieldType(text); width > 0 && l.bitText(r, bit) != "" {
		return t, nil
	} else if width > 0 {
		return t, fmt.Errorf("its type %s is less than a register; name its lowest bit, as in 9.b0, or add --type %s=%s if it has the register to itself", quoted(text), fold(text), t)
	}
	return ot.Unknown, fmt.Errorf("its type %s is not known; --type NAME=TYPE says what it means", quoted(text))
}

// checkSign keeps out a row whose negative values would be read as large ones.
func (l *list) checkSign(r *row, p *draft.Point) error {
	text := l.cell(r, roleType).text
	if !unsignedTypes[p.Type] || p.Offset != 0 || p.Scale < 0 || text != "" && l.types[typeKey(text)] != ot.Unknown {
		return nil
	}
	for _, of := range [...]role{roleMin, roleRange} {
		if low := l.cell(r, of).text; negative.MatchString(low) {
			return fmt.Errorf("its %s %s is below 0, and a %s has no sign; --type %s=TYPE says what is meant", of, quoted(low), p.Type, fold(text))
		}
	}
	return nil
}

var (
	unsignedTypes = map[ot.Type]bool{ot.Uint16: true, ot.Uint32: true, ot.Uint64: true}
	negative      = regexp.MustCompile(`^[\[(]?[-−][0.,]*[1-9]`)
)
