// Package portable says whether a view's query means the same to DuckDB and to Spark, and spells it for either.
//
// It translates nothing but quotes. A query is checked three times against lists of what the two are known to share: its
// tokens, DuckDB's parse tree, and DuckDB's bound plan, which has the types and the implicit casts. Whatever is on no list is refused.
// e2e/peers holds the lists against Spark itself.
package portable
