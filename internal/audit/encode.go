package audit

import (
	"bytes"
	"encoding"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"reeflexd/decide"
	"reeflexd/ot"
)

// Encoding is JSON as the audit stores it and the doors send it. Bytes that are not UTF-8 become U+FFFD.
var Encoding = json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.Deterministic(true))

// Encode writes a value in that Encoding.
//
// Every charged write waits for it under the gate's mutex, and the library checks its own output token by token.
// So the plain types, of which records are made, are written here from their tags, to the same bytes. The library gets all others.
func Encode[T any](value T) []byte {
	write, known := writers.Load(reflect.TypeFor[T]())
	if !known {
		write, _ = writers.LoadOrStore(reflect.TypeFor[T](), writerOf(reflect.TypeFor[T](), nil))
	}
	room := rooms.Get().(*[]byte)
	defer rooms.Put(room)
	b := write.(writer)((*room)[:0], unsafe.Pointer(&value))
	if cap(b) <= largestRoom {
		*room = b
	}
	return bytes.Clone(b)
}

// A writer appends the value that lies at some place, and is of the writer's own type.
type writer func(b []byte, at unsafe.Pointer) []byte

// An appender writes the same as its MarshalJSONTo.
type appender interface{ AppendJSON(b []byte) []byte }

const largestRoom = 1 << 20

var (
	writers sync.Map
	rooms   = sync.Pool{New: func() any { return new([]byte) }}
)

func sound(b []byte, err error) []byte {
	if err != nil {
		panic("a value of the gate's own making has no JSON form: " + err.Error())
	}
	return b
}

func has[Methods any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Methods]())
}

func pointerTo[Methods any](t reflect.Type, at unsafe.Pointer) Methods {
	return reflect.NewAt(t, at).Interface().(Methods)
}

func marshalsItself(t reflect.Type) bool {
	return has[json.MarshalerTo](t) || has[json.Marshaler](t) || has[encoding.TextAppender](t) || has[encoding.TextMarshaler](t)
}

// writerOf is given the types within which t stands, since one that contains itself is the library's.
func writerOf(t reflect.Type, within []reflect.Type) writer {
	switch {
	case t == reflect.TypeFor[ot.Value]():
		return func(b []byte, at unsafe.Pointer) []byte { return (*ot.Value)(at).AppendJSON(b) }
	case t == reflect.TypeFor[time.Time]():
		return func(b []byte, at unsafe.Pointer) []byte {
			return append(sound((*time.Time)(at).AppendText(append(b, '"'))), '"')
		}
	case t == reflect.TypeFor[jsontext.Value]():
		return writeRaw
	case t == reflect.TypeFor[decide.Decision]():
		return func(b []byte, at unsafe.Pointer) []byte {
			return ot.AppendJSONString(b, (*decide.Decision)(at).String())
		}
	case has[appender](t):
		return func(b []byte, at unsafe.Pointer) []byte { return pointerTo[appender](t, at).AppendJSON(b) }
	case !marshalsItself(t) && t != reflect.TypeFor[time.Duration]() && !slices.Contains(within, t):
		if write := plainWriter(t, append(within, t)); write != nil {
			return write
		}
	}
	return func(b []byte, at unsafe.Pointer) []byte {
		return append(b, sound(json.Marshal(reflect.NewAt(t, at).Interface(), Encoding))...)
	}
}

// plainWriter returns nil for a type that is not plain.
func plainWriter(t reflect.Type, within []reflect.Type) writer {
	switch t.Kind() {
	case reflect.String:
		return func(b []byte, at unsafe.Pointer) []byte { return ot.AppendJSONString(b, *(*string)(at)) }
	case reflect.Bool:
		return func(b []byte, at unsafe.Pointer) []byte { return strconv.AppendBool(b, *(*bool)(at)) }
	case reflect.Int:
		return writeSigned[int]
	case reflect.Int64:
		return writeSigned[int64]
	case reflect.Uint16:
		return writeUnsigned[uint16]
	case reflect.Uint64:
		return writeUnsigned[uint64]
	case reflect.Float64:
		return writeFloat
	case reflect.Pointer:
		write := writerOf(t.Elem(), within)
		return func(b []byte, at unsafe.Pointer) []byte {
			if to := *(*unsafe.Pointer)(at); to != nil {
				return write(b, to)
			}
			return append(b, "null"...)
		}
	case reflect.Slice, reflect.Array:
		if t.Elem().Kind() != reflect.Uint8 {
			return listWriter(t, writerOf(t.Elem(), within))
		}
	case reflect.Struct:
		if members, plain := membersOf(t, 0, nil, within); plain && len(members) > 0 {
			return members.write
		}
	}
	return nil
}

func writeSigned[N int | int64](b []byte, at unsafe.Pointer) []byte {
	return strconv.AppendInt(b, int64(*(*N)(at)), 10)
}

func writeUnsigned[N uint16 | uint64](b []byte, at unsafe.Pointer) []byte {
	return strconv.AppendUint(b, uint64(*(*N)(at)), 10)
}

func writeFloat(b []byte, at unsafe.Pointer) []byte {
	f := *(*float64)(at)
	if size := math.Abs(f); size == 0 || 1e-6 <= size && size < 1e21 {
		return ot.AppendDecimal(b, f)
	}
	return append(b, sound(json.Marshal(f))...)
}

// compact leaves the search for a name that comes twice to whatever has parsed or made the text.
var compact = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(false)}

func writeRaw(b []byte, at unsafe.Pointer) []byte {
	if raw := *(*jsontext.Value)(at); raw != nil {
		return sound(jsontext.AppendFormat(b, raw, compact...))
	}
	return append(b, "null"...)
}

// elements returns where those of a slice of any type begin, and their count.
func elements(slice unsafe.Pointer) (unsafe.Pointer, int) {
	s := *(*[]struct{})(slice)
	return unsafe.Pointer(unsafe.SliceData(s)), len(s)
}

func listWriter(t reflect.Type, write writer) writer {
	size, find := t.Elem().Size(), elements
	if t.Kind() == reflect.Array {
		n := t.Len()
		find = func(at unsafe.Pointer) (unsafe.Pointer, int) { return at, n }
	}
	return func(b []byte, at unsafe.Pointer) []byte {
		first, n := find(at)
		b = append(b, '[')
		for i := range uintptr(n) {
			if i > 0 {
				b = append(b, ',')
			}
			b = write(b, unsafe.Add(first, i*size))
		}
		return append(b, ']')
	}
}

// A member is a field of a struct, or of one that is inlined in it.
type member struct {
	// label is a comma, the name and a colon.
	label  string
	offset uintptr
	write  writer
	// omitted is nil for one that is always written.
	omitted func(at unsafe.Pointer) bool
}

type members []member

// membersOf adds those of a struct that stands at some offset.
func membersOf(t reflect.Type, offset uintptr, list members, within []reflect.Type) (_ members, plain bool) {
	for field := range t.Fields() {
		name, option, _ := strings.Cut(field.Tag.Get("json"), ",")
		kind := field.Type.Kind()
		m := member{label: `,"` + name + `":`, offset: offset + field.Offset}
		switch {
		case !field.IsExported() && !field.Anonymous, name == "-" && option == "":
			continue
		case name == "" && (option == "inline" || option == "" && field.Anonymous) && kind == reflect.Struct && !marshalsItself(field.Type):
			if list, plain = membersOf(field.Type, m.offset, list, within); plain {
				continue
			}
			return nil, false
		case name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "",
			slices.ContainsFunc(list, func(other member) bool { return other.label == m.label }):
			return nil, false
		case option == "omitzero":
			m.omitted = zeroTest(field.Type)
		case option == "omitempty" && kind == reflect.Slice && !marshalsItself(field.Type):
			m.omitted = func(at unsafe.Pointer) bool { _, n := elements(at); return n == 0 }
		case option == "omitempty" && kind == reflect.Map && !marshalsItself(field.Type):
			m.omitted = func(at unsafe.Pointer) bool { return reflect.NewAt(field.Type, at).Elem().Len() == 0 }
		case option != "":
			return nil, false
		}
		m.write = writerOf(field.Type, within)
		list = append(list, m)
	}
	return list, true
}

func (list members) write(b []byte, at unsafe.Pointer) []byte {
	start := len(b)
	for i := range list {
		m := &list[i]
		if field := unsafe.Add(at, m.offset); m.omitted == nil || !m.omitted(field) {
			b = m.write(append(b, m.label...), field)
		}
	}
	if len(b) == start {
		return append(b, "{}"...)
	}
	// It takes the place of the first comma.
	b[start] = '{'
	return append(b, '}')
}

type zeroer interface{ IsZero() bool }

func zeroTest(t reflect.Type) func(at unsafe.Pointer) bool {
	switch kind := t.Kind(); {
	case has[zeroer](t):
		return func(at unsafe.Pointer) bool { return pointerTo[zeroer](t, at).IsZero() }
	case t.Implements(reflect.TypeFor[zeroer]()):
		return func(at unsafe.Pointer) bool {
			v := reflect.NewAt(t, at).Elem()
			return v.IsNil() || v.Interface().(zeroer).IsZero()
		}
	case kind == reflect.String:
		return isZero[string]
	case kind == reflect.Bool:
		return isZero[bool]
	case kind == reflect.Int64:
		return isZero[int64]
	case kind == reflect.Pointer:
		return isZero[unsafe.Pointer]
	case kind == reflect.Slice:
		return func(at unsafe.Pointer) bool { return *(*[]struct{})(at) == nil }
	}
	return func(at unsafe.Pointer) bool { return reflect.NewAt(t, at).Elem().IsZero() }
}

func isZero[T comparable](at unsafe.Pointer) bool {
	var zero T
	return *(*T)(at) == zero
}
