package mapping

import (
	"testing/fstest"

	"reeflexd/ot"
)

// header takes six lines, so a test's own text starts on line 7.
const header = `format = 1
pack = "test"
version = "1.0.0"
[modbus]
addressing = "wire"
word_order = "high-first"
`

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatal(...any)
}

func loadFiles(files map[string]string) (*Pack, error) {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys["test/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	return LoadFS(fsys, "test")
}

func loadText(text string) (*Pack, error) { return loadFiles(map[string]string{MainFile: text}) }

func packOf(t failer, body string) *Pack {
	t.Helper()
	pack, err := loadText(header + body)
	if err != nil {
		t.Fatal(err)
	}
	return pack
}

// pointOf loads a holding register with the keys of an inline table, beside a scale factor sf.
func pointOf(t failer, keys string) *Point {
	t.Helper()
	return packOf(t, "[points]\nsf = {input = 0, type = 'int16'}\np = {holding = 10, "+keys+"}").Point("p")
}

func number(text string) ot.Value {
	value, _ := ot.ParseNumber(text)
	return value
}

func words(registers ...uint16) []ot.Value {
	cells := make([]ot.Value, len(registers))
	for i, register := range registers {
		cells[i] = ot.Word(register)
	}
	return cells
}

// readingOf is what a write of a value in units means.
func readingOf(t failer, p *Point, value string) Reading {
	t.Helper()
	raw, err := p.Encode(number(value), 0)
	if err != nil {
		t.Fatal(err)
	}
	return p.Read(raw, 0)
}
