package hive

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
)

// The fields of a Table.
const (
	tableName, tableDatabase, tableOwner, tableCreated, tableRetention = 1, 2, 3, 4, 6
	tableStorage, tablePartitionKeys, tableParameters                  = 7, 8, 9
	tableOriginalText, tableExpandedText, tableHiveType                = 10, 11, 12
)

// The fields of a StorageDescriptor, a SerDeInfo and a FieldSchema.
const (
	storageColumns, storageLocation, storageInput, storageOutput, storageSerDe = 1, 2, 3, 4, 7
	serDeLibrary, serDeParameters                                              = 2, 3
	columnName, columnType, columnComment                                      = 1, 2, 3
)

// The parameters of an entry.
const (
	tableType        = "table_type"
	metadataLocation = "metadata_location"
	previousLocation = "previous_metadata_location"
	external         = "EXTERNAL"
	storageHandler   = "storage_handler"
	registered       = "eider.registered"
)

// The most that the columns of every metastore's database hold.
const longestKey, longestValue, longestComment = 255, 4000, 255

// kind is what an entry is to Iceberg.
type kind string

const (
	table   kind = "table"
	view    kind = "view"
	foreign kind = ""
)

// entry is a Table of the metastore. Its methods return changed copies.
type entry struct{ fields record }

func newEntry(k kind, id catalog.Ident) entry {
	hiveType, parameters := "EXTERNAL_TABLE", map[string]string{tableType: "ICEBERG", external: "TRUE"}
	if k == view {
		hiveType, parameters = "VIRTUAL_VIEW", map[string]string{tableType: "ICEBERG-VIEW"}
	}
	return entry{record{
		tableOwner: userName(), tableCreated: int32(time.Now().Unix()), tableRetention: int32(math.MaxInt32),
		tablePartitionKeys: listOf[record](), tableParameters: mapOf(parameters), tableHiveType: hiveType,
	}}.named(id).readBy(false)
}

func (e entry) name() string                  { return field[string](e.fields, tableName) }
func (e entry) parameters() map[string]string { return e.fields.texts(tableParameters) }
func (e entry) file() string                  { return e.parameters()[metadataLocation] }
func (e entry) storage() record               { return field[record](e.fields, tableStorage) }
func (e entry) location() string              { return field[string](e.storage(), storageLocation) }
func (e entry) isVirtual() bool               { return field[string](e.fields, tableHiveType) == "VIRTUAL_VIEW" }
func (e entry) with(fields record) entry      { return entry{e.fields.with(fields)} }

func (e entry) kind() kind {
	switch mark := strings.ToUpper(e.parameters()[tableType]); {
	case mark == "ICEBERG":
		return table
	case mark == "ICEBERG-VIEW" && e.isVirtual():
		return view
	}
	return foreign
}

func (e entry) named(id catalog.Ident) entry {
	id = folded(id)
	return e.with(record{tableDatabase: id.Namespace, tableName: id.Name})
}

// setting sets parameters. It removes those whose new value is empty, or would not fit.
func (e entry) setting(changes map[string]string) entry {
	parameters := e.parameters()
	for key, value := range changes {
		if parameters[key] = value; value == "" || len(key) > longestKey || len(value) > longestValue && key != metadataLocation {
			delete(parameters, key)
		}
	}
	return e.with(record{tableParameters: mapOf(parameters)})
}

// readBy names the classes with which Hive itself reads the table, or else some that every client has.
func (e entry) readBy(hive bool) entry {
	const ours, hadoops = "org.apache.iceberg.mr.hive.HiveIceberg", "org.apache.hadoop.mapred.File"
	formats, library, handler := hadoops, "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe", ""
	if hive {
		formats, library, handler = ours, ours+"SerDe", ours+"StorageHandler"
	}
	serDe := record{serDeParameters: mapOf(nil)}.with(field[record](e.storage(), storageSerDe)).with(record{serDeLibrary: library})
	storage := e.storage().with(record{storageInput: formats + "InputFormat", storageOutput: formats + "OutputFormat", storageSerDe: serDe})
	return e.with(record{tableStorage: storage}).setting(map[string]string{storageHandler: handler})
}

// describing makes an entry name a metadata file, and repeat for Hive's own clients what tables and views both have.
func (e entry) describing(file, uuid, location string, schema *iceberg.Schema, before, after iceberg.Properties) entry {
	changes := map[string]string{}
	for key := range before {
		changes[key] = ""
	}
	for key, value := range after {
		changes[key] = value
	}
	if value, changed := changes["gc.enabled"]; changed {
		changes["external.table.purge"] = value
	}
	for _, key := range []string{"gc.enabled", "hive.metastore.table.owner", tableType, external, storageHandler, registered} {
		delete(changes, key)
	}
	changes[metadataLocation], changes[previousLocation], changes["uuid"], changes["current-schema"] = file, e.file(), uuid, asJSON(schema)
	var columns []record
	for _, f := range schema.Fields {
		column := record{columnName: f.Name, columnType: catalog.HiveType(f.Type, "binary")}
		if f.Doc != "" {
			column[columnComment] = clipped(f.Doc, longestComment)
		}
		columns = append(columns, column)
	}
	storage := e.storage().with(record{storageColumns: listOf(columns...), storageLocation: withScheme(location)})
	return e.with(record{tableStorage: storage}).setting(changes)
}

// describingTable takes the properties that the table had before.
func (e entry) describingTable(file string, m *iceberg.Metadata, before iceberg.Properties) entry {
	const hiveEnabled = "engine.hive.enabled"
	if m.Properties[hiveEnabled]+before[hiveEnabled] != "" { // If not, its maker's settings have decided.
		e = e.readBy(m.Properties.Bool(hiveEnabled, false))
	}
	var id, at, summary, spec, order string
	var totals iceberg.Properties
	if main, has := m.Refs[iceberg.MainBranch]; has {
		if s := m.Snapshot(main.SnapshotID); s != nil {
			id, at, summary, totals = strconv.FormatInt(s.ID, 10), strconv.FormatInt(s.TimestampMS, 10), asJSON(s.Summary), s.Summary
		}
	}
	if len(m.DefaultSpec().Fields) > 0 {
		spec = asJSON(m.DefaultSpec())
	}
	if len(m.DefaultSortOrder().Fields) > 0 {
		order = asJSON(m.DefaultSortOrder())
	}
	return e.describing(file, m.UUID, m.Location, m.CurrentSchema(), before, m.Properties).setting(map[string]string{
		"snapshot-count": strconv.Itoa(len(m.Snapshots)), "default-partition-spec": spec, "default-sort-order": order,
		"current-snapshot-id": id, "current-snapshot-timestamp-ms": at, "current-snapshot-summary": summary,
		"numFiles": totals["total-data-files"], "numRows": totals["total-records"], "totalSize": totals["total-files-size"],
	})
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // Without it, the entry only lacks a copy.
	return string(text)
}

// withScheme keeps the metastore from taking a local path for one in its default file system.
func withScheme(location string) string {
	if strings.HasPrefix(location, "/") {
		return "file://" + location
	}
	return location
}
