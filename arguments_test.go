package eider_test

import (
	"database/sql"
	"math"
	"math/big"
	"testing"
	"time"

	"github.com/eider-lake/eider"
)

func TestParameterStyles(t *testing.T) {
	db := openLake(t, t.TempDir())
	expectValue(t, db, "ab?", "SELECT ? || ? || '?'", "a", "b")
	expectValue(t, db, "bab", "SELECT $2 || $1 || $2", "a", "b")
	expectValue(t, db, "bab", "SELECT $y || $x || $y", sql.Named("x", "a"), sql.Named("y", "b"))
	for _, args := range [][]any{{}, {1, 2}, {sql.Named("x", 1)}, {struct{}{}}, {[]any{struct{}{}}}} {
		_, err := db.Exec("SELECT ?", args...)
		expectKind(t, err, eider.ErrInvalid)
	}
}

func TestArgumentTypes(t *testing.T) {
	type label string
	db := openLake(t, t.TempDir())
	exec(t, db, "SET GLOBAL TimeZone = 'UTC'")
	for _, c := range []struct{ arg, text any }{
		{nil, nil},
		{true, "true"},
		{int8(-8), "-8"},
		{uint64(math.MaxUint64), "18446744073709551615"},
		{float32(0.1), "0.1"},
		{label("it's"), "it's"},
		{[]byte{0, 'a'}, `\x00a`},
		{[]byte{}, ""},
		{[]byte(nil), nil},
		{time.Date(2026, 1, 2, 4, 0, 0, 5000, time.FixedZone("", 3600)), "2026-01-02 03:00:00.000005+00"},
		{90 * time.Minute, "01:30:00"},
		{new(big.Int).Lsh(big.NewInt(1), 100), "1267650600228229401496703205376"},
		{(*big.Int)(nil), nil},
		{new(7), "7"},
		{(*int)(nil), nil},
		{sql.NullString{String: "a", Valid: true}, "a"},
		{sql.NullInt64{}, nil},
		{(*sql.NullInt64)(nil), nil},
		{[]label{"a", "b"}, "[a, b]"},
		{[]*int{new(1), nil}, "[1, NULL]"},
		{[][]int{{1}, {}}, "[[1], []]"},
		{[]int{}, "[]"},
		{[]uint64{1, math.MaxUint64}, "[1, 18446744073709551615]"},
	} {
		expectValue(t, db, c.text, "SELECT v::VARCHAR FROM (SELECT ? AS v)", c.arg)
	}
}

func TestSeveralStatements(t *testing.T) {
	db := openWithTable(t)
	changed := exec(t, db, `
		INSERT INTO t VALUES (?, ';'), (?, '?');
		SELECT 'no parameter';
		UPDATE t SET name = $2 WHERE id = $1;
		INSERT INTO t VALUES ($id, $name);
		INSERT INTO t VALUES ($id + 1, NULL);`,
		1, 2, 2, "b", sql.Named("id", 3), sql.Named("name", "c"))
	if changed != 5 {
		t.Errorf("%d rows affected", changed)
	}
	expectValue(t, db, "1; 2b 3c", "DELETE FROM t WHERE id = ?; SELECT string_agg(id || name, ' ' ORDER BY id) FROM t", 4)
}

func TestWrongArgumentsRunNothing(t *testing.T) {
	db := openWithTable(t)
	for _, args := range [][]any{{1}, {1, 2, 3}, {1, 2, sql.Named("x", 3)}} {
		_, err := db.Exec("INSERT INTO t VALUES (?, 'a'); INSERT INTO t VALUES (?, 'b')", args...)
		expectKind(t, err, eider.ErrInvalid)
	}
	expectRowCount(t, db, 0)
}

func TestPreparedStatementsSeeNewCommits(t *testing.T) {
	db := openWithTable(t)
	insert, err := db.Prepare("INSERT INTO t (id) VALUES (?)")
	check(t, err)
	sum, err := db.Prepare("SELECT sum(id) FROM t WHERE id >= ?")
	check(t, err)
	for id, want := range []int{0, 1, 3, 5} {
		_, err := insert.Exec(id)
		check(t, err)
		var got int
		if check(t, sum.QueryRow(id-1).Scan(&got)); got != want {
			t.Errorf("after inserting %d: got %d, want %d", id, got, want)
		}
	}
}
