package iceberg

import (
	"encoding/json"

	"github.com/eider-lake/eider/internal/failure"
)

// Counters are members of a metadata file that ParseMetadata raises if they are too low. One that is absent is nil.
type Counters struct {
	LastSequence    *int64 `json:"last-sequence-number"`
	LastColumnID    *int64 `json:"last-column-id"`
	LastPartitionID *int64 `json:"last-partition-id"`
}

// ParseCounters reads them as they are written.
func ParseCounters(data []byte) (c Counters, err error) {
	if data, err = plainJSON(data); err == nil {
		err = json.Unmarshal(data, &c)
	}
	if err != nil {
		return c, failure.Corrupt.Errorf("not valid Iceberg table metadata: %w", err)
	}
	return c, nil
}
