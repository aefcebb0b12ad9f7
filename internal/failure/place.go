package failure

import "errors"

// Place is a range of bytes in the text of a statement.
type Place struct{ From, To int }

type placed struct {
	error
	place Place
}

func (p placed) Unwrap() error { return p.error }

// At returns err with the place of its fault, for an editor to mark. Its text and kind stay.
func At(err error, place Place) error { return placed{err, place} }

// PlaceOf returns the place that At gave.
func PlaceOf(err error) (place Place, known bool) {
	p, known := errors.AsType[placed](err)
	return p.place, known
}
