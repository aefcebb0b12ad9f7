package postgres

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/eider-lake/eider/internal/syntax"
)

// pg_catalog is made of queries on the session's own listings, so it shows just what those do. An oid is a hash of a name, and the same in every session.

func oidOf(names string) string { return "CAST(16384 + hash(" + names + ") % 2147000000 AS BIGINT)" }

// inSchema names the schema of a listing's row, and leaves out DuckDB's own databases.
func inSchema(listing, database, schema string) string {
	return fmt.Sprintf(`(SELECT *, if(%[2]s = 'temp', 'pg_temp_1', %[3]s) AS space FROM %[1]s WHERE %[2]s IN ('lake', 'temp'))`, listing, database, schema)
}

var (
	tableList  = inSchema("information_schema.tables", "table_catalog", "table_schema")
	columnList = inSchema("duckdb_columns()", "database_name", "schema_name")
	viewList   = inSchema("information_schema.views", "table_catalog", "table_schema")
	tableOID   = oidOf("space, table_name")
)

// catalogTables have their queries, by name.
var catalogTables = sync.OnceValue(func() map[string]string {
	tables := map[string]string{
		"pg_namespace": `SELECT ` + oidOf("nspname") + ` AS oid, nspname, 10 AS nspowner, NULL::VARCHAR[] AS nspacl
			FROM (SELECT schema_name AS nspname FROM information_schema.schemata WHERE catalog_name = 'lake' UNION SELECT 'pg_temp_1')
			UNION ALL VALUES (11, 'pg_catalog', 10, NULL), (13000, 'information_schema', 10, NULL)`,
		"pg_class": `SELECT ` + tableOID + ` AS oid, table_name AS relname, ` + oidOf("space") + ` AS relnamespace, if(table_type = 'VIEW', 'v', 'r') AS relkind,
			if(table_catalog = 'temp', 't', 'p') AS relpersistence, 10 AS relowner, -1::FLOAT AS reltuples, 'd' AS relreplident, true AS relispopulated, ` +
			constants("0", "reltype reloftype relam relfilenode reltablespace relpages reltoastrelid relchecks") + ", " +
			constants("false", "relhasindex relisshared relhasrules relhastriggers relhassubclass relrowsecurity relforcerowsecurity relispartition") + ", " +
			constants("NULL::VARCHAR[]", "relacl reloptions") + ", NULL::VARCHAR AS relpartbound FROM " + tableList,
		"pg_attribute": `SELECT ` + tableOID + ` AS attrelid, column_name AS attname, column_index::SMALLINT AS attnum, NOT is_nullable AS attnotnull, column_default IS NOT NULL AS atthasdef, ` +
			typeOIDSQL() + ` AS atttypid, if(data_type LIKE 'DECIMAL(%)', numeric_precision * 65536 + numeric_scale + 4, -1)::INTEGER AS atttypmod, -1 AS attlen, -1 AS attstattarget,
			'x' AS attstorage, true AS attislocal, ` + constants("0", "attndims attinhcount attcollation") + ", " + constants("''", "attidentity attgenerated attcompression") + ", " +
			constants("false", "attisdropped atthasmissing") + ", " + constants("NULL::VARCHAR[]", "attacl attoptions attfdwoptions") + " FROM " + columnList,
		"pg_attrdef": `SELECT ` + oidOf("space, table_name, column_name") + ` AS oid, ` + tableOID + ` AS adrelid, column_index AS adnum, column_default AS adbin
			FROM ` + columnList + ` WHERE column_default IS NOT NULL`,
		"pg_description": `SELECT * FROM (SELECT ` + tableOID + ` AS objoid, 1259 AS classoid, 0 AS objsubid, comment AS description
			FROM ` + inSchema("(SELECT database_name, schema_name, table_name, comment FROM duckdb_tables() UNION ALL SELECT database_name, schema_name, view_name, comment FROM duckdb_views())", "database_name", "schema_name") + `
			UNION ALL SELECT ` + tableOID + `, 1259, column_index, comment FROM ` + columnList + `) WHERE description IS NOT NULL`,
		"pg_tables": `SELECT space AS schemaname, table_name AS tablename, 'eider' AS tableowner, NULL::VARCHAR AS tablespace, ` +
			constants("false", "hasindexes hasrules hastriggers rowsecurity") + ` FROM ` + tableList + ` WHERE table_type <> 'VIEW'`,
		"pg_views": `SELECT space AS schemaname, table_name AS viewname, 'eider' AS viewowner, regexp_replace(view_definition, '(?s)^CREATE .*? AS ', '') AS definition, ` +
			tableOID + ` AS viewid FROM ` + viewList,
		"pg_type":     typesSQL(),
		"pg_database": `SELECT 1 AS oid, 'lake' AS datname, 10 AS datdba, 6 AS encoding, 'C' AS datcollate, 'C' AS datctype, false AS datistemplate, true AS datallowconn, -1 AS datconnlimit, 0 AS dattablespace, NULL::VARCHAR[] AS datacl`,
		"pg_roles": `SELECT 10 AS oid, 'eider' AS rolname, true AS rolinherit, -1 AS rolconnlimit, NULL::TIMESTAMPTZ AS rolvaliduntil, ` +
			constants("false", "rolsuper rolcanlogin rolcreaterole rolcreatedb rolreplication rolbypassrls"),
		"pg_user": `SELECT 10 AS usesysid, current_user AS usename, false AS usesuper`,
	}
	for name, columns := range emptyTables {
		var items []string
		for column := range strings.FieldsSeq(columns) {
			column, kind, _ := strings.Cut(column, ":")
			items = append(items, "NULL::"+map[string]string{"": "BIGINT", "t": "VARCHAR", "b": "BOOLEAN", "n[]": "BIGINT[]", "t[]": "VARCHAR[]"}[kind]+" AS "+syntax.ForceQuote(column))
		}
		tables[name] = "SELECT " + strings.Join(items, ", ") + " WHERE false"
	}
	return tables
})

// emptyTables are for what a lake does not have. A column holds numbers, unless it is marked as text or as boolean.
var emptyTables = map[string]string{
	"pg_am":              "oid amname:t amtype:t",
	"pg_collation":       "oid collname:t collnamespace",
	"pg_constraint":      "oid conname:t connamespace contype:t condeferrable:b condeferred:b convalidated:b connoinherit:b conislocal:b coninhcount conrelid contypid conindid conparentid confrelid confupdtype:t confdeltype:t confmatchtype:t conkey:n[] confkey:n[]",
	"pg_depend":          "classid objid objsubid refclassid refobjid refobjsubid deptype:t",
	"pg_enum":            "oid enumtypid enumsortorder enumlabel:t",
	"pg_extension":       "oid extname:t extnamespace extversion:t",
	"pg_index":           "indexrelid indrelid indnatts indnkeyatts indisunique:b indisprimary:b indisexclusion:b indisclustered:b indisvalid:b indisreplident:b indkey:n[] indcollation:n[] indclass:n[] indoption:n[] indexprs:t indpred:t",
	"pg_indexes":         "schemaname:t tablename:t indexname:t indexdef:t",
	"pg_inherits":        "inhrelid inhparent inhseqno inhdetachpending:b",
	"pg_matviews":        "schemaname:t matviewname:t definition:t",
	"pg_opclass":         "oid opcname:t opcdefault:b",
	"pg_policy":          "oid polname:t polrelid polcmd:t polpermissive:b polroles:n[] polqual:t polwithcheck:t",
	"pg_proc":            "oid proname:t pronamespace proowner prokind:t prorettype",
	"pg_publication":     "oid pubname:t puballtables:b",
	"pg_publication_rel": "oid prpubid prrelid",
	"pg_range":           "rngtypid rngsubtype rngmultitypid",
	"pg_rewrite":         "oid rulename:t ev_class",
	"pg_sequence":        "seqrelid seqtypid seqstart seqincrement seqmax seqmin seqcache seqcycle:b",
	"pg_statistic_ext":   "oid stxrelid stxname:t stxnamespace stxstattarget stxkeys:n[] stxkind:t[]",
	"pg_tablespace":      "oid spcname:t",
	"pg_trigger":         "oid tgrelid tgname:t tgenabled:t tgisinternal:b",
}

func constants(value, names string) string {
	return value + " AS " + strings.Join(strings.Fields(names), ", "+value+" AS ")
}

// typeOIDSQL is typeOf, for a listing's data_type.
func typeOIDSQL() string {
	sql := `CASE regexp_replace(regexp_replace(data_type, '^DECIMAL[(][0-9,]+[)]', 'DECIMAL'), '\[[0-9]+\]$', '[]')`
	for _, b := range baseTypes {
		for _, own := range b.own {
			sql += fmt.Sprintf(" WHEN '%s' THEN %d WHEN '%[1]s[]' THEN %[3]d", own, b.oid, b.array)
		}
	}
	return fmt.Sprintf(`%s ELSE if(regexp_matches(data_type, '^(%s)|\]$'), %d, %d) END::BIGINT`, sql, strings.Join(nestedKinds, "|"), pgtype.JSONOID, pgtype.TextOID)
}

func typesSQL() string {
	var rows []string
	for _, b := range baseTypes {
		stem := b.name + map[bool]string{true: "_"}[b.category == "D" || b.category == "T" || slices.Contains([]string{"numeric", "uuid", "json", "jsonb"}, b.name)]
		rows = append(rows,
			fmt.Sprintf("(%d, '%s', %d, '%s', 0, %d, '%s', '%s')", b.oid, b.name, b.size, b.category, b.array, stem, b.spelled),
			fmt.Sprintf("(%d, '_%s', -1, 'A', %d, 0, 'array_', '%s[]')", b.array, b.name, b.oid, b.spelled))
	}
	return `SELECT * EXCLUDE (stem), stem || 'in' AS typinput, stem || 'out' AS typoutput, stem || 'recv' AS typreceive, stem || 'send' AS typsend,
		11 AS typnamespace, 10 AS typowner, 'b' AS typtype, ',' AS typdelim, true AS typisdefined, false AS typnotnull, -1 AS typtypmod, NULL::VARCHAR AS typdefault, ` +
		constants("0", "typrelid typbasetype typndims typcollation") + ` FROM (VALUES ` + strings.Join(rows, ", ") + `) AS types (oid, typname, typlen, typcategory, typelem, typarray, stem, spelled)`
}

// settingsSQL is pg_settings.
func (s settings) settingsSQL() string {
	var rows []string
	for _, name := range slices.Sorted(maps.Keys(known)) {
		rows = append(rows, "("+syntax.Quote(name)+", "+syntax.Quote(s.get(name))+")")
	}
	return "FROM (VALUES " + strings.Join(rows, ", ") + `) AS settings ("name", setting)`
}

// lookUp is the value for the key $1 in a table. Its own names hide none of the query's.
func lookUp(key, value, from string) string {
	return `(SELECT any_value("pg$value") FROM (SELECT ` + key + ` AS "pg$key", ` + value + ` AS "pg$value" FROM ` + from + `) WHERE "pg$key" = $1)`
}

func typeSpelling() string {
	sql := "CASE $1"
	for _, b := range baseTypes {
		if sql += fmt.Sprintf(" WHEN %d THEN '%s[]' WHEN %d THEN '%[2]s'", b.array, b.spelled, b.oid); b.oid == pgtype.NumericOID {
			sql += " || if($2 >= 4, '(' || (($2 - 4) // 65536) || ',' || (($2 - 4) % 65536) || ')', '')"
		}
	}
	return sql + " END"
}

// catalogFunctions have the expressions that stand for them. $1 and $2 are their arguments, and $0 is all of them.
var catalogFunctions = map[string]string{
	"format_type":         typeSpelling(),
	"pg_table_is_visible": lookUp("oid", "relpersistence = 't' OR relnamespace = "+oidOf("current_schema()"), "pg_class"),
	"pg_get_viewdef":      lookUp("viewid", "definition", "pg_views"),
	"obj_description":     lookUp("objoid", "description", "pg_description WHERE objsubid = 0"),
	"col_description":     strings.Replace(lookUp("[objoid, objsubid]", "description", "pg_description"), "$1", "[$1, $2]", 1),
	"to_regtype":          lookUp("unnest([typname, spelled])", "oid", "pg_type"),
	"to_regclass": "coalesce(MAP {'pg_class': 1259, 'pg_type': 1247, 'pg_proc': 1255, 'pg_namespace': 2615, 'pg_constraint': 2606}[replace($1, 'pg_catalog.', '')], " + strings.Replace(lookUp("unnest([lower(nspname || '.' || relname), if(nspname = current_schema() OR relpersistence = 't', lower(relname), NULL)])", "c.oid",
		"pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace"), "$1", `lower(replace($1, '"', ''))`, 1) + ")",
	"pg_get_expr": "$1", "pg_get_userbyid": "'eider'", "pg_encoding_to_char": "'UTF8'", "pg_is_in_recovery": "false", "pg_relation_is_publishable": "false",
	"pg_get_constraintdef": noText, "pg_get_indexdef": noText, "pg_get_serial_sequence": noText, "pg_get_statisticsobjdef_columns": noText, "pg_get_partkeydef": noText,
	"pg_partition_ancestors": "NULL::BIGINT",
	"pg_get_keywords":        "(SELECT keyword_name AS word FROM duckdb_keywords())", "pg_table_size": "NULL::BIGINT", "pg_size_pretty": noText,
	"quote_ident":       `if(regexp_full_match($1, '[a-z_][a-z0-9_]*'), $1, '"' || replace($1, '"', '""') || '"')`,
	"current_schemas":   "if($1, ['pg_catalog', current_schema()], [current_schema()])",
	"array_upper":       "nullif(len($1), 0)",
	"_pg_expandarray":   "{'x': $1[1], 'n': 1}", // Only the empty tables have lists to expand.
	"json_build_object": "json_object($0)",
}

const noText = "NULL::VARCHAR"
