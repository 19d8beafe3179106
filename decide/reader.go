package decide

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// A reader walks one JSON text, once. After an error it reads only empty values.
type reader struct {
	body    []byte
	buffer  bytes.Buffer
	decoder jsontext.Decoder
	// err is what makes the text no JSON, and flaw the first thing that makes it no envelope.
	err  error
	flaw string
}

// readers keep the room in which a decoder looks for a name that comes twice.
var readers = sync.Pool{New: func() any { return new(reader) }}

func newReader(body []byte) *reader {
	r := readers.Get().(*reader)
	r.reset(body)
	if tooDeep(body) {
		r.err = fmt.Errorf("it is nested more than %d deep", MaxDepth)
	}
	return r
}

func (r *reader) reset(body []byte) {
	r.body, r.buffer, r.err, r.flaw = body, *bytes.NewBuffer(body), nil, ""
	r.decoder.Reset(&r.buffer)
}

func (r *reader) recycle() {
	r.reset(nil)
	readers.Put(r)
}

// tooDeep counts brackets outside strings, since the decoder's own limit cannot be lowered.
func tooDeep(body []byte) bool {
	depth, quoted := 0, false
	for i := 0; i < len(body) && depth <= MaxDepth; i++ {
		switch c := body[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case !quoted && (c == '{' || c == '['):
			depth++
		case !quoted && (c == '}' || c == ']'):
			depth--
		}
	}
	return depth > MaxDepth
}

func (r *reader) finish() error {
	if errors.Is(r.err, io.EOF) {
		return errors.New("it is empty")
	}
	if r.err == nil && len(bytes.TrimLeft(r.body[r.decoder.InputOffset():], " \t\r\n")) > 0 {
		return errors.New("more follows its first value")
	}
	return r.err
}

func (r *reader) refuse(field, problem string) {
	if r.flaw == "" {
		r.flaw = field + " " + problem
	}
}

// value returns the next value as a part of the body, so that it outlasts the next read.
func (r *reader) value() jsontext.Value {
	if r.err != nil {
		return nil
	}
	var value jsontext.Value
	value, r.err = r.decoder.ReadValue()
	end := int(r.decoder.InputOffset())
	return r.body[end-len(value) : end]
}

// object returns the next value. If it is an object, member is called for each
// name, and a member that it does not read is skipped.
func (r *reader) object(member func(name []byte)) jsontext.Value {
	if r.err != nil || r.decoder.PeekKind() != '{' {
		return r.value()
	}
	_, r.err = r.decoder.ReadToken()
	start := r.decoder.InputOffset() - 1
	for r.err == nil && r.decoder.PeekKind() != '}' {
		name := r.value()
		if r.err != nil {
			return nil
		}
		before := r.decoder.InputOffset()
		if member(unquote(name)); r.decoder.InputOffset() == before {
			r.value()
		}
	}
	if r.err != nil {
		return nil
	}
	_, r.err = r.decoder.ReadToken()
	return r.body[start:r.decoder.InputOffset()]
}

// section is object, where any other value would hide something from the rules.
func (r *reader) section(field string, member func(name []byte)) jsontext.Value {
	value := r.object(member)
	if !objectOrNothing(value) {
		r.refuse(field, "must be an object")
	}
	return value
}

// objectOrNothing also takes [], which is how PHP writes an empty object.
func objectOrNothing(value jsontext.Value) bool {
	kind := value.Kind()
	return kind == '{' || kind == 'n' || kind == '[' && len(bytes.TrimSpace(value[1:])) == 1
}

// label reads a member that is only compared or shown, so any JSON will do.
func (r *reader) label(field string) string {
	text := spelling(r.value())
	if len(text) > MaxText {
		r.refuse(field, fmt.Sprintf("has more than %d bytes", MaxText))
	}
	return text
}

// text reads a member in which a list or an object would hide words from the rules.
func (r *reader) text(field string, orNumber bool) string {
	if kind := r.decoder.PeekKind(); kind != '"' && kind != 'n' && (kind != '0' || !orNumber) {
		r.refuse(field, "must be a string")
	}
	return r.label(field)
}

func (r *reader) word(field string) Word {
	if kind := r.decoder.PeekKind(); kind != '"' && kind != 'n' {
		r.value()
		return unreadable
	}
	return Word(r.label(field))
}

// spelling is a string's text, nothing for null, and any other value's JSON.
func spelling(value jsontext.Value) string {
	switch value.Kind() {
	case '"':
		return string(unquote(value))
	case 'n':
		return ""
	}
	return string(value)
}

// unquote takes a string that the decoder has accepted.
func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted)
	return text
}
