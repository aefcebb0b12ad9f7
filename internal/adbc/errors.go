package adbc

import (
	"errors"

	spec "github.com/apache/arrow-adbc/go/adbc"

	"github.com/eider-lake/eider/internal/failure"
)

var statuses = map[failure.Kind]struct {
	status spec.Status
	state  string
}{
	failure.NotFound: {spec.StatusNotFound, "42704"}, failure.Exists: {spec.StatusAlreadyExists, "42710"},
	failure.Conflict: {spec.StatusIO, "40001"}, failure.OutcomeUnknown: {spec.StatusUnknown, "08007"},
	failure.Denied: {spec.StatusUnauthorized, "42501"}, failure.Unsupported: {spec.StatusNotImplemented, "0A000"},
	failure.Corrupt: {spec.StatusInvalidData, "XX001"}, failure.Syntax: {spec.StatusInvalidArgument, "42601"},
	failure.Invalid: {spec.StatusInvalidArgument, "22023"}, failure.Constraint: {spec.StatusIntegrity, "23000"},
	failure.IO: {spec.StatusIO, "58030"}, failure.Canceled: {spec.StatusCancelled, "57014"},
}

// DetailMessage is the detail of an error that has its text alone: driver managers add their own words to the message.
const DetailMessage = "eider.message"

// reported is an error as ADBC has it.
func reported(err error) error {
	if _, already := errors.AsType[spec.Error](err); err == nil || already {
		return err
	}
	return newError(failure.KindOf(err), err.Error())
}

func newError(kind failure.Kind, message string) spec.Error {
	return spec.Error{
		Msg: message, Code: statuses[kind].status, SqlState: [5]byte([]byte(statuses[kind].state)),
		Details: []spec.ErrorDetail{&spec.TextErrorDetail{Name: OptionErrorCode, Detail: string(kind)}, &spec.TextErrorDetail{Name: DetailMessage, Detail: message}},
	}
}

// outOfOrder refuses a call that would be right at another time.
func outOfOrder(message string) error {
	e := newError(failure.Invalid, message)
	e.Code, e.SqlState = spec.StatusInvalidState, [5]byte{}
	return e
}

func unsupported(what string) error { return newError(failure.Unsupported, "eider has no "+what) }
