// Package docs gives the program the part of the manual that it shows itself.
package docs

import _ "embed" // for the page below

// Statements is the reference of statements, with a section for each.
//
//go:embed statements.md
var Statements string
