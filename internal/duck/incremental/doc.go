// Package incremental derives, from a query's parse tree, the queries that give the changes of its result from those of its tables.
//
// A change is a list of terms: queries whose rows are to be added or taken away. A row may be in terms of both signs, and only the sum counts.
// The package only writes SQL. It knows syntax and not types, so a term may fail to bind, and the caller must then do without.
package incremental
