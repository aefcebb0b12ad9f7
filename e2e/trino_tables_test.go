package e2e

import (
	"fmt"
	"testing"
)

func TestChangesTablesThatTrinoWrote(t *testing.T) {
	for _, transform := range sampleTransforms {
		t.Run(transform.name, func(t *testing.T) {
			peer, l, s := newTrino(t), newLake(t), sampleFor(transform.name)
			spec := s.list(func(c sampleColumn) string { return quote(fmt.Sprintf(transform.trinos, c.name)) })
			// Row 4 is all null like row 3 and shares its file, so deleting it takes a delete file.
			peer.run("CREATE TABLE t WITH (partitioning = ARRAY[" + spec + "]) AS " + s.query(sampleColumn.trinoLiteral, 0, 1, 2, 3, 4))
			peer.run("DELETE FROM t WHERE id = 4")

			l.run("CALL register_table('t', " + quote(peer.metadataFile("t")) + ")")
			rows := s.query(sampleColumn.ourLiteral, 0, 1, 2, 3)
			l.expect(selectAll, l.run(rows+" ORDER BY id")...)
			l.expectFilters("t", s)

			l.run("UPDATE t SET id = id + 10; DELETE FROM t WHERE id = 11; INSERT INTO t " + rows)
			changed := peer.register(l.metadataFile("t"))
			peer.expect("SELECT id FROM "+changed+" ORDER BY id", "0", "1", "2", "3", "10", "12", "13")
			// Our copies of Trino's rows must fall into the partitions that Trino made.
			partitions := func(table string) []string { return peer.run(`SELECT count(*) FROM "` + table + `$partitions"`) }
			l.run("CALL register_table('twice', " + quote(peer.metadataFile("t")) + "); INSERT INTO twice " + rows)
			expectRows(t, "the number of partitions", partitions(peer.register(l.metadataFile("twice"))), partitions("t"))
		})
	}
}
