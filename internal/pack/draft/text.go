package draft

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"reeflexd/internal/tomlfile"
	"reeflexd/ot"
)

const (
	// MaxName leaves room in a name for what makes it unique.
	MaxName = tomlfile.MaxName - 16
	maxText = 1000
	maxNode = 4096
)

// clean turns whatever ends a line, steers a terminal or is not UTF-8 into a space.
func clean(text string) string {
	return strings.Map(func(r rune) rune {
		if r == utf8.RuneError || !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, text)
}

// line makes any text one short line, which cannot leave a comment.
func line(text string) string {
	return clip(strings.Join(strings.Fields(clean(text)), " "), maxText)
}

func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most-3], "") + "..."
}

// Quote writes any text as a TOML string of one line. It spells out what line would change, so that it means the same in a comment.
func Quote(text string) string {
	out, before := []byte{'"'}, '"'
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == utf8.RuneError || !unicode.IsGraphic(r) || unicode.IsSpace(r) && (r != ' ' || before == ' '):
			out = fmt.Appendf(out, `\U%08X`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
		before = r
	}
	return string(append(out, '"'))
}

// Plain makes a name of any text. It is empty if the text has no Latin letter or digit.
func Plain(text string) string {
	if tomlfile.Plain(text) && len(text) <= MaxName {
		return text
	}
	unmarked := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, norm.NFKD.String(text))
	name := strings.Join(strings.FieldsFunc(unmarked, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}), "_")
	if strings.ContainsFunc(text, unicode.IsSpace) {
		name = strings.ToLower(name)
	}
	return strings.TrimRight(name[:min(len(name), MaxName)], "_")
}

// Names gives each point, and then each action, a name of its own. Points
// that want the same name all get their number, so none looks like the only one.
func (d *Draft) Names() []string {
	names, wanted := make([]string, 0, len(d.points)+len(d.Actions)), map[string]int{}
	for i := range d.points {
		names = append(names, cmp.Or(Plain(d.points[i].Name), d.points[i].Area.String()+d.points[i].suffix()))
	}
	for _, a := range d.Actions {
		names = append(names, cmp.Or(Plain(a.Name), a.Address.Area.String()))
	}
	for _, name := range names {
		wanted[strings.ToLower(name)]++
	}
	given := map[string]int{}
	for i, name := range names {
		if i < len(d.points) && wanted[strings.ToLower(name)] > 1 {
			name += d.points[i].suffix()
		}
		key := strings.ToLower(name)
		for names[i] = name; given[strings.ToLower(names[i])] > 0; {
			given[key]++
			names[i] = name + "-" + strconv.Itoa(given[key])
		}
		given[strings.ToLower(names[i])] = 1
	}
	return names
}

func (p *Point) suffix() string {
	if p.Area == ot.Node {
		return ""
	}
	return "_" + strconv.Itoa(p.Number)
}
