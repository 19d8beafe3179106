package tomlfile

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"reeflexd/ot"
)

const (
	// MaxName is the length of the longest name.
	MaxName = 64
	maxText = 4096
)

// Text reads one line of text.
func (f Field) Text() (string, bool) { return f.text(unseen) }

// Prose reads text that may have several lines.
func (f Field) Prose() (string, bool) {
	return f.text(func(r rune) bool { return r != '\n' && r != '\t' && unseen(r) })
}

func (f Field) text(forbidden func(rune) bool) (string, bool) {
	switch {
	case !f.expect(f.IsText(), "text", `put it in "quotes"`):
	case len(f.node.text) > maxText:
		f.Problemf("shorten it", "is longer than %d bytes", maxText)
	case strings.ContainsFunc(f.node.text, forbidden):
		f.Problemf("remove it; a backslash stays a backslash only in 'single quotes'", "%s has a control character", quote(f.node.text))
	default:
		return f.node.text, true
	}
	return "", false
}

// Plain reports whether a name can stand as it is in a path, a topic, a command or DEVICE.POINT.
func Plain(name string) bool {
	return name != "" && len(name) <= MaxName && name[0] != '-' && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
	})
}

// Name reads a plain name.
func (f Field) Name() (string, bool) {
	name, ok := f.Text()
	return name, ok && f.plain(name)
}

// KeyName reads the field's own key as a plain name.
func (f Field) KeyName() (string, bool) { return f.Key(), f.plain(f.Key()) }

func (f Field) plain(name string) bool {
	if !Plain(name) {
		f.Problemf("use 1 to "+strconv.Itoa(MaxName)+" of A-Z, a-z, 0-9, _ and -, and do not start with -", "%s is not a plain name", quote(name))
	}
	return Plain(name)
}

// OneOf reads a word of a closed list.
func OneOf[W ~string](f Field, words ...W) (W, bool) {
	if !f.Present() {
		return "", false
	}
	if f.IsText() && slices.Contains(words, W(f.node.text)) {
		return W(f.node.text), true
	}
	list := make([]string, len(words))
	for i, word := range words {
		list[i] = string(word)
	}
	all := `"` + strings.Join(list, `", "`) + `"`
	f.Problemf(f.Suggest(f.node.text, slices.Values(list), "write one of these, in quotes"), "must be one of %s, not %s", all, f.describe())
	return "", false
}

// Bool reads true or false.
func (f Field) Bool() (value, ok bool) {
	ok = f.expect(f.IsBool(), "true or false", "write it in lower case, without quotes")
	return ok && f.node.text == "true", ok
}

// Number reads a finite number. Integers stay exact, up to those of uint64.
func (f Field) Number() (ot.Value, bool) {
	if !f.expect(f.is(integerKind) || f.is(floatKind), "a number", "write it with a decimal point, and without quotes or a unit") {
		return ot.Value{}, false
	}
	if f.is(floatKind) {
		if x, err := strconv.ParseFloat(f.node.text, 64); err == nil && ot.Real(ot.Float64, x).IsNumber() {
			// Adding zero turns -0.0 into 0.
			return ot.Real(ot.Float64, x+0), true
		}
	} else if n, err := strconv.ParseInt(f.node.text, 0, 64); err == nil {
		return ot.Integer(ot.Int64, n), true
	} else if n, err := strconv.ParseUint(strings.TrimPrefix(f.node.text, "+"), 0, 64); err == nil {
		return ot.Unsigned(ot.Uint64, n), true
	}
	f.Problemf("write an ordinary number", "must be a finite number that fits in 64 bits, not %s", f.describe())
	return ot.Value{}, false
}

// Int reads a whole number from least to most.
func (f Field) Int(least, most int) (int, bool) {
	if !f.expect(f.is(integerKind), "a whole number", "write it without quotes or a decimal point") {
		return 0, false
	}
	n, err := strconv.ParseInt(f.node.text, 0, strconv.IntSize)
	if err != nil || int(n) < least || int(n) > most {
		f.Problemf("write a number within these limits", "must be from %d to %d, not %s", least, most, f.describe())
		return 0, false
	}
	return int(n), true
}

// Duration reads a time from least to most. A bare number is refused, since its unit would be a guess.
func (f Field) Duration(least, most time.Duration) (time.Duration, bool) {
	const kind, hint = "a duration with a unit", `write it in quotes with ms, s, m or h, such as "500ms", "15m" or "24h"`
	if !f.Present() {
		return 0, false
	}
	d, err := time.ParseDuration(f.node.text)
	if !f.expect(f.IsText() && err == nil, kind, hint) {
		return 0, false
	}
	if d < least || d > most {
		f.Problemf("write a duration within these limits", "must be from %s to %s, not %s", least, most, quote(f.node.text))
		return 0, false
	}
	return d, true
}

// Period reads the length of a rolling window.
func (f Field) Period() (time.Duration, bool) { return f.Duration(time.Millisecond, 366*24*time.Hour) }
