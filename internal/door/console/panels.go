package console

import (
	"cmp"
	"net/http"

	"reeflexd/internal/config"
	"reeflexd/mapping"
)

type panel struct {
	Title string `json:"title"`
	// Mapping is the digest of the pack, which a run must name.
	Mapping string                `json:"mapping"`
	Widgets []widget              `json:"widgets"`
	HTML    string                `json:"html,omitzero"`
	Recipes map[string]recipeView `json:"recipes"`
}

type widget struct {
	Type      mapping.WidgetType `json:"type"`
	Label     string             `json:"label"`
	Point     string             `json:"point,omitzero"`
	Range     *[2]figure         `json:"range,omitzero"`
	Normal    *figure            `json:"normal,omitzero"`
	Recipe    string             `json:"recipe,omitzero"`
	Param     string             `json:"param,omitzero"`
	Arguments map[string]string  `json:"arguments"`
}

func (c *Console) listPanels(v *visit) {
	var devices []string
	for _, d := range v.config.SortedDevices() {
		if d.Pack.Panel != nil {
			devices = append(devices, d.Name)
		}
	}
	answer(v.w, page[string]{Items: devices})
}

func onPanel(handle func(*visit, *config.Device)) func(*visit) {
	return func(v *visit) {
		if d := v.config.Devices[v.r.PathValue("device")]; d != nil && d.Pack.Panel != nil {
			handle(v, d)
		} else {
			fail(v.w, http.StatusNotFound, "not_found", "that is no device with a panel")
		}
	}
}

func showPanel(v *visit, d *config.Device) {
	declared := d.Pack.Panel
	p := panel{
		Title: cmp.Or(declared.Title, d.Pack.Name), Mapping: d.Pack.Digest, HTML: declared.HTML,
		Recipes: map[string]recipeView{},
	}
	widgets := declared.Widgets
	if declared.HTML != "" {
		widgets = inPlaceOfPage(d.Pack)
	}
	for i := range widgets {
		p.Widgets = append(p.Widgets, widgetOf(&widgets[i], d.Pack))
	}
	for _, r := range d.Pack.Recipes {
		p.Recipes[r.Name] = recipeOf(r, d.Pack)
	}
	answer(v.w, p)
}

// inPlaceOfPage has all that a page may read and run, for a browser that cannot keep it off the network.
func inPlaceOfPage(pack *mapping.Pack) (widgets []mapping.Widget) {
	for _, point := range pack.Panel.Reads {
		widgets = append(widgets, mapping.Widget{Type: mapping.ValueWidget, Point: point})
	}
	for _, r := range pack.Recipes {
		for _, p := range r.Params {
			widgets = append(widgets, mapping.Widget{Type: mapping.FieldWidget, Label: r.Name + ": " + p.Name, Recipe: r.Name, Param: p.Name})
		}
		widgets = append(widgets, mapping.Widget{Type: mapping.ButtonWidget, Recipe: r.Name})
	}
	return widgets
}

func widgetOf(w *mapping.Widget, pack *mapping.Pack) widget {
	v := widget{
		Type: w.Type, Label: cmp.Or(w.Label, w.Point, w.Param, w.Recipe, "Latest decisions"),
		Point: w.Point, Recipe: w.Recipe, Param: w.Param, Arguments: w.Arguments,
	}
	if w.Range != nil {
		v.Range = new(endsOf(*w.Range, pack.Point(w.Point).Unit))
	}
	if w.Normal.Known() {
		// It is spelled as a reading of it would be, which the page compares with it.
		point := pack.Point(w.Point)
		v.Normal = new(displayed(w.Normal, point.NameOf(w.Normal), point.Unit))
	}
	return v
}
