package duck_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/duck"
)

// oneRowThen gives a row, and then an error.
type oneRowThen struct {
	end   error
	given bool
}

func (r *oneRowThen) Next() ([][]byte, error) {
	if r.given {
		return nil, r.end
	}
	r.given = true
	return [][]byte{[]byte("row")}, nil
}

func (*oneRowThen) Close() {}

func TestACutConnectionIsNotTheEndOfItsRows(t *testing.T) {
	b := newBench(t)
	scope := b.db.NewScope()
	defer scope.Close()
	ending := func(end error) string {
		return "FROM " + scope.Text(1, 1, func([]int) (duck.TextRows, error) { return &oneRowThen{end: end}, nil })
	}
	if got := b.rows(ending(io.EOF)); got != "row" {
		t.Errorf("got %s", got)
	}
	if got, err := b.try(ending(fmt.Errorf("the connection was cut: %w", io.EOF))); err == nil || !strings.Contains(err.Error(), "was cut") {
		t.Errorf("got %s, %v", got, err)
	}
}
