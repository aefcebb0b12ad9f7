package judge

import (
	"regexp"
	"strings"
)

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?s)` + strings.Join(patterns, "|"))
}

// nativeCatalog stands for lake on the memory side, since that name is taken.
const nativeCatalog = "pond"

var (
	lakeName = regexp.MustCompile(`\blake\b`)
	// A layout says how a lake stores a table, and changes no answer.
	layout = regexp.MustCompile(`\s+(?:(?:PARTITIONED|SORTED) BY|WITH) \((?:[^()]|\([^()]*\))*\)`)

	hideRowid  = strings.NewReplacer("rowid", "rovid", "ROWID", "ROVID")
	fromNative = strings.NewReplacer(nativeCatalog, "lake", "rovid", "rowid", "ROVID", "ROWID")
)

// toNative words a statement for the memory side. A lake's table has no rowid (docs/reference/queries.md),
// so that name is respelled, and can mean only a real column or an alias there too.
func toNative(sql string) string {
	if sql == "USE lake" {
		sql += ".default"
	}
	if strings.HasPrefix(sql, "CREATE") {
		sql = layout.ReplaceAllString(sql, "")
	}
	return hideRowid.Replace(lakeName.ReplaceAllString(sql, nativeCatalog))
}

var missingVirtual = regexp.MustCompile(`(?i)(Referenced column|does not have a column named|Error: Column|Alias with name) "+(filename|file_row_number|_row_id|_last_updated_sequence_number)"+( exists, but| not found| was not found| does not exist on| referenced that exists|\n|$)`)

// isNoVerdict reports whether the memory side's error says nothing of what a lake should do. Either DuckDB has
// a fault of its own, or it finds no real meaning for the name of a virtual column, which a lake may then give it (docs/reference/queries.md).
// Or the respelling of rowid has made an error in RETURNING, where DuckDB's own would hide an alias.
func isNoVerdict(sql string, err error) bool {
	return err != nil && (strings.Contains(sql, "RETURNING") && strings.Contains(strings.ToLower(err.Error()), `column "rovid" not found`) ||
		strings.HasPrefix(err.Error(), "INTERNAL Error") || missingVirtual.MatchString(err.Error()))
}

// withoutSchemas evens out the one name that cannot agree. An expression over *COLUMNS(…) is named after each column with
// its table's catalog and schema, which differ between a lake and memory; on a lake it has neither (docs/reference/duckdb-differences.md).
func withoutSchemas(sql, names string) string {
	if !strings.Contains(sql, "*COLUMNS(") {
		return names
	}
	return strings.NewReplacer(`lake."default".`, "", `"default".`, "").Replace(names)
}

// refusals are the errors that the manual promises for statements that DuckDB runs.
var refusals = anyOf(
	// docs/reference/rows.md
	`would change a row of .* more than once`, `cannot be changed inside WITH`, `beside merge_action`,
	// docs/reference/types.md
	`cannot be stored: Iceberg has no`, `Iceberg has no such value`, `to DECIMAL\(38,0\)`, `needs 'format-version' = '3'`, `coordinate system`,
	// docs/reference/tables.md, CREATE TABLE
	`would outlast`, `must be a constant`, `can enforce only NOT NULL`, `cannot store`, `has no indexes`, `refers to itself`,
	// docs/reference/tables.md, ALTER TABLE
	`a type can only widen`, `needs format version 3`,
	// A layout that cannot be, or that cannot hold a value.
	`\bpartition(ed|ing)?\b`, `is not a transform`, `needs a number too`, `the property \S+ must be`, `format version 4`,
)

func isDocumentedRefusal(err error) bool { return err != nil && refusals.MatchString(err.Error()) }

// lakeOnly matches the statements of the scripts that DuckDB's own tables cannot take. No side runs them.
var lakeOnly = anyOf(
	// History, and a table's own files.
	`\bAT \(`, `\bAS OF\b`, `\.(branch|tag)_`, `\b(BRANCH|TAG)\b`, `\$[a-z_]+"`, `\.(snapshots|files|history)\b`, `'(lake|prod)/`, `\bglob\(`, `\bPURGE\b`, `DATA_RETENTION_`, `ENABLE_SCHEMA_EVOLUTION`,
	// Procedures, and functions of eider's own.
	`^(CALL|OPTIMIZE)\b`, `iceberg_\w+\(`, `\beider_\w+\(`, `SYSTEM\$`,
	// Pipelines, and what works on a table's name or its partitions.
	`^(COPY INTO|UNDROP|REFRESH|RESTORE|VACUUM)\b`, `\b(CLONE|SWAP WITH|REPLACE WHERE|STREAM|TASK|MATERIALIZED VIEW|DYNAMIC TABLE)\b`, `^INSERT .* PARTITION \(`, `\bget_ddl\(`,
	// Other catalogs, users, volumes and secrets.
	`^ATTACH .*(TYPE|ducklake:|postgres:)`, `^(GRANT|REVOKE)\b`, `^\w+ (ROLES?|USERS?|GRANTS|SECRET|EXTERNAL)\b`, `FORMAT iceberg`,
	// Descriptions of tables, which show the mapped types and the layout.
	`\b(SHOW|DESCRIBE|EXPLAIN)\b`, `information_schema`, `\bduckdb_\w+\(`,
	// Loads, which are stricter than DuckDB's (docs/reference/loading.md).
	`^COPY \w+ (\([^)]*\) )?FROM`, `^(CREATE|INSERT|UPDATE|MERGE|WITH|PREPARE)\b.*('[^']*\.(csv|jsonl?|parquet)'|\bread_\w+\()`, `PARTITION_BY`,
	// Syntax that DuckDB lacks.
	`^INSERT OVERWRITE`, `^CREATE (OR REPLACE )?ICEBERG`, `^CREATE TABLE \w+ LIKE`, `NOT ENFORCED`, `FIXED\(`, `ISOLATION LEVEL`, `\blake\.a\.b\b`,
	`^UPDATE \w+ \w+ SET \w+\.`, ` COMMENT '`, `GEOMETRY\('`, `^ALTER TABLE .*(, (ADD|ALTER|DROP) | FIRST$|\.\w+ SET NOT NULL)`,
)

// ownMeaning matches the statements of the scripts to which the manual gives another meaning than DuckDB's. No side runs them.
var ownMeaning = anyOf(
	// A stored view reads what it named when it was made, and never a temporary object or one in memory.
	`^FROM (w|sum|default\.total)$`, `^SELECT number FROM even\b`,
	// A view that lists its columns keeps them.
	`^FROM named$`,
	// A stored macro is found from every schema.
	`\bchained\b`, `^SELECT f\(1\)$`,
	// A MERGE works out a clause's values only for its kind of row.
	`\bINSERT VALUES \(id, (v::INT \+ 1\)|'new'\) RETURNING id, v)$`,
	// The option is Trino's, and DuckDB's memory passes over it.
	`\(format = 'ORC'\)$`,
	// An UPDATE can change the sign of a zero.
	`^UPDATE \w+ SET \w+ = '-0\.0'$`,
	// A DEFAULT is stored as a value, which widens with its column.
	`^ALTER TABLE t ALTER f TYPE DOUBLE$`,
)

// relayout matches changes to how a table is stored. Only the lakes run them, and later answers must not change.
var relayout = regexp.MustCompile(`^ALTER TABLE \S+ ((RE)?SET (\(|PARTITIONED|SORTED)|(ADD|DROP) PARTITION FIELD|WRITE )`)
