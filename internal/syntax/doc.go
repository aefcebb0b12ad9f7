// Package syntax turns SQL text into statements.
//
// It parses only the skeleton of the statements that eider runs itself.
// Expressions and queries stay runs of tokens, which print as they were
// written and which DuckDB parses.
package syntax
