// Package engine runs SQL statements on Iceberg catalogs.
//
// Go plans and commits, and DuckDB moves the rows. A statement is an attempt
// at a request: it sees each table in one state, stages its changes in a
// transaction, and either commits them all or leaves nothing behind. Whatever
// is not about an Iceberg table passes through to DuckDB.
package engine
