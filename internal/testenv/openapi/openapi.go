// Package openapi checks HTTP exchanges against the OpenAPI file of the Iceberg REST catalog. Only tests import it.
package openapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/eider-lake/eider/internal/testenv"
)

// Spec is the specification. It is safe for concurrent use.
type Spec struct {
	document any

	mutex    sync.Mutex
	compiler *jsonschema.Compiler
}

const resource = "file:///rest.json"

var loaded struct {
	sync.Once
	spec *Spec
	err  error
}

// Load reads the specification from the shared folder.
func Load(t testing.TB) *Spec {
	t.Helper()
	file := filepath.Join(testenv.Shared(t), "rest-api", "rest-catalog-open-api.yaml")
	loaded.Do(func() { loaded.spec, loaded.err = read(file) })
	if loaded.err != nil {
		t.Fatal(loaded.err)
	}
	return loaded.spec
}

func read(file string) (*Spec, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var document any
	if err := yaml.Unmarshal(data, &document); err != nil {
		return nil, err
	}
	if data, err = json.Marshal(asJSONSchema(document)); err != nil {
		return nil, err
	}
	s := &Spec{compiler: jsonschema.NewCompiler()}
	if s.document, err = jsonschema.UnmarshalJSON(bytes.NewReader(data)); err != nil {
		return nil, err
	}
	return s, s.compiler.AddResource(resource, s.document)
}

// asJSONSchema spells nullable as a type, and reads oneOf as anyOf, since the file's alternatives overlap.
func asJSONSchema(node any) any {
	object := map[string]any{}
	switch node := node.(type) {
	case []any:
		for i := range node {
			node[i] = asJSONSchema(node[i])
		}
		return node
	case map[any]any:
		for key, value := range node {
			object[fmt.Sprint(key)] = asJSONSchema(value)
		}
	case map[string]any:
		for key, value := range node {
			object[strings.Replace(key, "oneOf", "anyOf", 1)] = asJSONSchema(value)
		}
	default:
		return node
	}
	if object["nullable"] == true {
		object["type"] = []any{object["type"], "null"}
	}
	return object
}

// CheckRequest checks that the operation exists, and that its JSON body fits. The path is escaped, with at most one step of prefix.
func (s *Spec) CheckRequest(method, path string, body []byte) error {
	operation, err := s.operation(method, path)
	if err != nil {
		return err
	}
	if pointer := operation + "/requestBody/content/application~1json/schema"; s.at(pointer) != nil {
		return s.check(pointer, body)
	}
	return nil
}

// CheckReply checks that the operation may answer with the status, and that the body fits.
func (s *Spec) CheckReply(method, path string, status int, body []byte) error {
	operation, err := s.operation(method, path)
	if err != nil {
		return err
	}
	pointer := operation + "/responses/" + strconv.Itoa(status)
	if s.at(pointer) == nil && status >= 500 {
		pointer = operation + "/responses/5XX"
	}
	if s.at(pointer) == nil {
		return fmt.Errorf("%s %s may not answer %d", method, path, status)
	}
	if reference, ok := s.at(pointer + "/$ref").(string); ok {
		pointer = strings.TrimPrefix(reference, "#")
	}
	if pointer += "/content/application~1json/schema"; s.at(pointer) != nil && method != "HEAD" {
		if s.at(pointer+"/$ref") == "#/components/schemas/ErrorModel" { // Some view operations name this, though their examples wrap it as all others do.
			return s.CheckError(body)
		}
		return s.check(pointer, body)
	} else if len(body) > 0 {
		return fmt.Errorf("%s %s answers %d with no body, but there is %s", method, path, status, body)
	}
	return nil
}

// CheckError checks the body of an error whose status the specification leaves to HTTP, such as 413 or 429.
func (s *Spec) CheckError(body []byte) error {
	return s.check("/components/schemas/IcebergErrorResponse", body)
}

func (s *Spec) operation(method, path string) (pointer string, err error) {
	for _, prefix := range []string{"", "/{prefix}"} {
		for template := range s.at("/paths").(map[string]any) {
			pointer = "/paths/" + strings.ReplaceAll(template, "/", "~1") + "/" + strings.ToLower(method)
			if matches(strings.Replace(template, "/{prefix}", prefix, 1), path) && s.at(pointer) != nil {
				return pointer, nil
			}
		}
	}
	return "", fmt.Errorf("the specification has no operation %s %s", method, path)
}

func matches(template, path string) bool {
	wanted, steps := strings.Split(template, "/"), strings.Split(path, "/")
	for i, step := range wanted {
		if len(steps) != len(wanted) || step != steps[i] && !strings.HasPrefix(step, "{") {
			return false
		}
	}
	return true
}

func (s *Spec) at(pointer string) any {
	node := s.document
	for _, step := range strings.Split(pointer, "/")[1:] {
		object, _ := node.(map[string]any)
		node = object[strings.ReplaceAll(step, "~1", "/")]
	}
	return node
}

func (s *Spec) check(pointer string, body []byte) error {
	s.mutex.Lock()
	schema, err := s.compiler.Compile(resource + "#" + strings.NewReplacer("{", "%7B", "}", "%7D").Replace(pointer))
	s.mutex.Unlock()
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		return fmt.Errorf("%w\nin %s", err, body)
	}
	return nil
}
