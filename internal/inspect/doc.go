// Package inspect shows what is inside a table: its history, the tree of its
// files, and each file decoded, as values and as pictures.
//
// It only reads. Values hold names as they are stored; whatever is written as
// text, JSON or SVG has its control characters spelled out.
package inspect
