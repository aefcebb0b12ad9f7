package query_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/query"
)

func TestOnlyRowsThatMeanTheSameEverywhereAreShared(t *testing.T) {
	for rows, shared := range map[string]bool{
		"VALUES (1, -2.5, 'a', NULL, DEFAULT), (now(), DATE '2026-01-01', CAST('1' AS DECIMAL(9, 2)), [1, -2], '{}'::JSON)": true,
		"VALUES (current_user)": false, "VALUES (getvariable('v'))": false, "VALUES (my_macro(1))": false, "VALUES (1 / 2)": false, "VALUES ('a'::mood)": false,
		"VALUES ((FROM t))": false, "VALUES (1) RETURNING *": false, "VALUES (1) ON CONFLICT DO NOTHING": false, "SELECT 1": false, "VALUES": false, "VALUES (1), ": false,
		"VALUES (?)": false, "VALUES (1) LIMIT 0": false, "VALUES ('" + strings.Repeat("x", query.GroupBytes) + "')": false,
	} {
		r, err := query.NewRequest("INSERT INTO t "+rows, nil)
		if err != nil || (r.AsValues() != nil) != shared {
			t.Errorf("%.60s: got %v, %v", rows, r.AsValues() != nil, err)
		}
	}
}

func TestInsertsTogetherKeepTheirParameters(t *testing.T) {
	var all []*query.Values
	for text, args := range map[string][]query.Arg{"($2, $1) -- swapped": {{Value: 2}, {Value: 1}}, "($A, $b);": {{Name: "a", Value: 1}, {Name: "B", Value: 2}}} {
		r, err := query.NewRequest("INSERT INTO t VALUES "+text, args)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, r.AsValues())
	}
	text, args := query.Together(all)
	if got := fmt.Sprint(strings.Fields(text), args); got != "[INSERT INTO t VALUES ($1, $2), ($3, $4)] [{ 1} { 2} { 1} { 2}]" {
		t.Errorf("got %s", got)
	}
}
