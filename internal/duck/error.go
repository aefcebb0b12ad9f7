package duck

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// Error is an error that DuckDB reported.
type Error struct {
	Type    string // such as Binder or Conversion
	Message string
	// MissingTable is the last part of a table's name, if the error is that it does not exist.
	MissingTable string
	// Before and After are the statement on either side of the fault; both "" if DuckDB did not place it.
	Before, After string
}

// EndsTransaction reports whether DuckDB gives up an open transaction for this error.
func EndsTransaction(err error) bool {
	e, isDuckDBs := errors.AsType[*Error](err)
	return err != nil && (!isDuckDBs || !slices.Contains([]string{"Binder", "Catalog", "Parser"}, e.Type))
}

// LacksColumn reports whether the error is that DuckDB found no column of the name.
func (e *Error) LacksColumn(name string) bool {
	message, name := strings.ToLower(e.Message), strings.ToLower(name)
	return e.Type == "Binder" && slices.ContainsFunc([]string{
		`column "%s" not found`, `column %s not found`, `not have a column named "%s"`, `column "%s" does not exist on`,
		`column "%s" referenced that exists in the select`, `%s"" exists, but aliases cannot`,
	}, func(wording string) bool { return strings.Contains(message, strings.Replace(wording, "%s", name, 1)) })
}

func (e *Error) Error() string {
	if e.Type == "" {
		return e.Message
	}
	return e.Type + " Error: " + e.Message
}

var kindsOfError = map[string]failure.Kind{
	"Parser": failure.Syntax, "Syntax": failure.Syntax, "Constraint": failure.Constraint, "Not implemented": failure.Unsupported,
	"IO": failure.IO, "Permission": failure.Denied, "INTERRUPT": failure.Canceled, "Missing Extension": failure.Unsupported,
}

// raised marks the messages of Raise.
const raised = "eider:"

// Raise is an expression that fails the query with an error of the kind. message is an expression too.
func Raise(kind failure.Kind, message string) string {
	return "error(" + syntax.Quote(raised+string(kind)+":") + " || " + message + ")"
}

func newError(ctx context.Context, text, sql string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var fields struct {
		Type     string `json:"exception_type"`
		Message  string `json:"exception_message"`
		Subtype  string `json:"error_subtype"`
		Entry    string `json:"type"`
		Name     string `json:"name"`
		Position string `json:"position"`
	}
	if start := strings.Index(text, `{"`); start < 0 || json.NewDecoder(strings.NewReader(text[start:])).Decode(&fields) != nil || fields.Type == "" {
		fields.Type, fields.Message, _ = strings.Cut(text, " Error: ")
		if fields.Message, _, _ = strings.Cut(fields.Message, "\n\nLINE "); fields.Message == "" {
			fields.Type, fields.Message = "", text
		}
	}
	if inner := strings.Index(fields.Message, `{"exception_type"`); inner > 0 { // A background write wraps its error in another.
		return newError(ctx, fields.Message[inner:], sql)
	}
	if rest, isOurs := strings.CutPrefix(fields.Message, raised); isOurs {
		kind, message, _ := strings.Cut(rest, ":")
		return failure.Kind(kind).Errorf("%s", message)
	}
	e := &Error{Type: fields.Type, Message: fields.Message}
	e.place(sql, fields.Position)
	if fields.Subtype == "MISSING_ENTRY" && fields.Entry == "Table" {
		e.MissingTable = fields.Name
	}
	return e.kind(fields.Subtype).Errorf("%w", e)
}

// place parts the statement at the position that DuckDB gave, if it gave one.
func (e *Error) place(sql, position string) {
	if at, err := strconv.Atoi(position); err == nil && at >= 0 && at <= len(sql) {
		e.Before, e.After = sql[:at], sql[at:]
	}
}

func (e *Error) kind(subtype string) failure.Kind {
	switch {
	case subtype == "MISSING_ENTRY" || subtype == "COLUMN_NOT_FOUND" || strings.HasPrefix(e.Message, "No files found"),
		e.Type == "Catalog" && strings.Contains(e.Message, "does not exist"):
		return failure.NotFound
	case subtype == "ENTRY_ALREADY_EXISTS":
		return failure.Exists
	case e.Type == "TransactionContext" && strings.Contains(e.Message, "onflict"):
		return failure.Conflict
	case kindsOfError[e.Type] != "":
		return kindsOfError[e.Type]
	}
	return failure.Invalid
}

// encodeError carries an error's kind through DuckDB, which keeps only its text.
func encodeError(err error) string {
	return raised + string(failure.KindOf(err)) + ":" + strings.ToValidUTF8(strings.ReplaceAll(err.Error(), "\x00", ""), "?")
}
