// Package erase removes rows, or a column, from all that a catalog keeps of a table.
//
// It looks at files, and not at what a query would give: a deleted row and a dropped column are still in theirs. A snapshot that names
// such a file is removed, and a branch, tag or cursor that was at it gets a successor without the data. Each step can be repeated,
// so an erasure that is cut short is finished by the next.
package erase
