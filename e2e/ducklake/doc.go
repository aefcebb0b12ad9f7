// Package ducklake tests DuckLake catalogs from the outside: with SQL, with
// rows put in the catalog as DuckDB's extension puts them, and with other readers.
package ducklake
