// Package iceberg holds the Apache Iceberg table format, versions 1 to 3, as
// plain values: bytes in, bytes out, no storage and no SQL.
//
// Readers are lenient and writers are thorough: parsing accepts what real
// engines leave behind, and encoding writes every field that the Java library
// writes. A Metadata is never changed once made; Apply returns a new one.
//
// A single value is an `any` that holds nil, bool, int64 (int, long, date,
// time and all timestamps, in the format's units), float64, string, []byte
// (binary, fixed, uuid) or *big.Int (a decimal's unscaled value). A type
// promotion therefore leaves values comparable.
package iceberg
