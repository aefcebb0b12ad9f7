// Package duck is eider's only way to DuckDB. It runs SQL, turns a scan.Plan
// into a query over Parquet files, writes such files, and finds out which
// rows and columns a query needs.
//
// It uses the format's vocabulary of types and values, but knows nothing of
// snapshots, manifests or catalogs. No row of a scan or a bulk write passes
// through Go.
package duck
