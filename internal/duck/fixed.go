package duck

import (
	"bufio"
	"context"
	"errors"
	"os"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/parquet"
)

// narrowFixed rewrites a new file whose table has fixed[n] columns, which DuckDB has written as binary.
func (w *Writer) narrowFixed(ctx context.Context, file string) error {
	lengths := map[int]int{}
	for path := range iceberg.Walk(w.Columns) {
		if f := path.Leaf(); f.Type.Kind == iceberg.Fixed {
			lengths[f.ID] = f.Type.Length
		}
	}
	if len(lengths) == 0 {
		return nil
	}
	t, _, err := readTail(ctx, localFiles, file, 16<<10)
	if err != nil {
		return err
	}
	err = replaceFile(file, func(out *bufio.Writer, in *os.File) error { return parquet.ToFixed(out, in, t.footer(), lengths) })
	if wrong, ok := errors.AsType[*parquet.LengthError](err); ok {
		return failure.Invalid.Errorf("column %s of table %s holds values of %d bytes, but one has %d",
			iceberg.FindID(w.Columns, wrong.FieldID), w.Table, lengths[wrong.FieldID], wrong.Length)
	} else if err != nil && !failure.Is(err, failure.Unsupported) {
		return failure.IO.Errorf("cannot write to table %s: %w", w.Table, err)
	}
	return err
}

func replaceFile(file string, write func(*bufio.Writer, *os.File) error) error {
	in, err := os.Open(file)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.Create(file + ".new")
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(out)
	if err := errors.Join(write(buffered, in), buffered.Flush(), out.Close()); err != nil {
		return err
	}
	return os.Rename(out.Name(), file)
}
