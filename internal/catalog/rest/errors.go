package rest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/wire"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/storage/s3"
)

// opening starts an error's text.
func (r *request) opening() string {
	if r.action == "" {
		return ""
	}
	return "cannot " + r.action + ": "
}

// refusal turns a reply that is no success into an error.
func (c *Catalog) refusal(r *request, answer *reply) error {
	status, said := answer.status, complaintIn(answer)
	words := fmt.Sprintf("the server answered %d %s", status, cmp.Or(said.Type, http.StatusText(status)))
	if message := c.fitToShow(said.Message, r); status >= http.StatusInternalServerError && message != "" {
		words += ": " + message
	} else if message != "" {
		words = message
	}
	text := r.opening() + strings.TrimSpace(words)
	switch {
	case r.isLogin && said.Type == "invalid_client":
		return failure.Denied.Errorf("%s; a credential is CLIENT_ID:SECRET, and a user's name is not their client id", text)
	case r.isLogin && status < http.StatusInternalServerError && status != http.StatusTooManyRequests:
		return failure.Denied.Errorf("%s", text)
	case status == http.StatusUnauthorized, status == statusTokenExpired:
		return failure.Denied.Errorf("%s%s", text, c.loginAdvice(r))
	case status == http.StatusForbidden && s3.IsLoginError(said.Type):
		return failure.Denied.Errorf("%s", text)
	case status == http.StatusForbidden:
		return catalog.Forbidden(text)
	case status == http.StatusNotFound && r.changes && (said.Type == "" || said.Type == "NotFound"), // It is the route that is missing.
		status == http.StatusMethodNotAllowed, status == http.StatusNotAcceptable, status == http.StatusNotImplemented:
		return failure.Unsupported.Errorf("%s; the catalog does not support this", text)
	case status == http.StatusNotFound && strings.HasPrefix(said.Message, wire.FileMissing):
		return failure.Corrupt.Errorf("%sits metadata file is missing: %s", r.opening(), strings.TrimPrefix(words, wire.FileMissing))
	case status == http.StatusNotFound:
		return failure.NotFound.Errorf("%s", text)
	case status == http.StatusBadRequest && lackedByPolaris(said) != "":
		return failure.Unsupported.Errorf("%sthe catalog cannot %s; commit each table's changes by themselves", r.opening(), lackedByPolaris(said))
	case status == http.StatusConflict && slices.Contains(lastingRefusals, said.Type):
		return failure.Invalid.Errorf("%sthe catalog does not allow it: %s", r.opening(), words)
	case status == http.StatusConflict && strings.Contains(said.Type, "AlreadyExists"):
		return failure.Exists.Errorf("%s", text)
	case status == http.StatusConflict, status == http.StatusBadRequest && isLostRace(said):
		return failure.Conflict.Errorf("%s", text)
	case status == http.StatusInternalServerError:
		return catalog.ServerFault(text)
	case status >= http.StatusBadRequest && status < http.StatusInternalServerError && status != http.StatusTooManyRequests:
		return failure.Invalid.Errorf("%s", text)
	}
	return failure.IO.Errorf("%s", text)
}

// lastingRefusals are those that Lakekeeper gives the status of a conflict, though no other commit is in the way.
var lastingRefusals = []string{"FailedToSetProperties", "LocationAlreadyTaken", "CreateTableLocationRequired", "ProtectedTabularDeletionWithoutForce"}

// lackedByPolaris names what a commit to several tables cannot hold there, or returns "". Its own words quote the whole request.
func lackedByPolaris(said wire.ErrorModel) string {
	switch detail, lacks := strings.CutPrefix(said.Message, "Unsupported operation: commitTran"); {
	case !lacks:
		return ""
	case strings.Contains(detail, "updateForStagedCreate"):
		return "create a table in a commit to several"
	case strings.Contains(detail, "SetLocation"):
		return "change a table's location in a commit to several"
	}
	return "commit to several tables"
}

// lostRaces are the conflicts that no requirement can express: a commit to another branch, or one that
// added the same schema and went back. Servers built on the Java library, and on Glue, call them bad requests.
var lostRaces = []string{"older than last sequence number", "behind table next-row-id", "Cannot set last added"}

func isLostRace(said wire.ErrorModel) bool {
	return said.Type == "ConcurrentModificationException" || mentions(said.Message, lostRaces)
}

func mentions(text string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func (c *Catalog) loginAdvice(r *request) string {
	if r.bearer == "" && c.config.SigV4 == nil {
		return "; give --token or --credential, or ATTACH with a SECRET"
	}
	return ""
}

// complaintIn reads an error in the specification's form, in OAuth2's, or in that of AWS.
func complaintIn(answer *reply) wire.ErrorModel {
	var usual wire.ErrorResponse
	var oauth wire.TokenError
	var aws struct{ Message string }
	if json.Unmarshal(answer.body, &usual) == nil && usual.Error != (wire.ErrorModel{}) {
		return usual.Error
	} else if json.Unmarshal(answer.body, &oauth) == nil && oauth.Error != "" {
		return wire.ErrorModel{Type: oauth.Error, Message: oauth.Description}
	}
	_ = json.Unmarshal(answer.body, &aws) // Anything else is a proxy's page, and says no more than its status.
	kind, _, _ := strings.Cut(answer.header.Get("X-Amzn-Errortype"), ":")
	return wire.ErrorModel{Type: kind, Message: aws.Message}
}

// fitToShow makes one short line of a server's message, without the secrets that some repeat.
func (c *Catalog) fitToShow(message string, r *request) string {
	const longest = 600
	if c.config.SigV4 != nil { // AWS goes on to quote the request, and its session token.
		message, _, _ = strings.Cut(message, "\n")
	}
	secrets := slices.AppendSeq(append(c.login.secrets(), r.bearer, r.refused), maps.Values(c.config.Headers))
	for _, secret := range secrets {
		if len(secret) > 3 {
			message = strings.ReplaceAll(message, secret, redacted)
		}
	}
	line := []rune(spell.Visible(strings.Join(strings.Fields(message), " ")))
	if len(line) > longest {
		line = append(line[:longest], '…')
	}
	return string(line)
}

const redacted = "redacted"
