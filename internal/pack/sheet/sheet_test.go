package sheet

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
	"reeflexd/mapping"
	"reeflexd/mappings"
)

// packSaying has the same text wherever a pack may have text.
func packSaying(t rapid.TB, text, page string) *mapping.Pack {
	pack, err := mapping.LoadFS(fstest.MapFS{
		"p/docs/<i>.md": {Data: []byte(page)},
		"p/pack.toml": {Data: []byte(strings.ReplaceAll(`format = 1
pack = "p"
version = "1"
author = TEXT
description = TEXT
modbus = { addressing = "wire", word_order = "high-first" }
points._a_ = { coil = 0, verb = "mode", unit = TEXT, description = TEXT, waive = { no_safe_value = TEXT } }
tests = [{ name = TEXT, writes = { _a_ = 1 }, expect = "hold", rule = TEXT }]`, "TEXT", strconv.Quote(text)))},
	}, "p")
	if err != nil {
		t.Fatal(err)
	}
	return pack
}

func written(t rapid.TB, write func(io.Writer) error) string {
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

var tag = regexp.MustCompile(`<(\w+)`)

func tagsOf(page string) (tags []string) {
	for _, match := range tag.FindAllStringSubmatch(page, -1) {
		tags = append(tags, match[1])
	}
	return tags
}

func markup(t *rapid.T) string {
	return "x" + strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{
		"<b>", "</td>", "<script>", "<!--", "`", "``", "|", `\`, "*", "_", " ", "[a](http://127.0.0.1)", "![a](a.png)", "www.example.com", "&lt;", `"`, "{{.}}",
	}), 1, 8).Draw(t, "markup"), "")
}

func TestAPacksTextAddsNoElementToTheSheetOrToARenderedDiff(t *testing.T) {
	forge := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	pages := func(t rapid.TB, text string) []string {
		pack := packSaying(t, text, "")
		difference := mapping.Diff(packSaying(t, "before", ""), pack)
		var rendered bytes.Buffer
		if err := forge.Convert([]byte(written(t, func(w io.Writer) error { return DiffMarkdown(w, &difference) })), &rendered); err != nil {
			t.Fatal(err)
		}
		return tagsOf(written(t, Of(pack, nil).HTML) + rendered.String())
	}
	plain := pages(t, "plain")
	property.Check(t, func(t *rapid.T) {
		if got := pages(t, markup(t)); !slices.Equal(got, plain) {
			t.Fatalf("got %v\nwant %v", got, plain)
		}
	})
}

func TestDocsAreLaidOutButTheirHTMLLinksAndImagesStayText(t *testing.T) {
	const page = "# Title\n\n- a `b`\n\n| c |\n|---|\n| d |\n\n<script>e</script>\n\n<!-- f -->\n\n![g](h.png) [i](javascript:j)\n\n[k]: l\n\nm\u202En\n"
	got, err := markdown(page)
	if want := "h1 ul li code table thead tr th tbody tr td p p p p p"; err != nil || strings.Join(tagsOf(got), " ") != want {
		t.Fatalf("got %s, %v", got, err)
	}
	for _, text := range []string{"&lt;script&gt;e", "&lt;!-- f", "![g](h.png) [i](javascript:j)", "[k]: l", `m\u202en`} {
		if !strings.Contains(got, text) {
			t.Errorf("%q is missing from %s", text, got)
		}
	}
	if long, _ := markdown(strings.Repeat("<b>*", maxLine)); strings.Join(tagsOf(long), " ") != "pre" {
		t.Errorf("a very long line became %.80s", long)
	}
}

func TestAPacksTextCannotSteerATerminalOrForgeALine(t *testing.T) {
	pack := packSaying(t, "x", "\x1b[2J\rok\nREAD ONLY\n")
	pack.Description = "a\nWARNINGS"
	difference := mapping.Diff(packSaying(t, "x", ""), pack)
	got := written(t, Of(pack, nil).Text) + written(t, func(w io.Writer) error { return DiffText(w, &difference) })
	if strings.ContainsAny(got, "\x1b\r") || strings.Contains(got, "\nREAD ONLY") || strings.Contains(got, "\nWARNINGS") || !strings.Contains(got, `| \x1b[2J\rok`) {
		t.Errorf("got %q", got)
	}
}

func TestTheSheetGroupsPointsByWhatProductionMakesOfThem(t *testing.T) {
	pack, err := mapping.LoadFS(mappings.FS, "oven")
	if err != nil {
		t.Fatal(err)
	}
	sheet, got := Of(pack, nil), ""
	for _, group := range sheet.Groups {
		got += "\n" + group.Title + ":"
		for _, entry := range group.Points {
			got += " " + entry.Name
		}
	}
	if want := `
Always free: watchdog
Written with no operator: lamp temp_sp fan_speed
Held for an operator in production: run purge
Never written in production: trip_limit
Read only: door_open temperature`; got != want {
		t.Errorf("got%s", got)
	}
	for _, page := range []string{written(t, sheet.Text), written(t, sheet.HTML)} {
		for _, text := range []string{
			pack.Digest, "[20, 90] degC", "door_open is 0", "holding 32968, float32", "The lamp moves nothing", "a purge waits", "Simulated oven",
			"first read 30s after", "purge (by default)", "nothing else",
		} {
			if !strings.Contains(page, text) {
				t.Errorf("%q is missing from %.40q", text, page)
			}
		}
	}
}

func TestTheSheetOfAnOPCUAPackHasItsArgumentsAndCalls(t *testing.T) {
	pack, err := mapping.LoadFS(mappings.FS, "line3")
	if err != nil {
		t.Fatal(err)
	}
	page := written(t, Of(pack, nil).Text)
	for _, text := range []string{"namespace", "ALWAYS FREE\n  stop: mode", "litres (type float64; unit l; range [0, 5] l)", "uint16, length 4", "write dose(1.5) → hold"} {
		if !strings.Contains(page, text) {
			t.Errorf("%q is missing from:\n%s", text, page)
		}
	}
}
