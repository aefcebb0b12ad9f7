package testenv

import "testing"

// IcebergJars returns the folder that holds Iceberg's Java library.
func IcebergJars(t testing.TB) string {
	t.Helper()
	return Need(t, "PEERS_ICEBERG_JARS")
}

// KitJars returns the folder that holds Iceberg's REST compatibility kit.
func KitJars(t testing.TB) string {
	t.Helper()
	return Need(t, "PEERS_KIT_JARS")
}

// Spark returns the interpreter that has pyspark, and the folder of the jars that it needs for Iceberg.
func Spark(t testing.TB) (python, jars string) {
	t.Helper()
	return Need(t, "PEERS_SPARK"), Need(t, "PEERS_SPARK_JARS")
}

// DuckDB returns the interpreter that has DuckDB with its own iceberg and ducklake extensions.
func DuckDB(t testing.TB) string {
	t.Helper()
	return Need(t, "PEERS_DUCKDB")
}

// Readers returns the interpreter that has ClickHouse, Daft and Polars.
func Readers(t testing.TB) string {
	t.Helper()
	return Need(t, "PEERS_READERS")
}

// Clients returns the interpreter that has psycopg 2 and 3, SQLAlchemy, pandas and ADBC.
func Clients(t testing.TB) string {
	t.Helper()
	return Need(t, "PEERS_CLIENTS")
}

// DBT returns the interpreter that has dbt, with its PostgreSQL adapter.
func DBT(t testing.TB) string {
	t.Helper()
	return Need(t, "PEERS_DBT")
}

// Superset returns the interpreter that has Apache Superset.
func Superset(t testing.TB) string {
	t.Helper()
	return Need(t, "PEERS_SUPERSET")
}

// Psql returns PostgreSQL's own client.
func Psql(t testing.TB) string {
	t.Helper()
	return Need(t, "PEERS_PSQL")
}
