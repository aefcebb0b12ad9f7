// Package eider is a database/sql driver for Apache Iceberg tables in a folder
// or a bucket. It runs DuckDB's SQL, inside the process.
//
//	db, err := sql.Open("eider", "./lake")
//
// The name is a lake folder, taken literally; [NewConnector] offers more.
// A [database/sql.DB] holds one engine, with one memory limit, so open it once
// and share it. Each of its connections is a session: USE, temporary tables
// and session settings stay with the connection that ran them, so take a
// [database/sql.Conn] to rely on them.
//
// Parameters are written ?, $1 or $name. Errors match one of this package's
// error values under [errors.Is].
package eider
