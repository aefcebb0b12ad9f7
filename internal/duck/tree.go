package duck

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// Tree returns the parse tree of some SELECT statements.
func (db *DB) Tree(ctx context.Context, sql string) (ast.Node, error) {
	if tree, known := db.trees.get(sql); known {
		return tree, nil
	}
	text, err := db.text(ctx, "SELECT CAST(json_serialize_sql("+syntax.Quote(sql)+", skip_default := true) AS VARCHAR)")
	if err != nil {
		return nil, err
	}
	tree, err := decodeTree(text)
	if err != nil {
		return nil, err
	}
	if tree["error"] == true {
		e := &Error{Type: "Parser", Message: tree.Text("error_message")}
		e.place(sql, tree.Text("position"))
		return nil, failure.Syntax.Errorf("%w", e)
	}
	const bytesPerByteOfJSON = 8
	db.trees.put(sql, tree, int64(bytesPerByteOfJSON*len(text)))
	return tree, nil
}

// Plan returns the bound plan of a query that reads no table, before it is optimized.
func (db *DB) Plan(ctx context.Context, sql string) (ast.Node, error) {
	text, err := db.text(ctx, "SELECT CAST(json_serialize_plan("+syntax.Quote(sql)+", optimize := false, skip_default := true) AS VARCHAR)")
	if err != nil {
		return nil, err
	}
	plan, err := decodeTree(text)
	if plan["error"] == true {
		return nil, failure.Invalid.Errorf("%s", plan.Text("error_message"))
	}
	return plan, err
}

func decodeTree(text string) (tree ast.Node, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber() // A tree goes back to DuckDB with its 64-bit numbers whole.
	if err := decoder.Decode(&tree); err != nil {
		return nil, failure.Unsupported.Errorf("the statement's parse tree cannot be read: %w", err)
	}
	return tree, nil
}

// Spell turns the tree of a SELECT statement into SQL.
func (db *DB) Spell(ctx context.Context, statement ast.Node) (string, error) {
	data, err := json.Marshal(ast.Node{"error": false, "statements": []any{statement}})
	if err != nil {
		return "", err
	}
	sql, known := db.spellings.get(string(data))
	if !known {
		if sql, err = db.text(ctx, "SELECT json_deserialize_sql("+syntax.Quote(string(data))+")"); err == nil {
			db.spellings.put(string(data), sql, int64(len(data)+len(sql)))
		}
	}
	return sql, err
}

func (db *DB) text(ctx context.Context, query string) (string, error) {
	var rows [][]any
	err := db.withConn(func(c *Conn) (err error) {
		rows, err = c.once(ctx, query, nil)
		return err
	})
	if err != nil {
		return "", err
	}
	return rows[0][0].(string), nil
}
