// Package failure sorts errors into the kinds that callers act on.
//
// A kind never shows in an error's text: the text names the object and the
// cause, and errors.Is finds the kind.
package failure

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// Kind is a class of error. Its text is the code that programs see.
type Kind string

// The kinds of error.
const (
	NotFound       Kind = "not_found"
	Exists         Kind = "already_exists"
	Conflict       Kind = "conflict"
	OutcomeUnknown Kind = "outcome_unknown"
	Denied         Kind = "denied"
	Unsupported    Kind = "unsupported"
	Corrupt        Kind = "corrupt"
	Syntax         Kind = "syntax"
	Invalid        Kind = "invalid"
	Constraint     Kind = "constraint"
	IO             Kind = "io"
	Canceled       Kind = "canceled"
)

func (k Kind) Error() string { return string(k) }

// Errorf formats an error of this kind. A wrapped error's own kind is overruled.
func (k Kind) Errorf(format string, args ...any) error {
	return &classified{kind: k, cause: fmt.Errorf(format, args...)}
}

// KindOf returns the outermost kind in err's chain, or Invalid if there is none.
func KindOf(err error) Kind {
	if c, ok := errors.AsType[*classified](err); ok {
		return c.kind
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return Canceled
	}
	return Invalid
}

// Is reports whether err is an error whose outermost kind is k.
func Is(err error, k Kind) bool { return err != nil && KindOf(err) == k }

// IsEnd reports whether err is the end of some rows. It does not unwrap, since a real error can have io.EOF for its cause.
func IsEnd(err error) bool {
	return err == io.EOF //nolint:errorlint // See above.
}

// Classify makes errors.Is true for err's kind and for no other.
func Classify(err error) error {
	if err == nil {
		return nil
	}
	return &classified{kind: KindOf(err), cause: err}
}

// Reworded returns err with another text. Its kind and causes stay.
func Reworded(err error, text string) error {
	if text == err.Error() {
		return err
	}
	return &classified{kind: KindOf(err), cause: reworded{text, err}}
}

type reworded struct {
	text  string
	cause error
}

func (r reworded) Error() string { return r.text }
func (r reworded) Unwrap() error { return r.cause }

type classified struct {
	kind  Kind
	cause error
}

func (c *classified) Error() string { return c.cause.Error() }

// Is stands in for Unwrap, which would let overruled kinds show through.
func (c *classified) Is(target error) bool {
	if kind, ok := target.(Kind); ok {
		return kind == c.kind
	}
	return errors.Is(c.cause, target)
}

func (c *classified) As(target any) bool { return errors.As(c.cause, target) }
