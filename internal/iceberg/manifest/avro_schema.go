package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
)

type avroKind uint8

const (
	avroNull avroKind = iota
	avroBoolean
	avroLong // also int and enum, which are encoded alike
	avroFloat
	avroDouble
	avroBytes // also string
	avroFixed
	avroRecord
	avroArray
	avroMap
	avroUnion
)

var avroPrimitives = map[string]avroKind{
	"null": avroNull, "boolean": avroBoolean, "int": avroLong, "long": avroLong, "enum": avroLong,
	"float": avroFloat, "double": avroDouble, "bytes": avroBytes, "string": avroBytes,
}

// avroType is as much of a writer's schema as decoding needs.
type avroType struct {
	kind     avroKind
	size     int
	fields   []avroField
	items    *avroType
	branches []*avroType
	nodes    int // in the whole tree, counting a named type at each use
}

type avroField struct {
	id   int // noID if neither the file nor the name tells it
	name string
	*avroType
}

const (
	noID = -1
	// maxSchemaNodes bounds the work for one record, which reused types could make exponential.
	maxSchemaNodes = 100_000
	maxSchemaDepth = 64
)

// A table's manifests share a few schemas, and parsing one costs more than reading a small manifest.
var parsedSchemas = struct {
	sync.Mutex
	byText map[string]*avroType
}{byText: map[string]*avroType{}}

func parseSchema(text string) (*avroType, error) {
	parsedSchemas.Lock()
	defer parsedSchemas.Unlock()
	if t := parsedSchemas.byText[text]; t != nil {
		return t, nil
	}
	var tree any
	if err := json.Unmarshal([]byte(text), &tree); err != nil {
		return nil, fmt.Errorf("its Avro schema: %w", err)
	}
	t, err := namedTypes{}.parse(tree, 0)
	if err != nil {
		return nil, fmt.Errorf("its Avro schema: %w", err)
	}
	if len(parsedSchemas.byText) >= 64 {
		clear(parsedSchemas.byText)
	}
	parsedSchemas.byText[text] = t
	return t, nil
}

// namedTypes holds the types defined so far. A type joins once it is complete, so none is recursive.
type namedTypes map[string]*avroType

func (named namedTypes) parse(node any, depth int) (*avroType, error) {
	if depth > maxSchemaDepth {
		return nil, fmt.Errorf("types nest more than %d deep", maxSchemaDepth)
	}
	t := &avroType{kind: avroUnion, nodes: 1}
	var children []any
	switch node := node.(type) {
	case string:
		if kind, ok := avroPrimitives[node]; ok {
			return &avroType{kind: kind, nodes: 1}, nil
		}
		if known := named[unqualified(node)]; known != nil {
			return known, nil
		}
		return nil, fmt.Errorf("unknown type %q", node)
	case []any:
		children = node
	case map[string]any:
		if children = t.describe(node); t.kind == avroUnion {
			return named.parse(node["type"], depth+1)
		}
		if name, ok := node["name"].(string); ok {
			defer func() { named[unqualified(name)] = t }()
		}
	default:
		return nil, errors.New("a type is missing")
	}
	for i, child := range children {
		parsed, err := named.parse(child, depth+1)
		if err != nil {
			return nil, err
		}
		switch t.kind {
		case avroRecord:
			t.fields[i].avroType = parsed
		case avroUnion:
			t.branches = append(t.branches, parsed)
		default:
			t.items = parsed
		}
		if t.nodes += parsed.nodes; t.nodes > maxSchemaNodes {
			return nil, fmt.Errorf("it has more than %d parts", maxSchemaNodes)
		}
	}
	return t, nil
}

// describe fills in a complex type from its JSON object, and returns its children's.
func (t *avroType) describe(node map[string]any) (children []any) {
	kind, _ := node["type"].(string)
	switch kind {
	case "enum":
		t.kind = avroLong
	case "fixed":
		size, _ := node["size"].(float64)
		t.kind, t.size = avroFixed, int(size)
	case "array":
		t.kind, children = avroArray, []any{node["items"]}
	case "map":
		t.kind, children = avroMap, []any{node["values"]}
	case "record":
		t.kind = avroRecord
		fields, _ := node["fields"].([]any)
		for _, field := range fields {
			field, _ := field.(map[string]any)
			f := avroField{id: noID}
			f.name, _ = field["name"].(string)
			if id, ok := field["field-id"].(float64); ok {
				f.id = int(id)
			} else if id, ok := idsByName[f.name]; ok {
				f.id = id
			}
			t.fields, children = append(t.fields, f), append(children, field["type"])
		}
	}
	return children
}

func unqualified(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }
