package syntax

import (
	"slices"
	"strings"
)

// Foreign is a well-known statement of another engine that eider lacks. Its error says how to do the same here.
type Foreign struct{}

const (
	noStages     = "files are read where they lie: COPY INTO t FROM 's3://bucket/folder/'. FROM glob('…/*') lists them, and COPY (query) TO 'path' writes one"
	noWarehouses = "there are no virtual warehouses: --threads and --memory-limit size the one process"
	noPartitions = "partitions come and go with their rows: load files with COPY INTO or CALL add_files, and remove a partition with DELETE"
	noStatistics = "statistics are written with each file, and need no command; SUMMARIZE t shows a table's"
	noCaching    = "remote files are cached as they are read, and need no command"
	noScripting  = "there is no scripting language: put statements in a file for eider -f, or in a TASK, and expressions in a MACRO"
	noDatabases  = "a lake is one database: make a SCHEMA, or ATTACH another lake"
	noSharing    = "give the others a USER and a GRANT; they read through eider serve"
)

// foreignAdvice goes by a statement's first words, without OR REPLACE and the like. ALTER TABLE is followed by the words after the name.
var foreignAdvice = map[string]string{
	"CREATE STAGE": noStages, "DROP STAGE": noStages, "SHOW STAGES IN": noStages, "PUT": noStages, "GET": noStages, "LIST": noStages, "LS": noStages, "REMOVE": noStages, "UNLOAD": noStages,
	"LOAD DATA": noStages, "INSERT OVERWRITE DIRECTORY": noStages, "INSERT OVERWRITE LOCAL": noStages,
	"CREATE FILE FORMAT":         "give COPY INTO the format itself: FILE_FORMAT = (TYPE = CSV …)",
	"CREATE STORAGE INTEGRATION": "give keys with CREATE SECRET, or the AWS variables",
	"CREATE CATALOG INTEGRATION": "ATTACH the catalog, with TYPE iceberg",
	"CREATE EXTERNAL TABLE":      "query the files through a VIEW, load them with COPY INTO, or adopt them with CALL add_files",
	"CREATE ALERT":               "make a TASK with a WHEN condition",
	"CREATE TRANSIENT":           "leave that word out, and set DATA_RETENTION_TIME_IN_DAYS = 0 for no history",
	"CREATE WAREHOUSE":           noWarehouses, "ALTER WAREHOUSE": noWarehouses, "DROP WAREHOUSE": noWarehouses, "USE WAREHOUSE": noWarehouses, "CREATE RESOURCE MONITOR": noWarehouses,
	"CREATE DATABASE": noDatabases, "DROP DATABASE": noDatabases, "UNDROP DATABASE": noDatabases,
	"CREATE SHARE": noSharing, "CREATE NETWORK POLICY": "eider serve listens where --listen says, and a firewall does the rest",
	"CREATE PROCEDURE": noScripting, "EXECUTE IMMEDIATE": noScripting, "DECLARE": noScripting,
	"USE ROLE":      "a session has all its user's roles at once",
	"ALTER SESSION": "use SET, as in SET TimeZone = 'UTC'",
	"INSERT ALL":    "write one INSERT for each table, between BEGIN and COMMIT", "INSERT FIRST": "write one INSERT for each table, between BEGIN and COMMIT",
	"MSCK": noPartitions, "REPAIR TABLE": noPartitions, "ALTER TABLE RECOVER PARTITIONS": noPartitions,
	"ALTER TABLE ADD PARTITION (": noPartitions, "ALTER TABLE DROP PARTITION (": noPartitions, "ALTER TABLE ADD IF NOT EXISTS PARTITION (": noPartitions, "ALTER TABLE DROP IF EXISTS PARTITION (": noPartitions,
	"ALTER TABLE EXECUTE":   "use OPTIMIZE t, VACUUM t, or CALL expire_snapshots('t')",
	"ALTER TABLE RECLUSTER": "use CALL rewrite_data_files('t', strategy => 'sort')",
	"ALTER TABLE REFRESH":   "every statement reads a table's newest snapshot",
	"ANALYZE TABLE":         noStatistics, "SHOW STATS FOR": noStatistics,
	"CACHE": noCaching, "UNCACHE": noCaching, "CLEAR CACHE": noCaching,
	"CONVERT TO":      "make an Iceberg table, and adopt the Parquet files with CALL add_files",
	"REPLACE TABLE":   "write CREATE OR REPLACE TABLE",
	"DESCRIBE DETAIL": describeMore, "DESCRIBE EXTENDED": describeMore, "DESCRIBE FORMATTED": describeMore, "DESCRIBE TABLE EXTENDED": describeMore, "SHOW TABLE EXTENDED": describeMore,
	"SHOW PARAMETERS LIKE": "use FROM duckdb_settings()",
	"SHOW FUNCTIONS LIKE":  "use FROM duckdb_functions()",
}

const describeMore = `use DESCRIBE t, SHOW CREATE TABLE t, SHOW TBLPROPERTIES t, or FROM "t$files"`

// foreign returns nil, having consumed nothing, if the statement is another kind.
func (p *parser) foreign() Statement {
	words := p.rest[:min(len(p.rest), 16)]
	if _, end := words.NameAt(2); words.HasPrefix("ALTER", "TABLE") {
		words = slices.Concat(words[:2], words[end:])
	} else if words.HasPrefix("CREATE", "OR", "REPLACE") {
		words = slices.Concat(words[:1], words[3:])
	}
	start := ""
	for i, t := range words[:min(len(words), 8)] {
		if t.Kind != Word && !t.Is("(") {
			break
		}
		start = strings.TrimSpace(start + " " + strings.ToUpper(t.Text))
		// Without more, the last word could be the name of a table or a schema.
		mayBeName := words[0].Is("USE", "DESCRIBE", "LOAD", "INSERT", "EXECUTE") && (i+1 == len(words) || words[i+1].Is(".") || words[0].Is("INSERT", "EXECUTE") && words[i+1].Is("(", "SELECT", "FROM", "VALUES"))
		if advice := foreignAdvice[start]; advice != "" && !mayBeName {
			p.unsupported("%s is not supported; %s", strings.TrimSuffix(start, " ("), advice)
			return &Foreign{}
		}
	}
	return nil
}
