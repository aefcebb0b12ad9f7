package server

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/wire"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
)

// The specification leaves an error's words open, but its compatibility kit expects those of the Java library. They are all in this file.

func dotted(id catalog.Ident) string { return strings.TrimSuffix(id.Namespace+"."+id.Name, ".") }

func (k kind) missing(id catalog.Ident) error {
	return refuse(http.StatusNotFound, "NoSuch"+k.noun+"Exception", "%s does not exist: %s", k.noun, dotted(id))
}

func noSuchNamespace(name string) error {
	return kind{noun: "Namespace"}.missing(catalog.Ident{Namespace: name})
}

func alreadyExists(format string, args ...any) error {
	return refuse(http.StatusConflict, "AlreadyExistsException", format, args...)
}

func namespaceExists(name string) error { return alreadyExists("Namespace already exists: %s", name) }

// inTheWay refuses a name that holder has to a table or view, which is new unless it has a former name.
func (c *clerk) inTheWay(holder catalog.Object, k kind, formerly catalog.Ident) error {
	noun := map[bool]kind{false: tableKind, true: viewKind}[holder.View].noun
	switch {
	case strings.HasPrefix(c.action, "rename_"):
		return alreadyExists("Cannot rename %s to %s. %s already exists", dotted(formerly), dotted(holder.Ident), noun)
	case noun != k.noun:
		return alreadyExists("%s with same name already exists: %s", noun, dotted(holder.Ident))
	case c.action == "commit":
		return alreadyExists("Requirement failed: table already exists: %s", dotted(holder.Ident))
	}
	return alreadyExists("%s already exists: %s", noun, dotted(holder.Ident))
}

// orFileMissing tells a table whose metadata file is gone from one that does not exist. A table may have come from memory, so it looks again where that is free.
func orFileMissing(t *catalog.Table, err error) error {
	var gone string
	if unreadable, ok := errors.AsType[*catalog.Unreadable](err); ok && failure.Is(unreadable.Cause, failure.NotFound) {
		gone = unreadable.File
	} else if err == nil {
		if path, isLocal := storage.LocalPath(t.File); isLocal {
			if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
				gone = t.File
			}
		}
	}
	if gone == "" {
		return err
	}
	return refuse(http.StatusNotFound, "NotFoundException", "%s%s", wire.FileMissing, gone)
}

func badView(id catalog.Ident, err error) error {
	if twice, ok := errors.AsType[iceberg.RepeatedDialect](err); ok {
		return refuse(http.StatusBadRequest, "IllegalArgumentException", "Invalid view version: Cannot add multiple queries for dialect %s", twice.Dialect)
	}
	return badRequest("view %s: %v", id, err)
}

// conflictOpening goes before eider's own words for a conflict.
func conflictOpening(err error) string {
	unmet, _ := errors.AsType[iceberg.Unmet](err)
	switch unmet.Requirement.(type) {
	case iceberg.AssertTableUUID:
		return "Requirement failed: UUID does not match: "
	case iceberg.AssertLastFieldID:
		return "Requirement failed: last assigned field id changed: "
	case iceberg.AssertCurrentSchemaID:
		return "Requirement failed: current schema changed: "
	case iceberg.AssertLastPartitionID:
		return "Requirement failed: last assigned partition id changed: "
	case iceberg.AssertDefaultSpecID:
		return "Requirement failed: default partition spec changed: "
	case iceberg.AssertDefaultSortOrderID:
		return "Requirement failed: default sort order changed: "
	}
	return ""
}
