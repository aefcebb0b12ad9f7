package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog/wire"
	"github.com/eider-lake/eider/internal/failure"
)

// refusal is an error with the status and type that the specification gives it.
type refusal struct {
	wire.ErrorModel
	// denial marks what goes in the audit log, under object.
	denial bool
	object string
}

func (r *refusal) Error() string { return r.Message }

var kindsByStatus = map[int]failure.Kind{
	http.StatusUnauthorized: failure.Denied, http.StatusForbidden: failure.Denied, http.StatusTooManyRequests: failure.Denied,
	http.StatusNotFound: failure.NotFound, http.StatusConflict: failure.Exists,
}

func (r *refusal) classified() error {
	if kind := kindsByStatus[r.Code]; kind != "" {
		return kind.Errorf("%w", r)
	}
	return r
}

func refuse(status int, typeName, format string, args ...any) error {
	return (&refusal{ErrorModel: wire.ErrorModel{Code: status, Type: typeName, Message: fmt.Sprintf(format, args...)}}).classified()
}

func badRequest(format string, args ...any) error {
	return refuse(http.StatusBadRequest, "BadRequestException", format, args...)
}

var denialTypes = map[int]string{
	http.StatusUnauthorized: "NotAuthorizedException", http.StatusForbidden: "ForbiddenException", http.StatusTooManyRequests: "TooManyRequestsException",
}

func deny(status int, object, format string, args ...any) error {
	return (&refusal{wire.ErrorModel{Code: status, Type: denialTypes[status], Message: fmt.Sprintf(format, args...)}, true, object}).classified()
}

func forbidden(object, format string, args ...any) error {
	return deny(http.StatusForbidden, object, format, args...)
}

// need refuses a caller who lacks one of the privileges on an object, whether or not that exists.
func (c *clerk) need(o access.Object, privileges ...access.Privilege) error {
	for _, privilege := range privileges {
		if !c.who.Can(privilege, o) {
			_, name := access.Describe(o)
			return forbidden(name, "%s has no %s privilege on %s", c.who.Name, privilege, access.Mention(o))
		}
	}
	return nil
}

// needSight refuses a caller whose lists would not show the object.
func (c *clerk) needSight(o access.Object) error {
	if c.who.Sees(o) {
		return nil
	}
	return c.need(o, access.Select)
}

// refusalOf gives any error a status. A missing object is a 404 only where the route itself has said so.
func refusalOf(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	model := wire.ErrorModel{Code: http.StatusBadRequest, Type: "BadRequestException", Message: err.Error()}
	switch failure.KindOf(err) {
	case failure.Conflict:
		model.Code, model.Type, model.Message = http.StatusConflict, "CommitFailedException", conflictOpening(err)+model.Message
	case failure.OutcomeUnknown:
		model.Code, model.Type = http.StatusInternalServerError, "CommitStateUnknownException"
	case failure.Corrupt, failure.Denied: // The server itself was denied, by its storage or its database.
		model.Code, model.Type = http.StatusInternalServerError, "InternalServerError"
	case failure.IO, failure.Canceled:
		model.Code, model.Type = http.StatusServiceUnavailable, "ServiceUnavailableException"
	}
	return &refusal{ErrorModel: model}
}

// noteFailure keeps err for the server's log, and puts a denial in the audit log.
func (c *clerk) noteFailure(err error) {
	r := refusalOf(err)
	if c.failed = err; r.denial {
		entry := access.Entry{Actor: c.actor(), Action: c.action, Object: r.object}
		if err := c.catalog.Audit(context.WithoutCancel(c.ctx), entry); err != nil {
			c.failed = errors.Join(c.failed, err)
		}
	}
}

func (c *call) fail(err error) {
	c.noteFailure(err)
	model := refusalOf(err).ErrorModel
	switch {
	case c.status != 0:
		return
	case model.Code == http.StatusUnauthorized:
		c.Header().Set("WWW-Authenticate", "Bearer")
	case model.Code == http.StatusTooManyRequests && c.Header().Get("Retry-After") == "":
		c.Header().Set("Retry-After", fmt.Sprint(limitWindow.Seconds()))
	case model.Code >= http.StatusInternalServerError && c.who == nil:
		model.Message = "the catalog is not available; the server's log says why"
	}
	c.send(model.Code, wire.ErrorResponse{Error: model})
}
