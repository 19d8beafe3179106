package record

import (
	"reeflexd/internal/gate/history"
	"reeflexd/internal/gate/price"
	"reeflexd/mapping"
)

// A courseBasis is what a point's limits kept of its past, with the track of the request's client alone.
type courseBasis struct {
	Terms  string         `json:"terms"`
	Course history.Course `json:"course"`
}

func (b *Basis) keepCourses(p *price.Plan) {
	eachConsulted(p, func(point *mapping.Point) {
		m := p.HistoryOf(point.Parameter)
		if m.Course == nil {
			return
		}
		if b.Courses == nil {
			b.Courses = map[string]courseBasis{}
		}
		b.Courses[onDevice(p, m.Physical[0])] = courseBasis{m.CourseTerms(point.Parameter), m.Course.SeenBy(p.Client.Name)}
	})
}

// assumeCourses leaves a point that has other limits now with the course that the replay has worked out for those.
func (b *Basis) assumeCourses(p *price.Plan) {
	if len(b.Courses) == 0 {
		return
	}
	eachConsulted(p, func(point *mapping.Point) {
		m := p.HistoryOf(point.Parameter)
		if kept, has := b.Courses[onDevice(p, m.Physical[0])]; has && kept.Terms == m.CourseTerms(point.Parameter) {
			m.Course = &kept.Course
		}
	})
}
