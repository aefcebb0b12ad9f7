package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

const (
	demoSummary = `SELECT o_orderdate AS orderdate, o_custkey AS custkey, l_partkey AS partkey,
       sum(l_quantity) AS total_quantity
FROM orders JOIN lineitem ON l_orderkey = o_orderkey
WHERE o_orderdate BETWEEN DATE '%s' AND DATE '%s'
GROUP BY ALL`
	demoTotals   = `count(*) AS "rows", sum(total_quantity) AS quantity`
	demoMetadata = `SELECT SYSTEM$GET_ICEBERG_TABLE_INFORMATION('order_summary') ->> 'metadataLocation'`
)

// demo is the tour's script, and what it learns on the way.
type demo struct {
	streams
	options engine.Options
	scale   string
	states  []demoState
}

// demoState is the table as one step left it.
type demoState struct{ step, metadataFile, snapshotID, time string }

func (d *demo) run(ctx context.Context) error {
	if err := narrate(ctx, d.streams, d.options, d.write); err != nil {
		return err
	}
	// Reading never makes a lake, so this one stays absent, and has no catalog.
	stranger := d.options
	stranger.Lake = filepath.Join(d.options.Lake, "absent")
	return narrate(ctx, d.streams, stranger, d.travel)
}

func (d *demo) write(n *narrator) {
	of1992 := fmt.Sprintf(demoSummary, "1992-01-01", "1992-12-31")
	of1993 := fmt.Sprintf(demoSummary, "1993-01-01", "1993-06-30")
	n.say("This tour builds an Iceberg table, changes it twice and reads its past.\nIt works in a new lake: %s", d.options.Lake)

	n.heading("1. Generate TPC-H orders in memory")
	n.show("CALL dbgen(sf = %s)", d.scale)

	n.heading("2. Create an Iceberg table from the orders of 1992")
	n.say("The statements are Snowflake's. This volume is a folder; it could be an S3 bucket.")
	n.show(`CREATE EXTERNAL VOLUME vol STORAGE_LOCATIONS = ((NAME = 'x' STORAGE_PROVIDER = 'LOCAL'
  STORAGE_BASE_URL = %s))`, syntax.Quote(filepath.Join(d.options.Lake, "vol")))
	n.show(`CREATE OR REPLACE ICEBERG TABLE order_summary
  (orderdate date, custkey integer, partkey integer, total_quantity integer)
  CATALOG = 'SNOWFLAKE' EXTERNAL_VOLUME = 'vol' BASE_LOCATION = 'order_summary' AS
%s`, of1992)
	d.record(n, "create")

	n.heading("3. Insert the first half of 1993")
	n.show("INSERT INTO order_summary\n%s", of1993)
	d.record(n, "insert")

	n.heading("4. Update the rows of 1993")
	n.show(`UPDATE order_summary t SET t.total_quantity = t.total_quantity + f.total_quantity
FROM (%s) f
WHERE t.orderdate = f.orderdate AND t.custkey = f.custkey AND t.partkey = f.partkey`, strings.ReplaceAll(of1993, "\n", "\n      "))
	d.record(n, "update")

	n.say("\nThe update is copy-on-write. It replaced the data of 1993, and kept the files of 1992 as they were.")
}

// record shows the table's totals and files, and notes how to come back to this state.
func (d *demo) record(n *narrator, step string) {
	const newest = " FROM iceberg_snapshots('order_summary') ORDER BY sequence_number DESC LIMIT 1"
	n.show("SELECT %s FROM order_summary", demoTotals)
	state := demoState{
		step: step, metadataFile: n.value(demoMetadata),
		snapshotID: n.value("SELECT snapshot_id" + newest), time: n.value("SELECT timestamp_ms" + newest),
	}
	n.say("\nThe catalog now points to %s", state.metadataFile)
	n.tree("order_summary")
	d.states = append(d.states, state)
}

func (d *demo) travel(n *narrator) {
	created, inserted, updated := d.states[0], d.states[1], d.states[2]
	newest := syntax.Quote(updated.metadataFile)

	n.heading("5. Read each state from its metadata file")
	n.say("From here on a second engine runs, with no catalog. Like any Iceberg reader, it needs only the files.")
	var scans []string
	for _, state := range d.states {
		scans = append(scans, fmt.Sprintf("SELECT '%s' AS after, %s\nFROM iceberg_scan(%s)", state.step, demoTotals, syntax.Quote(state.metadataFile)))
	}
	n.show("%s", strings.Join(scans, "\nUNION ALL "))

	n.heading("6. Travel in time from the newest metadata file alone")
	n.show("SELECT sequence_number, snapshot_id, timestamp_ms, operation\nFROM iceberg_snapshots(%s)\nORDER BY sequence_number", newest)
	n.say("\nBy time, back to the table as it was created:")
	n.show("SELECT %s\nFROM iceberg_scan(%s,\n  snapshot_from_timestamp = TIMESTAMP '%s')", demoTotals, newest, created.time)
	n.say("\nBy snapshot, back to just before the update:")
	n.show("SELECT %s\nFROM iceberg_scan(%s,\n  snapshot_from_id = %s)", demoTotals, newest, inserted.snapshotID)

	n.heading("Explore")
	eider := programName() + " --lake " + spell.ShellWord(d.options.Lake)
	n.say("The lake is kept until you delete it. Open the shell on it, travel by the table's name, or list its history:\n")
	n.say("  %s\n  %s -c 'SELECT count(*) FROM order_summary AT (VERSION => %s)'", eider, eider, created.snapshotID)
	n.say("  %s log order_summary", eider)
	n.say("\nTo query it and draw charts in your browser, start the server, and open http://%s/ui/sql\n", defaultListen)
	n.say("  %s serve", eider)
}

// programName is how the user can run this program again.
func programName() string {
	// The program that `go run` builds is deleted afterwards, or lies deep in a cache.
	if strings.Contains(os.Args[0], "go-build") {
		return "go run ./cmd/eider"
	}
	return spell.ShellWord(os.Args[0])
}
