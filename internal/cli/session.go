package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/output"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/trino"
)

// session is where a runner's statements go: the embedded engine, or a cluster.
type session interface {
	Run(ctx context.Context, statement string) (result, error)
	InTransaction() bool
	Namespace() string
	Progress() (phase string, fraction float64)
	Completions(ctx context.Context, text string) (keywords, tables, columns []string)
}

type result struct {
	rowReader
	columns []output.Column
	notices []string
}

type rowReader interface {
	NextText() ([]*string, error)
	NextJSON() ([]*string, error)
	Close() error
}

type embeddedSession struct{ *engine.Session }

func (s embeddedSession) Run(ctx context.Context, statement string) (result, error) {
	rows, err := s.Session.Run(ctx, statement)
	if err != nil {
		return result{}, err
	}
	return result{rows, printable(rows.Columns(), statement), rows.Notices()}, nil
}

type clusterSession struct{ *trino.Session }

func (s clusterSession) Run(ctx context.Context, statement string) (result, error) {
	rows, err := s.Session.Run(ctx, statement)
	if err != nil {
		return result{}, err
	}
	return result{rowReader: rows, columns: printable(rows.Columns(), statement)}, nil
}

// declareCluster gives a command the flag --engine.
func (s *settings) declareCluster(command *cobra.Command, usage string) {
	// The address is checked later, since an error here would be printed with it, password and all.
	command.Flags().Func("engine", usage+" at `URL`, such as trino://user@host:8080/lake", func(address string) error {
		if s.cluster = address; address == "" {
			return errors.New("the address is empty")
		}
		return nil
	})
}

// printable takes the columns of either engine.
func printable[C engine.Column | trino.Column](given []C, statement string) (columns []output.Column) {
	tokens, _ := syntax.Tokenize(statement[:min(len(statement), 200)])
	for _, column := range given {
		c := engine.Column(column)
		columns = append(columns, output.Column{Name: c.Name, Type: c.Type, Numeric: c.Numeric, Verbatim: tokens.HasPrefix("SHOW", "CREATE")})
	}
	return columns
}
