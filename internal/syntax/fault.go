package syntax

import (
	"errors"

	"github.com/eider-lake/eider/internal/failure"
)

// unexpected is a syntax error at a token, by its Place; or with 0 at the end.
type unexpected struct {
	error
	token int32
}

func (u unexpected) Unwrap() error { return u.error }

// FaultIn returns where a text breaks the rules for tokens, or eider's own grammar.
func FaultIn(text string) (place failure.Place, found bool) {
	tokens, err := Tokenize(text)
	if err != nil {
		return failure.PlaceOf(err)
	}
	_, err = Parse(tokens.Numbered())
	fault, found := errors.AsType[unexpected](err)
	for i := 0; found && i < len(tokens) && (fault.token == 0 || i < int(fault.token)); i++ {
		place.From = place.To + len(tokens[i].Space)
		place.To = place.From + len(tokens[i].Text)
	}
	return place, found
}
