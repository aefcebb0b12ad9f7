package storage

import (
	"context"
	"errors"

	"github.com/eider-lake/eider/internal/failure"
)

// Loan is the access that a catalog gives to a table's files, where that is one token.
type Loan struct {
	// Endpoint, if not empty, is the service's URL. Only the catalog's own token is ever sent there.
	Endpoint string
	// Token returns one that has not expired. If the service has just refused one, that is passed.
	Token func(ctx context.Context, refused string) (string, error)
}

// Use makes an attempt with a token, and another with a new one if the first is denied: it may end early, or be older than the right to write.
func (l *Loan) Use(ctx context.Context, attempt func(token string) error) error {
	token, err := l.Token(ctx, "")
	if err != nil {
		return err
	} else if err = attempt(token); !errors.Is(err, failure.Denied) {
		return err
	} else if token, err = l.Token(ctx, token); err != nil {
		return err
	}
	return attempt(token)
}
