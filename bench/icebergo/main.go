// Command icebergo lets the benchmark and the tests call iceberg-go: one JSON
// request a line in, one JSON answer a line out.
//
// Its arguments are the catalog's properties, as key=value. It is a module of
// its own so that eider does not depend on the library that judges it.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	_ "github.com/apache/iceberg-go/catalog/rest"
	_ "github.com/apache/iceberg-go/io/gocloud/s3"
)

type request struct {
	Call          string
	Table, To     string
	Metadata      string
	Column        string
	ID            int64
	Rows          json.RawMessage
	ColumnsByFile map[string][]string `json:"columns_by_file"`
}

type answer struct {
	Rows  [][]string `json:"rows,omitempty"`
	Error string     `json:"error,omitempty"`
}

// worker connects to its catalog when a request first needs it.
type worker struct {
	properties iceberg.Properties
	catalog    catalog.Catalog
}

func main() {
	w := worker{properties: iceberg.Properties{}}
	for _, argument := range os.Args[1:] {
		key, value, _ := strings.Cut(argument, "=")
		w.properties[key] = value
	}
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for in.More() {
		var (
			r request
			a answer
		)
		err := in.Decode(&r)
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		if a.Rows, err = w.answer(context.Background(), r); err != nil {
			a.Error = err.Error()
		}
		if out.Encode(a) != nil {
			os.Exit(1)
		}
	}
}

func (w *worker) answer(ctx context.Context, r request) (rows [][]string, err error) {
	switch r.Call {
	case "ping":
		return nil, nil
	case "plan":
		return plan(ctx, r.Metadata, r.ID)
	case "scan":
		return nil, scan(ctx, r.ColumnsByFile)
	}
	if w.catalog == nil {
		opened, err := catalog.Load(ctx, "lake", w.properties)
		if err != nil {
			return nil, err
		}
		w.catalog = opened
	}
	return inCatalog(ctx, w.catalog, r)
}
