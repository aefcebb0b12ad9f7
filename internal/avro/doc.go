// Package avro turns an Avro file into a Parquet file with the same rows, in the same order.
//
// Iceberg's field ids go along, so the copy can be read in the place of a table's file. Every value is
// kept exactly, or the file is refused. Memory holds one Avro block and one row group at a time.
package avro
