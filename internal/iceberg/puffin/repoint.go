package puffin

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
)

// Repoint returns a file whose deletion vectors are for other data files. Only the footer changes, so each blob keeps its place.
func Repoint(file []byte, to func(dataFile string) string) ([]byte, error) {
	footer, err := ReadFooter(file)
	if err != nil {
		return nil, err
	}
	for _, blob := range footer.Blobs {
		if dataFile := blob.Properties["referenced-data-file"]; dataFile != "" {
			blob.Properties["referenced-data-file"] = to(dataFile)
		}
	}
	text, err := json.Marshal(footer)
	end := len(file) - trailerSize
	body := file[:end-int(binary.LittleEndian.Uint32(file[end:]))]
	return bytes.Join([][]byte{body, text, binary.LittleEndian.AppendUint64(nil, uint64(len(text))), fileMagic}, nil), err
}
