package glue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	sdk "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/storage"
)

// operation is one request to Glue.
type operation func(context.Context, *sdk.Client) error

func only[Output any](_ Output, err error) error { return err }

// client follows the secrets and settings as they are now. It leaves retries to us: the SDK would repeat a commit.
func (c *Catalog) client(ctx context.Context) (*sdk.Client, error) {
	account, err := c.config.Router.Account(ctx, c.config.Secret)
	if err == nil {
		_, err = account.Keys(ctx)
	}
	region := cmp.Or(c.config.Region, account.Config.Region)
	if err == nil && region == "" {
		err = errors.New("no region is set; give AWS_REGION, a secret's REGION, or SET s3_region")
	}
	if err != nil { // Its kind must not pass for that of a table.
		return nil, failure.Denied.Errorf("cannot sign in to Glue: %s", err)
	}
	return sdk.NewFromConfig(account.Config, func(o *sdk.Options) {
		program, version, _ := strings.Cut(cmp.Or(c.config.UserAgent, "eider"), "/")
		o.Region, o.Retryer, o.RetryMaxAttempts = region, aws.NopRetryer{}, 0
		o.APIOptions = append(o.APIOptions, middleware.AddUserAgentKeyValue(program, version))
	}), nil
}

// ask runs an operation that can be repeated. The action is a phrase such as "load table s.t".
func (c *Catalog) ask(ctx context.Context, action string, run operation) error {
	client, err := c.client(ctx)
	if err != nil {
		return err
	}
	return c.config.Router.Retry(ctx, func() error {
		_, err := explain(action, run(ctx, client))
		return err
	})
}

// change runs an operation that is repeated only if it has surely done nothing.
func (c *Catalog) change(ctx context.Context, action string, run operation) error {
	client, err := c.client(ctx)
	if err != nil {
		return err
	}
	var unknown error
	err = c.config.Router.Retry(ctx, func() error {
		if err := ctx.Err(); err != nil {
			return err
		}
		sending := catalog.Send(ctx)
		defer sending.End()
		refused, err := explain(action, run(sending, client))
		if err != nil && !refused && sending.Connected() {
			unknown = failure.OutcomeUnknown.Errorf("%s", err)
			return unknown
		}
		return err
	})
	return cmp.Or(unknown, err)
}

// pages reads a listing to its end. page returns the token of the next.
func (c *Catalog) pages(ctx context.Context, action string, page func(context.Context, *sdk.Client, *string) (*string, error)) error {
	return catalog.Pages(action, func(token string) (string, error) {
		var next *string
		err := c.ask(ctx, action, func(ctx context.Context, client *sdk.Client) (err error) {
			next, err = page(ctx, client, unlessEmpty(token))
			return err
		})
		return aws.ToString(next), err
	})
}

var kinds = map[string]failure.Kind{
	"EntityNotFoundException": failure.NotFound, "AlreadyExistsException": failure.Exists,
	"ConcurrentModificationException": failure.Conflict, "InvalidInputException": failure.Invalid, "ValidationException": failure.Invalid,
}

// explain puts an error of the SDK in a user's terms, and reports whether Glue has said that it did nothing.
func explain(action string, err error) (refused bool, _ error) {
	if err == nil {
		return false, nil
	}
	said, answered := errors.AsType[smithy.APIError](err)
	response, sent := errors.AsType[*smithyhttp.ResponseError](err)
	if !sent {
		return true, failure.IO.Errorf("cannot %s: %w", action, err)
	} else if !answered {
		return false, storage.NetworkError(action, "Glue", err)
	}
	code, status := said.ErrorCode(), response.HTTPStatusCode()
	message, _, _ := strings.Cut(said.ErrorMessage(), "\n") // About a signature AWS goes on to quote the request, and its session token.
	text := fmt.Sprintf("cannot %s: Glue answered %s: %s", action, code, spell.Visible(message))
	switch {
	case code == "ThrottlingException", status == http.StatusTooManyRequests:
		return true, storage.Transient(failure.IO.Errorf("%s", text), 0)
	case code == "OperationTimeoutException", code == "InternalServiceException", status >= http.StatusInternalServerError:
		return false, storage.Transient(failure.IO.Errorf("%s", text), 0)
	case code == "AccessDeniedException":
		return true, catalog.Forbidden(text)
	case storage.IsLoginError(code), status == http.StatusForbidden:
		return true, failure.Denied.Errorf("%s", text)
	}
	return true, cmp.Or(kinds[code], failure.IO).Errorf("%s", text)
}
