package ducklake

import (
	"context"
	"strings"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

type view struct{ dialect, sql, aliases string }

// ownCatalog stands for the catalog in a view's query, since it may be attached under any name.
const ownCatalog = "DUCKLAKE_CATALOG"

// LoadView returns a view with the transaction's own changes. The catalog does not record its columns.
func (tx *Transaction) LoadView(ctx context.Context, id catalog.Ident) (*iceberg.View, error) {
	e, err := tx.need(ctx, id, true)
	if err != nil {
		return nil, err
	}
	sql := replaceQualifier(e.view.sql, syntax.ForceQuote(tx.catalog.options.Name), func(ts syntax.Tokens, i int) int {
		if ts[i].Is("{") && ts.At(i+1).Is(ownCatalog) && ts.At(i+2).Is("}") {
			return 3
		}
		return 0
	})
	if e.view.aliases != "" {
		sql = "SELECT * FROM (" + strings.TrimRight(sql, "; \n") + "\n) AS v(" + e.view.aliases + ")"
	}
	return (&iceberg.View{UUID: e.uuid}).Redefined(iceberg.ViewVersion{
		DefaultNamespace: []string{e.schema.name},
		Representations:  []iceberg.ViewRepresentation{{Type: "sql", SQL: sql, Dialect: e.view.dialect}},
	}, nil, tx.base.Time), nil
}

// CreateView stages a new view, whose query's names are taken from its own schema.
func (tx *Transaction) CreateView(ctx context.Context, id catalog.Ident, v *iceberg.View) error {
	place, err := tx.free(ctx, id, nil)
	if err != nil {
		return err
	}
	const dialect = "duckdb"
	sql := replaceQualifier(v.Current().Query(dialect), "{"+ownCatalog+"}", func(ts syntax.Tokens, i int) int {
		if ts[i].Names(tx.catalog.options.Name) && !ts.At(i-1).Is(".") && (ts.At(i+3).Is(".") || ts.At(i-1).Is("FROM", "JOIN")) {
			return 1
		}
		return 0
	})
	tx.entries = append(tx.entries, &entry{uuid: uuid.NewString(), placement: place, isNew: true, view: &view{dialect: dialect, sql: sql}})
	return nil
}

// DropView removes a view.
func (tx *Transaction) DropView(ctx context.Context, id catalog.Ident) error {
	return tx.drop(ctx, id, true)
}

// replaceQualifier replaces each run of tokens that stands before a dot, and whose length match gives.
func replaceQualifier(sql, with string, match func(ts syntax.Tokens, start int) int) string {
	tokens, err := syntax.Tokenize(sql)
	if err != nil {
		return sql // Whoever runs it reports that.
	}
	var text strings.Builder
	for i := 0; i < len(tokens); i++ {
		text.WriteString(tokens[i].Space)
		if n := match(tokens, i); n > 0 && tokens.At(i+n).Is(".") {
			text.WriteString(with)
			i += n - 1
		} else {
			text.WriteString(tokens[i].Text)
		}
	}
	return text.String()
}
