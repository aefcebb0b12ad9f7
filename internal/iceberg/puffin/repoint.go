package puffin

import (
	"encoding/binary"
	"encoding/json"
	"slices"
)

// Repoint returns a file whose deletion vectors are for other data files. Only the footer changes, so each blob keeps its place.
func Repoint(file []byte, to func(dataFile string) string) ([]byte, error) {
	footer, err := ReadFooter(file)
	if err != nil {
		return nil, err
	}
	for _, blob := range footer.Blobs {
		if dataFile := blob.Properties[dataFileProperty]; dataFile != "" {
			blob.Properties[dataFileProperty] = to(dataFile)
		}
	}
	text, err := json.Marshal(footer)
	end := len(file) - trailerSize
	body := file[:end-int(binary.LittleEndian.Uint32(file[end:]))]
	return slices.Concat(body, text, trailerOf(text)), err
}
