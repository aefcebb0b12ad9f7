package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/server"
)

// codedError is one of the protocol's own, with its SQLSTATE.
type codedError struct{ code, message string }

func (e codedError) Error() string { return e.message }

func coded(code, format string, args ...any) error {
	return codedError{code, fmt.Sprintf(format, args...)}
}

// fatal ends the connection.
type fatal struct{ error }

func (f fatal) Unwrap() error { return f.error }

var statesByKind = map[failure.Kind]string{
	failure.NotFound: "42704", failure.Exists: "42P07", failure.Conflict: "40001", failure.OutcomeUnknown: "08007", failure.Denied: "42501",
	failure.Unsupported: "0A000", failure.Corrupt: "XX001", failure.Syntax: "42601", failure.Constraint: "23000", failure.IO: "58030", failure.Canceled: "57014",
}

// finerStates tell apart, by their first lines, the errors of one kind on which clients act.
var finerStates = []struct {
	kind         failure.Kind
	words, state string
}{
	{failure.NotFound, "function with name", "42883"}, {failure.NotFound, "column", "42703"}, {failure.NotFound, "table", "42P01"},
	{failure.NotFound, "view", "42P01"}, {failure.NotFound, "schema", "3F000"}, {failure.Exists, "schema", "42P06"},
	{failure.Constraint, "not null", "23502"}, {failure.Constraint, "key", "23505"}, {failure.Denied, "is read-only", "25006"},
	{failure.Invalid, "out of memory error", "53200"}, {failure.Invalid, "conversion error", "22P02"}, {failure.Invalid, "out of range error", "22003"},
	{failure.Invalid, "no function matches", "42883"}, {failure.Invalid, "binder error", "42000"}, {failure.Invalid, "internal error", "XX000"},
}

func stateOf(err error) string {
	if own, isOwn := errors.AsType[codedError](err); isOwn {
		return own.code
	} else if errors.Is(err, server.ErrTooLong) {
		return "54000"
	} else if errors.Is(err, server.ErrSignedOut) {
		return "28000"
	} else if errors.Is(err, catalog.ErrTaken) { // To try again would not help.
		return "42P07"
	}
	kind, text, state := failure.KindOf(err), strings.ToLower(err.Error()), ""
	earliest := strings.IndexByte(text+"\n", '\n')
	for _, finer := range finerStates { // What comes later may be part of a name.
		if at := strings.Index(text, finer.words); finer.kind == kind && at >= 0 && at < earliest {
			earliest, state = at, finer.state
		}
	}
	return cmp.Or(state, statesByKind[kind], "22023")
}

func responseTo(err error, severity string) *pgproto3.ErrorResponse {
	return &pgproto3.ErrorResponse{Severity: severity, SeverityUnlocalized: severity, Code: stateOf(err), Message: strings.ToValidUTF8(strings.ReplaceAll(err.Error(), "\x00", ""), "?")}
}
