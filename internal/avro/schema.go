package avro

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
)

const (
	maxDepth = 64
	// maxColumns counts nested ones too. A short schema that uses its named types again and again can spell any number.
	maxColumns = 20_000
)

type kind uint8

const (
	leaf kind = iota
	record
	list
	entries // a map, whose members are the key and the value
	union   // of several types besides null, which becomes a struct with a member for each
)

// column is a place in the schema, as Parquet will have it. A named type that is used twice makes two.
type column struct {
	name, path string
	typeName   string // by which a union calls it
	id         int    // 0 if it has none
	kind       kind
	members    []*column
	variant    bool
	primitive

	// branches is set for an Avro union. It gives each branch's member, or nil for null; the column itself if there is only one.
	branches []*column
	optional bool

	firstLeaf, endLeaf int
}

// object is a type in JSON's terms.
type object map[string]any

func (o object) text(key string) string {
	text, _ := o[key].(string)
	return text
}

// number returns -1 for anything but a small whole number.
func (o object) number(key string) int {
	if n, is := o[key].(float64); is && n >= 0 && n <= math.MaxInt32 && n == math.Trunc(n) {
		return int(n)
	}
	return -1
}

// definition is a named type, with the namespace in which its own references are resolved.
type definition struct {
	object
	namespace string
	open      bool // its fields are being read
}

// schemaParser keeps its first error, and then descends no further.
type schemaParser struct {
	named   map[string]*definition
	leaves  []*column
	columns int
	err     error
}

// parseSchema returns a record of the file's columns, and the leaves in their order.
func parseSchema(text string) (root *column, leaves []*column, err error) {
	var spelled any
	if err := json.Unmarshal([]byte(text), &spelled); err != nil {
		return nil, nil, failure.Corrupt.Errorf("its Avro schema is damaged: %w", err)
	}
	p, root := &schemaParser{named: map[string]*definition{}}, &column{}
	if o, _ := spelled.(map[string]any); o["type"] != "record" {
		spelled = map[string]any{"type": "record", "fields": []any{map[string]any{"name": "value", "type": spelled}}}
	}
	p.fill(root, spelled, "", 0)
	return root, p.leaves, p.err
}

func (p *schemaParser) refuse(kind failure.Kind, c *column, why string) {
	if c.path == "" {
		p.err = cmp.Or(p.err, kind.Errorf("its Avro schema %s", why))
	}
	p.err = cmp.Or(p.err, kind.Errorf("its column %s %s", c.path, why))
}

// add gives a parent one more member. Its field id, if it has one, is under idKey in holder.
func (p *schemaParser) add(parent *column, name string, holder object, idKey string) *column {
	c := &column{name: name, path: strings.TrimPrefix(parent.path+"."+name, "."), id: max(0, holder.number(idKey))}
	if holder.number(idKey) == 0 { // The Parquet library takes 0 for no id.
		p.refuse(failure.Unsupported, c, "has the field id 0, which is not supported in an Avro file")
	}
	if p.columns++; p.columns > maxColumns {
		p.err = cmp.Or(p.err, failure.Unsupported.Errorf("its Avro schema has more than the limit of %d columns", maxColumns))
	}
	parent.members = append(parent.members, c)
	return c
}

// fill gives a column its type.
func (p *schemaParser) fill(c *column, spelled any, namespace string, depth int) {
	if depth > maxDepth {
		p.refuse(failure.Unsupported, c, "is nested too deeply")
	}
	if p.err != nil {
		return
	}
	c.firstLeaf = len(p.leaves)
	switch spelled := spelled.(type) {
	case string:
		p.fillObject(c, object{"type": spelled}, namespace, depth)
	case map[string]any:
		p.fillObject(c, spelled, namespace, depth)
	case []any:
		p.fillUnion(c, spelled, namespace, depth)
	default:
		p.refuse(failure.Corrupt, c, "has no type")
	}
	c.endLeaf = len(p.leaves)
}

func (p *schemaParser) fillObject(c *column, o object, namespace string, depth int) {
	switch c.typeName = o.text("type"); c.typeName {
	case "array":
		p.fillArray(c, o, namespace, depth)
	case "map":
		c.kind = entries
		p.fill(p.add(c, "key", o, "key-id"), "string", namespace, depth+1)
		p.fill(p.add(c, "value", o, "value-id"), o["values"], namespace, depth+1)
	case "record", "error", "enum", "fixed":
		name := fullName(o.text("name"), namespace)
		if own, has := o["namespace"].(string); has {
			name = fullName(o.text("name"), own)
		}
		p.named[name] = &definition{object: o, namespace: name[:max(0, strings.LastIndex(name, "."))]}
		p.fillNamed(c, p.named[name], depth)
	case "null", "boolean", "int", "long", "float", "double", "bytes", "string":
		p.fillLeaf(c, o)
	default:
		if d := cmp.Or(p.named[fullName(c.typeName, namespace)], p.named[c.typeName]); d != nil && c.typeName != "" {
			p.fillNamed(c, d, depth)
		} else {
			p.refuse(failure.Corrupt, c, "has the unknown type '"+c.typeName+"'")
		}
	}
}

func fullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func (p *schemaParser) fillLeaf(c *column, o object) {
	var err error
	if c.primitive, err = primitiveOf(o); err != nil {
		p.refuse(failure.KindOf(err), c, err.Error())
	}
	c.optional, p.leaves = c.optional || c.read == nil, append(p.leaves, c)
}

func (p *schemaParser) fillNamed(c *column, d *definition, depth int) {
	c.typeName = d.text("name")[strings.LastIndex(d.text("name"), ".")+1:]
	if d.text("type") == "enum" || d.text("type") == "fixed" {
		p.fillLeaf(c, d.object)
		return
	}
	fields, _ := d.object["fields"].([]any)
	if d.open {
		p.refuse(failure.Unsupported, c, "has the recursive type "+c.typeName+", which SQL has no type for")
	} else if len(fields) == 0 {
		p.refuse(failure.Unsupported, c, "is a record with no fields")
	}
	c.kind, d.open = record, true
	for i := 0; i < len(fields) && p.err == nil; i++ {
		field, _ := fields[i].(map[string]any)
		// Iceberg respells a name that Avro forbids, and keeps the real one beside it.
		name := cmp.Or(object(field).text("iceberg-field-name"), object(field).text("name"))
		p.fill(p.add(c, name, field, "field-id"), field["type"], d.namespace, depth+1)
	}
	d.open = false
	p.checkNames(c)
	c.variant = d.text("logicalType") == "variant" && len(c.members) == 2 && c.members[0].isBytes("metadata") && c.members[1].isBytes("value")
}

func (c *column) isBytes(name string) bool {
	return c.name == name && c.kind == leaf && c.typeName == "bytes" && !c.optional
}

func (p *schemaParser) checkNames(c *column) {
	seen := map[string]bool{"": true}
	for _, member := range c.members {
		if seen[member.name] {
			p.refuse(failure.Corrupt, c, "has a field whose name is missing or repeated: '"+member.name+"'")
		}
		seen[member.name] = true
	}
}

func (p *schemaParser) fillArray(c *column, o object, namespace string, depth int) {
	c.kind = list
	element := p.add(c, "element", o, "element-id")
	p.fill(element, o["items"], namespace, depth+1)
	// Avro's own maps have only strings for keys, so Iceberg writes the others as arrays of pairs.
	if pair := element.members; o.text("logicalType") == "map" && element.kind == record && element.branches == nil && len(pair) == 2 && !pair[0].optional {
		c.kind, c.members, pair[0].name, pair[1].name = entries, pair, "key", "value"
	}
}

func isNull(spelled any) bool {
	o, _ := spelled.(map[string]any)
	return o["type"] == "null" || o == nil && spelled == "null"
}

func (p *schemaParser) fillUnion(c *column, branches []any, namespace string, depth int) {
	if len(branches) == 0 || slices.ContainsFunc(branches, func(b any) bool { _, nested := b.([]any); return nested }) {
		p.refuse(failure.Corrupt, c, "is a union that is empty or holds another")
		return
	}
	others := slices.DeleteFunc(slices.Clone(branches), isNull)
	c.branches, c.optional = make([]*column, len(branches)), len(others) < len(branches)
	if len(others) == 0 {
		p.fill(c, "null", namespace, depth)
	}
	for i, branch := range branches {
		switch {
		case isNull(branch):
		case len(others) == 1:
			c.branches[i] = c
			p.fill(c, branch, namespace, depth)
		default:
			member := p.add(c, "member", nil, "")
			c.kind, c.branches[i], member.optional = union, member, true
			p.fill(member, branch, namespace, depth+1)
			member.name = member.typeName
		}
	}
	if c.kind == union {
		taken := map[string]bool{}
		for _, member := range c.members {
			for taken[member.name] { // Types of two namespaces can share a name.
				member.name += "_"
			}
			taken[member.name] = true
		}
	}
}
