package ddl

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/idle"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// takeReserved removes the properties that are not stored as properties, and makes paths absolute.
func takeReserved(p iceberg.Properties) (formatVersion int, location string, err error) {
	for _, key := range []string{"format-version", "format_version"} {
		if text, given := p[key]; given {
			if formatVersion, err = strconv.Atoi(strings.TrimSpace(text)); err != nil || formatVersion < 1 {
				return 0, "", failure.Invalid.Errorf("format-version must be 1, 2 or 3, not '%s'", text)
			}
			delete(p, key)
		}
	}
	if format := p.Word("format", ""); format == "orc" || format == "avro" { // It is Trino's name for write.format.default.
		return 0, "", failure.Unsupported.Errorf("format = '%s' is not supported; eider writes Parquet", p["format"])
	}
	for _, key := range []string{"write.target-file-size-bytes", "write.parquet.row-group-size-bytes"} {
		if size, err := syntax.ParseSize(p[key]); err == nil { // Other engines take only a plain number.
			p[key] = strconv.FormatInt(size, 10)
		}
	}
	for _, key := range []string{"write.data.path", "write.metadata.path"} {
		if path, given := p[key]; given {
			p[key] = lake.Absolute(path)
		}
	}
	location = lake.Absolute(p["location"])
	delete(p, "location")
	return formatVersion, location, nil
}

// clauseProperties turns Snowflake's clauses into table properties.
func clauseProperties(clauses map[string]string, l *lake.Lake) (iceberg.Properties, error) {
	p := iceberg.Properties{}
	for name, value := range clauses {
		switch {
		case name == "CATALOG" && strings.EqualFold(value, "SNOWFLAKE"):
			p["write.delete.mode"], p["write.update.mode"], p["write.merge.mode"] = table.CopyOnWrite, table.CopyOnWrite, table.CopyOnWrite
		case name == "CATALOG" && !strings.EqualFold(value, l.Name):
			return nil, failure.Unsupported.Errorf("CATALOG = '%s' is not supported: only 'SNOWFLAKE', which means the table's own catalog", value)
		case name == "TARGET_FILE_SIZE" && !strings.EqualFold(value, "AUTO"):
			size, err := syntax.ParseSize(strings.Replace(strings.ToUpper(value), "MB", "MiB", 1))
			if err != nil {
				return nil, failure.Invalid.Errorf("TARGET_FILE_SIZE must be AUTO or a size such as '64MB', not '%s'", value)
			}
			p["write.target-file-size-bytes"] = strconv.FormatInt(size, 10)
		case name == "DATA_RETENTION_TIME_IN_DAYS":
			days, err := strconv.ParseUint(value, 10, 24)
			if err != nil {
				return nil, failure.Invalid.Errorf("%s must be a whole number, not '%s'", name, value)
			}
			p["history.expire.max-snapshot-age-ms"] = strconv.FormatUint(days*24*60*60*1000, 10)
		case name == "ENABLE_SCHEMA_EVOLUTION":
			if p[syntax.EvolutionProperty] = strconv.FormatBool(syntax.IsTrue(value)); !syntax.IsBoolean(value) {
				return nil, failure.Invalid.Errorf("%s must be TRUE or FALSE, not '%s'", name, value)
			}
		case name == "ICEBERG_VERSION":
			p["format-version"] = value
		case name == "COMMENT" || name == "LOCATION":
			p[strings.ToLower(name)] = value
		case !slices.Contains([]string{"CATALOG", "TARGET_FILE_SIZE", "EXTERNAL_VOLUME", "BASE_LOCATION"}, name) && !idle.Is(idle.TableClause, name):
			return nil, failure.Unsupported.Errorf("the table clause %s is not supported", name)
		}
	}
	return p, nil
}

var trinoClauses = map[string]string{"partitioning": "PARTITIONED BY", "sorted_by": "SORTED BY"}

func properties(st *query.Statement, options []syntax.Option) (iceberg.Properties, error) {
	properties := iceberg.Properties{}
	for _, option := range options {
		if len(option.Value) == 0 {
			return nil, failure.Syntax.Errorf("the property %s has no value", option.Name)
		}
		if clause := trinoClauses[strings.ToLower(option.Name)]; clause != "" && option.Value.At(0).Is("ARRAY", "[") {
			return nil, failure.Unsupported.Errorf("%s is Trino's spelling, and would be only a property here; write %s (…)", option.Name, clause)
		}
		value, err := st.Constant(option.Value)
		if err != nil {
			return nil, err
		}
		properties[option.Name] = value
	}
	return properties, nil
}

// PropertyUpdates sets properties, among which may be the format's version and the location.
func PropertyUpdates(t *table.Table, properties iceberg.Properties) ([]iceberg.Update, error) {
	version, location, err := takeReserved(properties)
	updates := t.Metadata.SetByUser(properties)
	if version != 0 {
		updates = append(updates, t.Metadata.Upgrade(version)...)
	}
	if location != "" {
		updates = append(updates, iceberg.SetLocation{Location: location})
	}
	return updates, cmp.Or(err, table.CheckProperties(properties, max(version, t.Metadata.FormatVersion)))
}

// PropertyRemoval removes properties, but none that eider keeps: without its cursor, a table would load its files again.
func PropertyRemoval(keys []string) ([]iceberg.Update, error) {
	if i := slices.IndexFunc(keys, catalog.IsManaged); i >= 0 {
		return nil, failure.Invalid.Errorf("the property %s is eider's own, and cannot be reset", keys[i])
	}
	return []iceberg.Update{iceberg.RemoveProperties{Keys: keys}}, nil
}
