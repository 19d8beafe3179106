package tool

import (
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate"
	"reeflexd/internal/gate/price"
	"reeflexd/ot"
)

// Values names points of one device, and gives each a value in units.
type Values map[string]ot.Value

// SchemaOf describes the JSON form of a type. Descriptions come from jsonschema tags.
func SchemaOf[T any]() *jsonschema.Schema {
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[ot.Value]():           {AnyOf: ofTypes("number", "string", "array", "null")},
		reflect.TypeFor[Values]():             {Type: "object", MinProperties: new(1), AdditionalProperties: givenValue()},
		reflect.TypeFor[time.Time]():          {Type: "string", Format: "date-time"},
		reflect.TypeFor[decide.Decision]():    Enum(decide.Allow.String(), decide.RequireApproval.String(), decide.Deny.String()),
		reflect.TypeFor[decide.Environment](): Enum(decide.Environments...),
		reflect.TypeFor[holds.Status]():       Enum(holds.Statuses...),
		reflect.TypeFor[ot.Outcome]():         Enum(ot.Acknowledged, ot.DeviceRefused, ot.NotSent, ot.Unanswered),
		reflect.TypeFor[gate.Quality]():       Enum(gate.Good, gate.Stale, gate.Unavailable, gate.Bad, gate.WriteOnly, TooLong),
		reflect.TypeFor[price.Access]():       Enum(price.MayRead, price.MayAsk, price.MayWrite),
		reflect.TypeFor[audit.StepStatus]():   Enum(audit.Ran, audit.Failed, audit.NotRun),
		reflect.TypeFor[Step]():               Enum(steps...),
	}})
	if err != nil {
		panic("a tool's own type has no schema: " + err.Error())
	}
	dropNulls(schema)
	return schema
}

var encodedSchemas sync.Map

// EncodedSchemaOf is made once for a type, since the tools of all recipes have one answer, and encoding its schema takes over a millisecond.
func EncodedSchemaOf[T any]() jsontext.Value {
	encode, _ := encodedSchemas.LoadOrStore(reflect.TypeFor[T](), sync.OnceValue(func() jsontext.Value { return audit.Encode(SchemaOf[T]()) }))
	return encode.(func() jsontext.Value)()
}

func givenValue() *jsonschema.Schema {
	scalars := []string{"number", "boolean", "string"}
	list := &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{AnyOf: ofTypes(scalars...)}}
	return &jsonschema.Schema{AnyOf: append(ofTypes(scalars...), list)}
}

func ofTypes(names ...string) (schemas []*jsonschema.Schema) {
	for _, name := range names {
		schemas = append(schemas, &jsonschema.Schema{Type: name})
	}
	return schemas
}

// Enum is the schema of one word out of some.
func Enum[T ~string](words ...T) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, word := range words {
		schema.Enum = append(schema.Enum, string(word))
	}
	return schema
}

// dropNulls gives lists and pointers one type. They are never null here, and some agents' hosts take no list of types.
func dropNulls(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if types := slices.DeleteFunc(slices.Clone(s.Types), func(name string) bool { return name == "null" }); len(types) == 1 {
		s.Type, s.Types = types[0], nil
	}
	dropNulls(s.Items)
	for _, property := range s.Properties {
		dropNulls(property)
	}
}
