package foreign

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// rewriteAvro writes a manifest or a list again, with one record in each block.
// It returns the offsets at which the blocks start.
func (b *builder) rewriteAvro(path string, options ...ocf.WriterOpt) (blocks []int) {
	b.Helper()
	r, err := ocf.NewReader(bytes.NewReader(b.read(path)))
	check(b, err)
	text := string(r.Metadata()["avro.schema"])
	schema, err := avro.Parse(text)
	check(b, err)
	var file bytes.Buffer
	w, err := ocf.NewWriter(&file, schema, append(options, ocf.WithSchema(text))...)
	check(b, err)
	for {
		var record any
		if err = r.Decode(&record); errors.Is(err, io.EOF) {
			break
		}
		check(b, err)
		check(b, w.Flush())
		blocks = append(blocks, file.Len())
		check(b, w.Encode(record))
	}
	check(b, w.Close())
	b.write(path, file.Bytes())
	return blocks
}

// renameCodec makes a deflated Avro file claim another codec.
func renameCodec(data []byte, name string) []byte {
	return bytes.Replace(data, []byte("\x0edeflate"), append(binary.AppendVarint(nil, int64(len(name))), name...), 1)
}
