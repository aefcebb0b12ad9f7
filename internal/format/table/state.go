package table

import (
	"encoding/json"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
)

// FirstStateID starts the ids of the columns that a materialized view's files have beside the table's own. Other engines pass over them, as over dropped ones.
const FirstStateID = 1 << 30

// KeepsStateKey is in the summary of a compaction that has carried those columns over.
const KeepsStateKey = "eider.keeps-state"

// State returns those columns, if the table has any.
func (t *Table) State() []iceberg.Field {
	var state iceberg.Schema
	if json.Unmarshal([]byte(t.Metadata.Properties[catalog.StateProperty]), &state) != nil {
		return nil
	}
	return state.Fields
}
