package standin

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Glue is the classic Glue API. Unlike moto it checks signatures and VersionId, and its lists come a hundred to a page.
type Glue struct {
	Server

	state     sync.Mutex
	databases map[string]Entry
	tables    map[string]map[string]Entry
}

// Entry is a database or a table, as JSON has it.
type Entry = map[string]any

// NewGlue starts a catalog that ends with the test.
func NewGlue(t testing.TB) *Glue {
	g := &Glue{databases: map[string]Entry{}, tables: map[string]map[string]Entry{}}
	g.start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.handle(w, r, strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AWSGlue."), g.serve)
	}))
	return g
}

// Put enters a table directly, and its database if need be.
func (g *Glue) Put(database string, table Entry) {
	g.state.Lock()
	defer g.state.Unlock()
	if g.databases[database] == nil {
		g.databases[database], g.tables[database] = Entry{"Name": database}, map[string]Entry{}
	}
	g.tables[database][table["Name"].(string)] = table
}

// Table returns a copy of a table's entry, or nil.
func (g *Glue) Table(database, name string) (table Entry) {
	g.state.Lock()
	defer g.state.Unlock()
	data, _ := json.Marshal(g.tables[database][name])
	_ = json.Unmarshal(data, &table)
	return table
}

type glueInput struct {
	Name, DatabaseName, NextToken, CatalogID string
	VersionID                                *string
	DatabaseInput, TableInput                Entry
}

func (g *Glue) serve(w http.ResponseWriter, r Request) {
	var in glueInput
	var reply Entry
	err := errors.Join(checkAccount(r, "glue"), json.Unmarshal(r.Body, &in))
	g.state.Lock()
	defer g.state.Unlock()
	for _, input := range []Entry{in.DatabaseInput, in.TableInput} {
		if name, named := input["Name"].(string); named {
			in.Name, input["Name"] = name, strings.ToLower(name)
		}
	}
	switch in.Name, in.DatabaseName = strings.ToLower(in.Name), strings.ToLower(in.DatabaseName); {
	case err != nil:
	case in.CatalogID != "" && in.CatalogID != Account:
		err = refusal{http.StatusBadRequest, "AccessDeniedException", "Cross account access is not allowed"}
	case len(in.Name) > 255:
		err = refusal{http.StatusBadRequest, "ValidationException", "A name has 1 to 255 characters"}
	case strings.Contains(r.Operation, "Database"):
		reply, err = g.serveDatabase(r.Operation, in)
	default:
		reply, err = g.serveTable(r.Operation, in)
	}
	if refused, is := errors.AsType[refusal](err); is {
		refused.write(w)
	} else {
		writeJSON(w, http.StatusOK, reply)
	}
}

var (
	errNoEntity = refusal{http.StatusBadRequest, "EntityNotFoundException", "Entity Not Found"}
	errTaken    = refusal{http.StatusBadRequest, "AlreadyExistsException", "It already exists."}
)

func listed(member string, entries map[string]Entry, token string) Entry {
	var all []Entry
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		all = append(all, entries[name])
	}
	items, next := page(all, token)
	return Entry{member: items, "NextToken": next}
}

func (g *Glue) serveDatabase(operation string, in glueInput) (Entry, error) {
	switch exists := g.databases[in.Name] != nil; {
	case operation == "GetDatabases":
		return listed("DatabaseList", g.databases, in.NextToken), nil
	case operation == "CreateDatabase" && exists:
		return nil, errTaken
	case operation == "CreateDatabase":
		g.databases[in.Name], g.tables[in.Name] = in.DatabaseInput, map[string]Entry{}
	case !exists:
		return nil, errNoEntity
	case operation == "GetDatabase":
		return Entry{"Database": g.databases[in.Name]}, nil
	case operation == "UpdateDatabase":
		g.databases[in.Name] = in.DatabaseInput
	case operation == "DeleteDatabase": // with its tables
		delete(g.databases, in.Name)
		delete(g.tables, in.Name)
	}
	return Entry{}, nil
}

func (g *Glue) serveTable(operation string, in glueInput) (Entry, error) {
	tables := g.tables[in.DatabaseName]
	switch table := tables[in.Name]; {
	case tables == nil:
		return nil, errNoEntity
	case operation == "GetTables":
		return listed("TableList", tables, in.NextToken), nil
	case operation == "CreateTable" && table != nil:
		return nil, errTaken
	case operation == "CreateTable":
		tables[in.Name], in.TableInput["VersionId"] = in.TableInput, "0"
	case table == nil:
		return nil, errNoEntity
	case operation == "GetTable":
		return Entry{"Table": table}, nil
	case operation == "DeleteTable":
		delete(tables, in.Name)
	case in.VersionID != nil && *in.VersionID != table["VersionId"]:
		return nil, refusal{http.StatusBadRequest, "ConcurrentModificationException", "Update table failed due to concurrent modifications."}
	case operation == "UpdateTable":
		version, _ := strconv.Atoi(table["VersionId"].(string))
		tables[in.Name], in.TableInput["VersionId"] = in.TableInput, strconv.Itoa(version+1)
	}
	return Entry{}, nil
}
