// Package workbook reads and writes Excel's .xlsx files.
//
// A sheet is read as the CSV that holds its values, so one loader's rules serve both. No formula is ever worked out or written,
// and a value that a cell cannot hold exactly is written as text.
package workbook
