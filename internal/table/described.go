package table

// A table of another format is described by a Table that has only metadata, so that
// its columns, partitioning and sort order are read and changed as Iceberg's are.

// Described is the table itself. That of another format returns its description.
func (t *Table) Described() *Table { return t }
