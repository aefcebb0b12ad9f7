package trino

import (
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
)

// queryError is why Trino failed a statement.
type queryError struct {
	Message, ErrorName, ErrorType string
	FailureInfo                   *javaError
}

type javaError struct {
	Type, Message string
	Cause         *javaError
}

var kindsByName = map[string]failure.Kind{
	"SYNTAX_ERROR":                 failure.Syntax,
	"PERMISSION_DENIED":            failure.Denied,
	"READ_ONLY_VIOLATION":          failure.Denied,
	"NOT_SUPPORTED":                failure.Unsupported,
	"AUTOCOMMIT_WRITE_CONFLICT":    failure.Unsupported,
	"MULTI_CATALOG_WRITE_CONFLICT": failure.Unsupported,
	"CONSTRAINT_VIOLATION":         failure.Constraint,
	"TRANSACTION_CONFLICT":         failure.Conflict,
	"USER_CANCELED":                failure.Canceled,
	"ADMINISTRATIVELY_KILLED":      failure.Canceled,
	"ICEBERG_BAD_DATA":             failure.Corrupt,
	"ICEBERG_INVALID_METADATA":     failure.Corrupt,
}

// Trino gives one name to every failed commit; the Iceberg library's exception says more.
var kindsByException = map[string]failure.Kind{
	"org.apache.iceberg.exceptions.CommitStateUnknownException": failure.OutcomeUnknown,
	"org.apache.iceberg.exceptions.CommitFailedException":       failure.Conflict,
	"org.apache.iceberg.exceptions.ValidationException":         failure.Conflict,
	"org.apache.iceberg.exceptions.ForbiddenException":          failure.Denied,
	"org.apache.iceberg.exceptions.NotAuthorizedException":      failure.Denied,
}

func (e *queryError) kind() failure.Kind {
	for cause := e.FailureInfo; cause != nil; cause = cause.Cause {
		// A ValidationException is a conflict only in a commit.
		if kind, known := kindsByException[cause.Type]; known && (!strings.HasSuffix(cause.Type, "ValidationException") || e.ErrorName == "ICEBERG_COMMIT_ERROR") {
			return kind
		}
	}
	kind, known := kindsByName[e.ErrorName]
	switch {
	case known:
		return kind
	case e.ErrorType != "USER_ERROR":
		return failure.IO
	case strings.HasSuffix(e.ErrorName, "NOT_FOUND"):
		return failure.NotFound
	case strings.HasSuffix(e.ErrorName, "ALREADY_EXISTS"):
		return failure.Exists
	}
	return failure.Invalid
}

// err adds the root cause, without which messages such as "Failed to load table" say too little.
func (e *queryError) err() error {
	message, root := e.Message, ""
	for cause := e.FailureInfo; cause != nil && e.ErrorType != "USER_ERROR"; cause = cause.Cause {
		root = cause.Message
	}
	if !strings.Contains(message, root) {
		message += ": " + root
	}
	return e.kind().Errorf("%s", message)
}

// stoppedFromOutside reports whether the failure could have come at any moment, even during a commit.
func (e *queryError) stoppedFromOutside() bool {
	return slices.Contains([]string{
		"USER_CANCELED", "ADMINISTRATIVELY_KILLED", "ADMINISTRATIVELY_PREEMPTED", "ABANDONED_QUERY", "EXCEEDED_TIME_LIMIT", "SERVER_SHUTTING_DOWN",
	}, e.ErrorName)
}
