package textfile

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/iceberg"
)

const (
	// mostMembers is how many keys the objects at one place may have, and still make a struct and not a map.
	mostMembers = 200
	// mostLevels is how deep types nest. What lies deeper stays JSON text.
	mostLevels = 32
)

// Shape gathers what the JSON values at one place can be stored as. Its zero value has seen none.
type Shape struct {
	kinds [Object + 1]int
	guess Guess

	element  *Shape
	keys     []string
	members  map[string]*Shape
	anyCases map[string]*int // by key in lower case
	lastSeen int             // the object of its parent in which it was last seen
	anyCase  *int            // the same, in any case
	cased    bool            // an object has two keys that differ only in case
}

// Add takes a value.
func (s *Shape) Add(v Value) error {
	var g Guess
	switch s.kinds[v.Kind]++; v.Kind {
	case Boolean:
		g.kinds.booleans = true
	case Number:
		n, finite := parseNumeral(v.Text)
		if g.kinds.numbers, g.numbers.notFinite = true, !finite; finite {
			g.numbers.add(n, v.Text)
		}
	case String:
		g = guessString(v.Text, s.guess.kinds.text)
	case Array:
		if s.element == nil {
			s.element = new(Shape)
		}
		for _, member := range v.Members {
			if err := s.element.Add(member); err != nil {
				return err
			}
		}
	case Object:
		return s.addMembers(v)
	}
	s.guess = s.guess.With(g)
	return nil
}

func guessString(text string, known bool) (g Guess) {
	if known {
		return g
	}
	var p Profile
	if p.addMoment(text); !p.notMoment {
		return Guess{kinds: guessKinds{moments: true}, moments: p.moments}
	}
	g.kinds.uuids = len(text) == len(uuid.Nil.String()) && uuid.Validate(text) == nil && strings.ToLower(text) == text
	g.kinds.text = !g.kinds.uuids
	return g
}

func (s *Shape) member(key string) *Shape {
	if s.members[key] == nil {
		if s.members == nil {
			s.members, s.anyCases = map[string]*Shape{}, map[string]*int{}
		}
		key = strings.Clone(key) // It is a part of a longer text.
		lower := strings.ToLower(key)
		s.anyCases[lower] = cmp.Or(s.anyCases[lower], new(int))
		s.keys, s.members[key] = append(s.keys, key), &Shape{anyCase: s.anyCases[lower]}
	}
	return s.members[key]
}

func (s *Shape) addMembers(v Value) error {
	for i, key := range v.Keys {
		m := s.member(key)
		folded := m.anyCase
		if m.lastSeen == s.kinds[Object] {
			return &LineError{v.Members[i].Line, fmt.Sprintf("an object has the key %q twice", key)}
		}
		s.cased = s.cased || *folded == s.kinds[Object]
		m.lastSeen, *folded = s.kinds[Object], s.kinds[Object]
		if err := m.Add(v.Members[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Shape) merge(other *Shape) {
	for kind, n := range other.kinds {
		s.kinds[kind] += n
	}
	if s.guess, s.cased = s.guess.With(other.guess), s.cased || other.cased; other.element != nil {
		if s.element == nil {
			s.element = new(Shape)
		}
		s.element.merge(other.element)
	}
	for _, key := range other.keys {
		s.member(key).merge(other.members[key])
	}
}

// RawJSON marks a string column that holds its values as JSON text, since they are of several kinds.
const RawJSON = "JSON"

// Columns returns those of a table for the records.
func (s *Shape) Columns() []iceberg.Field {
	if s.only(Object) && len(s.keys) > 0 && (len(s.keys) <= mostMembers || !s.sparse()) {
		return s.fields(1)
	}
	return []iceberg.Field{{Name: WholeRecord, Type: s.exactType(1)}}
}

// WholeRecord names the one column of records that are no objects.
const WholeRecord = "json"

func (s *Shape) only(kind ValueKind) bool {
	for other, n := range s.kinds {
		if n > 0 && ValueKind(other) != kind && ValueKind(other) != Null {
			return false
		}
	}
	return s.kinds[kind] > 0
}

// sparse reports whether the average key is in under a tenth of the objects, as when keys are data.
func (s *Shape) sparse() bool {
	present := 0
	for _, m := range s.members {
		for _, n := range m.kinds {
			present += n
		}
	}
	return present*10 < len(s.keys)*s.kinds[Object]
}

func (s *Shape) exactType(level int) iceberg.Type {
	switch {
	case s.only(Boolean) || s.only(Number) || s.only(String):
		return s.guess.Type()
	case level < mostLevels && s.only(Array):
		return iceberg.Type{Kind: iceberg.List, Fields: []iceberg.Field{{Name: "element", Type: s.element.exactType(level + 1)}}}
	case level < mostLevels && s.only(Object) && len(s.keys) > 0 && len(s.keys) <= mostMembers && s.members[""] == nil:
		return iceberg.Type{Kind: iceberg.Struct, Fields: s.fields(level + 1)}
	case level < mostLevels && s.only(Object):
		values := new(Shape)
		for _, key := range s.keys {
			values.merge(s.members[key])
		}
		return iceberg.Type{Kind: iceberg.Map, Fields: []iceberg.Field{{Name: "key", Required: true, Type: textType}, {Name: "value", Type: values.exactType(level + 1)}}}
	}
	return iceberg.Type{Kind: iceberg.String, Native: RawJSON}
}

// fields makes one of keys that differ only in case, unless an object has both.
func (s *Shape) fields(level int) (fields []iceberg.Field) {
	var shapes []*Shape
	places := map[string]int{}
	for _, key := range s.keys {
		i, known := places[strings.ToLower(key)]
		if !known || s.cased {
			i, places[strings.ToLower(key)] = len(shapes), len(shapes)
			fields, shapes = append(fields, iceberg.Field{Name: key}), append(shapes, new(Shape))
		}
		shapes[i].merge(s.members[key])
	}
	for i, shape := range shapes {
		fields[i].Type = shape.exactType(level)
	}
	return fields
}
