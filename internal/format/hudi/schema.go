package hudi

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/foreign"
	"github.com/eider-lake/eider/internal/iceberg"
)

var metaColumns = []string{"_hoodie_commit_time", "_hoodie_commit_seqno", "_hoodie_record_key", "_hoodie_partition_path", "_hoodie_file_name"}

// columns are those of the last write that states any, after Hudi's own.
func (l *log) columns(made []*write) (columns []iceberg.Field, err error) {
	text := l.settings["hoodie.table.create.schema"]
	for _, w := range made {
		if stated := w.Extra["schema"]; stated != "" && stated != `"null"` { // A commit of no rows may have either.
			text = stated
		}
		if w.Extra["latest_schema"] != "" {
			return nil, failure.Unsupported.Errorf("it evolves its schema on read, by which a column may have other names in older files")
		}
	}
	root, err := avroSchema{}.typeOf(json.RawMessage(text), 0)
	if text == "" {
		return nil, failure.Unsupported.Errorf("it has no schema yet")
	} else if err != nil {
		return nil, err
	}
	for _, name := range metaColumns {
		columns = append(columns, iceberg.Field{Name: name, Type: iceberg.Type{Kind: iceberg.String}})
	}
	columns = append(columns, slices.DeleteFunc(root.Fields, func(f iceberg.Field) bool { return slices.Contains(metaColumns, f.Name) })...)
	return l.withDroppedColumns(columns), nil
}

// withDroppedColumns adds the partition columns that commits leave out of their schemas, with the types that the table was made with.
func (l *log) withDroppedColumns(columns []iceberg.Field) []iceberg.Field {
	if !l.settings.Bool("hoodie.datasource.write.drop.partition.columns", false) {
		return columns
	}
	made, _ := avroSchema{}.typeOf(json.RawMessage(l.settings["hoodie.table.create.schema"]), 0) // Without it, Hudi takes them for strings.
	for name := range strings.SplitSeq(l.settings["hoodie.table.partition.fields"], ",") {
		column := iceberg.Field{Name: name, Type: iceberg.Type{Kind: iceberg.String}}
		if i := iceberg.IndexOfName(made.Fields, name); i >= 0 {
			column = made.Fields[i]
		}
		if name != "" && iceberg.IndexOfName(columns, name) < 0 {
			columns = append(columns, column)
		}
	}
	return columns
}

// avroSchema holds the types that have been named so far.
type avroSchema map[string]iceberg.Type

var avroKinds = map[string]iceberg.Kind{
	"null": iceberg.Unknown, "boolean": iceberg.Boolean, "int": iceberg.Int, "long": iceberg.Long, "float": iceberg.Float, "double": iceberg.Double,
	"bytes": iceberg.Binary, "string": iceberg.String, "enum": iceberg.String, "fixed": iceberg.Fixed,
}

var logicalKinds = map[string]iceberg.Kind{
	"decimal": iceberg.Decimal, "date": iceberg.Date, "time-millis": iceberg.Time, "time-micros": iceberg.Time,
	"timestamp-millis": iceberg.TimestampTZ, "timestamp-micros": iceberg.TimestampTZ, "timestamp-nanos": iceberg.TimestampTZNS,
	"local-timestamp-millis": iceberg.Timestamp, "local-timestamp-micros": iceberg.Timestamp, "local-timestamp-nanos": iceberg.TimestampNS,
}

type avroType struct {
	Type, Name, Namespace, LogicalType string
	Size, Precision, Scale             int
	Items, Values                      json.RawMessage
	Fields                             []struct {
		Name, Doc string
		Type      json.RawMessage
	}
}

func (s avroSchema) typeOf(spelled json.RawMessage, depth int) (t iceberg.Type, err error) {
	var (
		a     avroType
		union []json.RawMessage
	)
	switch {
	case depth > 2*iceberg.MaxNesting: // A union is a level too.
		return t, failure.Unsupported.Errorf("its types nest more than %d deep", iceberg.MaxNesting)
	case json.Unmarshal(spelled, &union) == nil:
		return s.typeOfUnion(union, depth)
	case json.Unmarshal(spelled, &a.Type) != nil && json.Unmarshal(spelled, &a) != nil:
		return t, failure.Corrupt.Errorf("its schema is damaged at %.60s", spelled)
	}
	switch t.Kind = cmp.Or(logicalKinds[a.LogicalType], avroKinds[a.Type]); {
	case a.Type == "record":
		t.Kind, t.Fields = iceberg.Struct, make([]iceberg.Field, len(a.Fields))
		for i := 0; i < len(a.Fields) && err == nil; i++ {
			t.Fields[i].Name, t.Fields[i].Doc = a.Fields[i].Name, a.Fields[i].Doc
			if t.Fields[i].Type, err = s.typeOf(a.Fields[i].Type, depth+1); err != nil && depth == 0 {
				err = failure.KindOf(err).Errorf("column %s: %w", a.Fields[i].Name, err)
			}
		}
	case a.Type == "array":
		t, err = s.typeOf(a.Items, depth+1)
		t = foreign.ListOf(t)
	case a.Type == "map":
		t, err = s.typeOf(a.Values, depth+1)
		t = foreign.MapOf(iceberg.Type{Kind: iceberg.String}, t)
	case t.Kind == iceberg.Decimal && (a.Precision < 1 || a.Precision > iceberg.MaxPrecision || a.Scale < 0 || a.Scale > a.Precision):
		err = failure.Unsupported.Errorf("its type decimal(%d, %d) is out of range", a.Precision, a.Scale)
	case t.Kind == iceberg.Decimal:
		t.Precision, t.Scale = a.Precision, a.Scale
	case t.Kind == iceberg.Fixed:
		t.Length = a.Size
	case t.Kind == "":
		if t = s[a.Type]; t.Kind == "" {
			err = failure.Unsupported.Errorf("its type %s is not known, or contains itself", a.Type)
		}
	}
	if a.Name != "" {
		s[a.Name], s[a.Namespace+"."+a.Name] = t, t
	}
	return t, err
}

func (s avroSchema) typeOfUnion(members []json.RawMessage, depth int) (iceberg.Type, error) {
	members = slices.DeleteFunc(members, func(member json.RawMessage) bool { return string(member) == `"null"` })
	if len(members) != 1 {
		return iceberg.Type{}, failure.Unsupported.Errorf("its type is a union of %d besides null", len(members))
	}
	return s.typeOf(members[0], depth+1)
}
