package hive

import "github.com/eider-lake/eider/internal/failure"

// The names and numbers in this package are those of hive_metastore.thrift.

// method is a call of the service. Its reply has the result in field 0, or an exception in a later one.
type method struct {
	name   string
	throws []failure.Kind // from field 1 on
}

// What the exceptions mean. A MetaException is any fault inside the server.
const (
	metaException    = failure.IO
	noSuchObject     = failure.NotFound
	alreadyExists    = failure.Exists
	invalidObject    = failure.Invalid
	invalidOperation = failure.Invalid
	noSuchLock       = failure.Conflict
)

func declare(name string, throws ...failure.Kind) method { return method{name, throws} }

var (
	setUser = declare("set_ugi", metaException)

	getDatabases   = declare("get_all_databases", metaException)
	getDatabase    = declare("get_database", noSuchObject, metaException)
	createDatabase = declare("create_database", alreadyExists, invalidObject, metaException)
	alterDatabase  = declare("alter_database", metaException, noSuchObject)
	dropDatabase   = declare("drop_database", noSuchObject, invalidOperation, metaException)

	getTableNames = declare("get_all_tables", metaException)
	createTable   = declare("create_table", alreadyExists, invalidObject, metaException, noSuchObject)
	alterTable    = declare("alter_table_with_environment_context", invalidOperation, metaException)
	dropTable     = declare("drop_table", noSuchObject, metaException)

	// Hive 2.3 added the first two, and Hive 4 removed the others.
	getTable     = declare("get_table_req", metaException, noSuchObject)
	getTables    = declare("get_table_objects_by_name_req", metaException, invalidOperation, noSuchObject)
	oldGetTable  = declare("get_table", metaException, noSuchObject)
	oldGetTables = declare("get_table_objects_by_name", metaException, invalidOperation, noSuchObject)

	// Their other exceptions are about Hive's transactions, of which eider opens none.
	requestLock = declare("lock")
	checkLock   = declare("check_lock", metaException, metaException, noSuchLock)
	heartbeat   = declare("heartbeat", noSuchLock)
	unlock      = declare("unlock", noSuchLock)
	showLocks   = declare("show_locks")
)
