package query

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// Arg is the value of a parameter. One with no name is given by position.
type Arg struct {
	Name  string
	Value any
}

// Request is a statement, and what its attempts share.
type Request struct {
	text       string
	Written    syntax.Tokens
	Parameters duck.Parameters
	Executed   duck.Parameters // the values of an EXECUTE's arguments
	pipes      spooled
	// The fallbacks that earlier attempts have called for.
	wholeFiles, noProbe, noHints bool
	careful                      bool // the catalogs' states are fixed before anything is read
	// ShortcutFailed is why an attempt that took one did not succeed.
	ShortcutFailed error
	Taken          bool // a service has refused the new name, whose holder may be hidden from the user
}

// NewRequest tokenizes one statement.
func NewRequest(text string, args []Arg) (*Request, error) {
	tokens, err := syntax.Tokenize(text)
	if err != nil {
		return nil, err
	}
	for len(tokens) > 0 && tokens[len(tokens)-1].Is(";") {
		tokens = tokens[:len(tokens)-1]
	}
	if slices.ContainsFunc(tokens, func(t syntax.Token) bool { return t.Is(";") }) {
		return nil, failure.Syntax.Errorf("only one statement can be run at a time")
	}
	r := &Request{text: text, Written: tokens, Parameters: duck.Parameters{}}
	position := 0
	for _, arg := range args {
		name := strings.ToLower(arg.Name)
		if name == "" {
			position++
			name = strconv.Itoa(position)
		}
		r.Parameters[name] = arg.Value
	}
	if count := tokens.NumberParameters(); position > count {
		return nil, failure.Invalid.Errorf("the statement has %d parameters, but %d values were given", count, position)
	}
	return r, nil
}

// End frees what the attempts have shared. It returns the error as that leaves the engine: of one kind, and with no secret, whoever worded it.
func (r *Request) End(ctx context.Context, err error) error {
	switch r.pipes.remove(); {
	case err == nil:
		return nil
	case ctx.Err() == nil || failure.Is(err, failure.OutcomeUnknown):
		return failure.Classify(failure.Reworded(err, syntax.Scrub(err.Error(), syntax.Secrets(r.Written))))
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return failure.Canceled.Errorf("the statement ran out of time: %w", ctx.Err())
	}
	return failure.Reworded(ctx.Err(), "the statement was canceled")
}
