package duck

import (
	"fmt"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// Judge sees each cell of a column as it is loaded, and whether DuckDB could convert it. It says whether to keep the row,
// or fails the query. The text is good only during the call, which several threads may make at once.
type Judge func(text string, converted bool) (keep bool, err error)

// Judged is a condition that asks the judge about each cell that is not NULL.
func (s *Scope) Judged(j Judge, cell, converted string) string {
	return fmt.Sprintf("coalesce(eider_judge(%d, %s, coalesce(%s, false)), true)", s.hold(j), cell, converted)
}

func runJudge(_ *Conn, rows int, input capi.DataChunk, output capi.Vector) error {
	vectors, free := arguments(input)
	defer free()
	judge, err := lookUp[Judge](handle(vectors[0].integer(0)))
	keep := unsafe.Slice((*bool)(capi.VectorGetData(output)), rows)
	for row := 0; row < rows && err == nil; row++ {
		if keep[row] = true; vectors[1].valid(row) {
			keep[row], err = judge(vectors[1].text(row), *at[bool](vectors[2].data, row))
		}
	}
	return err
}
