package eider

import "github.com/eider-lake/eider/internal/failure"

// Each error from a statement matches exactly one of these under [errors.Is].
// The text of each is its code in the command line's results format.
var (
	// ErrNotFound means that a table, snapshot, file or other object does not exist.
	ErrNotFound error = failure.NotFound
	// ErrExists means that the name is taken.
	ErrExists error = failure.Exists
	// ErrConflict means that another commit changed the same data first. Nothing
	// was committed, and the transaction can be run again.
	ErrConflict error = failure.Conflict
	// ErrOutcomeUnknown means that a commit was sent, and may or may not have been
	// made. Look at the table before running the statement again.
	ErrOutcomeUnknown error = failure.OutcomeUnknown
	// ErrDenied means that the credentials are wrong, or lack a permission.
	ErrDenied error = failure.Denied
	// ErrUnsupported means that eider cannot do exactly what was asked.
	ErrUnsupported error = failure.Unsupported
	// ErrCorrupt means that one of a table's files is damaged.
	ErrCorrupt error = failure.Corrupt
	// ErrSyntax means that the statement could not be parsed.
	ErrSyntax error = failure.Syntax
	// ErrInvalid means that a statement, value or option is wrong in another way.
	ErrInvalid error = failure.Invalid
	// ErrConstraint means that a row broke a constraint, such as NOT NULL.
	ErrConstraint error = failure.Constraint
	// ErrIO means that a disk or the network failed.
	ErrIO error = failure.IO
	// ErrCanceled means that the context ended first. Nothing was committed.
	ErrCanceled error = failure.Canceled
)
