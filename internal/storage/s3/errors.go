package s3

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

var errNoBucket = errors.New("does not exist")

// explain turns an error of the SDK into a user's terms.
func (s *Store) explain(verb, path string, signed bool, err error) error {
	action := verb + " " + path
	status, code := answerOf(err)
	if code == "" && status < http.StatusMultipleChoices {
		_, unsent := errors.AsType[*smithy.OperationError](err)
		if _, sent := errors.AsType[*smithyhttp.ResponseError](err); unsent && !sent {
			return failure.Invalid.Errorf("cannot %s: %s", action, plainly(err))
		}
		return storage.NetworkError(action, s.endpoint, err)
	}
	if reason := denial(status, code); reason != "" {
		if !signed {
			s.signer.anonymous.Store(false) // look again next time
			reason = "access is denied and " + errNoCredentials.Error() + "; " + howToSetKeys
		}
		return failure.Denied.Errorf("cannot %s: %s", action, reason)
	}
	switch {
	case code == "NoSuchBucket":
		bucket, _ := storage.SplitBucket(path)
		return failure.NotFound.Errorf("cannot %s: bucket %s %w at %s", action, bucket, errNoBucket, s.endpoint)
	case code == "NoSuchKey", status == http.StatusNotFound && verb != "write":
		return storage.MissingError(path)
	case status == http.StatusRequestedRangeNotSatisfiable:
		return storage.ErrBadRange
	case code == "AuthorizationHeaderMalformed", code == "PermanentRedirect":
		return failure.Invalid.Errorf("cannot %s: %s; check s3_region and s3_endpoint", action, plainly(err))
	}
	kind := failure.IO
	if status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented {
		kind = failure.Unsupported
	}
	explained := kind.Errorf("cannot %s: %s answered %d: %s", action, s.endpoint, status, plainly(err))
	if storage.IsTransientStatus(status) || slices.Contains([]string{"SlowDown", "RequestTimeout", "InternalError", "IncompleteBody", "OperationAborted"}, code) {
		return storage.Transient(explained, 0)
	}
	return explained
}

// denial says why a request was not allowed, or nothing if it failed otherwise.
// The server's own words are not used, since some repeat the key or the token.
func denial(status int, code string) string {
	switch code {
	case "InvalidAccessKeyId":
		return "the access key is not known; check KEY_ID, s3_access_key_id or AWS_ACCESS_KEY_ID, and the endpoint"
	case "SignatureDoesNotMatch":
		return "the secret key is wrong; check SECRET, s3_secret_access_key or AWS_SECRET_ACCESS_KEY"
	case "ExpiredToken", "InvalidToken", "InvalidTokenId", "TokenRefreshRequired":
		return "the session token is wrong or has expired; check SESSION_TOKEN, s3_session_token or AWS_SESSION_TOKEN"
	case "RequestTimeTooSkewed":
		return "this machine's clock is too far from the server's"
	case "InvalidObjectState":
		return "it is archived, and must be restored first"
	}
	if status == http.StatusForbidden || status == http.StatusUnauthorized {
		return "access is denied; check the key's permissions and the bucket's policy"
	}
	return ""
}

// answerOf returns the HTTP status and the S3 error code in err, where it has them.
func answerOf(err error) (status int, code string) {
	if answer, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		status = answer.HTTPStatusCode()
	}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code = api.ErrorCode()
	}
	return status, code
}

// redirectedRegion returns the region that a refusal names as the bucket's.
func redirectedRegion(err error) string {
	if answer, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		switch answer.HTTPStatusCode() {
		case http.StatusMovedPermanently, http.StatusTemporaryRedirect, http.StatusBadRequest:
			return answer.Response.Header.Get("X-Amz-Bucket-Region")
		}
	}
	return ""
}

// plainly returns the heart of an SDK error, on one line.
func plainly(err error) string {
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		return "the profile's credential_process failed" // the SDK would quote its output
	}
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		err = inner
		if api, ok := inner.(smithy.APIError); ok && api.ErrorMessage() != "" { //nolint:errorlint // The loop unwraps.
			err = errors.New(api.ErrorMessage())
			break
		}
	}
	return strings.TrimSuffix(strings.Join(strings.Fields(err.Error()), " "), ".")
}
