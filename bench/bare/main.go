// Command bare is DuckDB with nothing around it: the limit that the benchmark holds eider against.
//
// It runs the statement that is its argument or, with none, one for each JSON string on
// standard input. It answers as eider's results format does, for results whose columns are all text.
package main

import (
	"encoding/json"
	"log"
	"os"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"
)

type answer struct {
	Rows  [][]*string `json:"rows"`
	Error string      `json:"error,omitempty"`
}

func main() {
	var (
		config  capi.Config
		db      capi.Database
		conn    capi.Connection
		message string
	)
	capi.CreateConfig(&config)
	capi.SetConfig(config, "autoinstall_known_extensions", "false")
	if capi.OpenExt(":memory:", &db, config, &message) == capi.StateError || capi.Connect(db, &conn) == capi.StateError {
		log.Fatalf("cannot start DuckDB: %s", message)
	}
	respond := func(sql string) {
		if err := json.NewEncoder(os.Stdout).Encode(run(conn, sql)); err != nil {
			log.Fatal(err)
		}
	}
	if len(os.Args) > 1 {
		respond(os.Args[1])
		return
	}
	for in := json.NewDecoder(os.Stdin); in.More(); {
		var sql string
		if err := in.Decode(&sql); err != nil {
			log.Fatal(err)
		}
		respond(sql)
	}
}

func run(conn capi.Connection, sql string) (a answer) {
	var result capi.Result
	defer capi.DestroyResult(&result)
	if capi.Query(conn, sql, &result) == capi.StateError {
		return answer{Error: capi.ResultError(&result)}
	}
	for column := range capi.ColumnCount(&result) {
		if capi.ColumnType(&result, column) != capi.TypeVarchar {
			return a
		}
	}
	for chunk := capi.FetchChunk(result); chunk.Ptr != nil; chunk = capi.FetchChunk(result) {
		rows := make([][]*string, capi.DataChunkGetSize(chunk))
		for column := range capi.ColumnCount(&result) {
			vector := capi.DataChunkGetVector(chunk, column)
			texts := unsafe.Slice((*capi.StringT)(capi.VectorGetData(vector)), len(rows))
			for i := range rows {
				var value *string
				if capi.ValidityRowIsValid(capi.VectorGetValidity(vector), capi.IdxT(i)) {
					value = new(capi.StringTData(&texts[i]))
				}
				rows[i] = append(rows[i], value)
			}
		}
		a.Rows = append(a.Rows, rows...)
		capi.DestroyDataChunk(&chunk)
	}
	return a
}
