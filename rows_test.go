package eider_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/eider-lake/eider"
)

func TestValues(t *testing.T) {
	db := openLake(t, t.TempDir())
	for expression, want := range map[string]any{
		"NULL":                 nil,
		"true":                 true,
		"1::TINYINT":           int64(1),
		"1::UBIGINT":           uint64(1),
		"1::HUGEINT":           int64(1),
		"1::HUGEINT << 100":    "1267650600228229401496703205376",
		"1.5::FLOAT":           1.5,
		"1.50":                 "1.50",
		"'a'::BLOB":            []byte("a"),
		"DATE '2026-01-02'":    time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC),
		"INTERVAL 2 DAY":       "2 days",
		"[1, NULL]":            []any{int64(1), nil},
		"{'a': 'x', 'b': 0.5}": map[string]any{"a": "x", "b": "0.5"},
		"MAP {1: 'x'}":         map[any]any{int64(1): "x"},
	} {
		expectValue(t, db, want, "SELECT "+expression)
	}
}

func TestColumnTypes(t *testing.T) {
	rows, err := openLake(t, t.TempDir()).Query("SELECT 1 AS a, 1.50 AS b, [1.5] AS c")
	check(t, err)
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	check(t, err)
	var got []string
	for _, column := range columns {
		precision, scale, isDecimal := column.DecimalSize()
		got = append(got, fmt.Sprintf("%s %s %d %d %t", column.Name(), column.DatabaseTypeName(), precision, scale, isDecimal))
	}
	if want := []string{"a INTEGER 0 0 false", "b DECIMAL(3,2) 3 2 true", "c DECIMAL(2,1)[] 0 0 false"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestErrorAfterSomeRows(t *testing.T) {
	rows, err := openLake(t, t.TempDir()).Query("SELECT if(range < 900000, range, error('late')) FROM range(1000000)")
	if err == nil {
		defer rows.Close()
		for rows.Next() {
		}
		err = rows.Err()
	}
	expectKind(t, err, eider.ErrInvalid)
}

func TestWritingWhileRowsAreOpen(t *testing.T) {
	tx, err := openWithTable(t).Begin()
	check(t, err)
	rows, err := tx.Query("FROM range(10000)")
	check(t, err)
	defer rows.Close()
	count := 0
	for ; rows.Next(); count++ {
		if count%5000 == 0 {
			exec(t, tx, "INSERT INTO t (id) VALUES (?)", count)
		}
	}
	if check(t, rows.Err()); count != 10000 {
		t.Errorf("read %d rows", count)
	}
	expectRowCount(t, tx, 2)
	check(t, tx.Commit())
}
