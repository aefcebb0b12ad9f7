package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/bench/peer"
)

// withPackage returns an interpreter that has the Python package, as it is in this clone.
func (b *bench) withPackage() string {
	python := b.setting("", "PEERS_NOTEBOOK")
	install := exec.CommandContext(b.ctx, python, "-m", "pip", "install", "-q", "--force-reinstall", "--no-deps", filepath.Join(must(peer.Root()), "python"))
	install.Stderr = b.log
	check(install.Run())
	return python
}

func (b *bench) fromPython() {
	const module = "the duckdb module"
	python, lake := b.withPackage(), b.tpchLake()
	worker := func() *peer.Process { return b.hold(b.host.Package(b.ctx, python)) }
	ours, theirs := worker(), worker()
	readers := []contestant{
		sends(eider, ours, peer.Call{"call": "read", "lake": lake, "table": "lineitem"}),
		sends(module, theirs, peer.Call{"call": "read_bare", "table": parquetOf(b.eider(lake), "lineitem")}),
	}
	if b.wants(pyiceberg) {
		readers = append(readers, sends(pyiceberg, b.pyiceberg(lake), peer.Call{"call": "shape_and_sum", "table": "default.lineitem"}))
	}
	results, answer := b.race("lineitem", readers...)
	work := answer[0][0] + " rows of `lineitem` into Arrow"
	b.report.atMost(work, results[eider], results[module], 1.15)
	b.report.faster(work, results[eider], results[pyiceberg], 1)

	rows := b.count(5_000_000)
	results, _ = b.race("a data frame",
		sends(eider, ours, peer.Call{"call": "write", "lake": b.scratch("lake"), "rows": rows}),
		sends(module, theirs, peer.Call{"call": "write_bare", "file": b.scratch("copy.parquet"), "rows": rows}))
	b.report.atMost(fmt.Sprint("a data frame of ", rows, " rows into a new table"), results[eider], results[module], 1.2)

	b.startInPython(python, lake)
	b.batchesInPython(worker(), lake)
}

func (b *bench) startInPython(python, lake string) {
	program := func(name, python, text string) contestant {
		return contestant{name: name, run: func(int) (peer.Rows, error) {
			output, err := b.host.Command(b.ctx, python, "-W", "ignore", "-c", text, lake).Output()
			return peer.Rows{{strings.TrimSpace(string(output))}}, err
		}}
	}
	programs := []contestant{program(eider, python, `import eider, sys
print(eider.connect(sys.argv[1]).sql("SELECT o_totalprice FROM orders WHERE o_orderkey = ?", [4711]).fetchone()[0])`)}
	if b.wants(pyiceberg) {
		programs = append(programs, program(pyiceberg, b.python(), `from pyiceberg.catalog import load_catalog
print(load_catalog("lake").load_table("default.orders").scan("o_orderkey = 4711", ("o_totalprice",)).to_arrow()[0][0])`))
	}
	const work = "a new Python process: import, connect and a point query"
	results, _ := b.race(work, programs...)
	b.report.faster(work, results[eider], results[pyiceberg], 3)
}

// batchesInPython reads lineitem once, and then 30 times over in one result.
func (b *bench) batchesInPython(p *peer.Process, lake string) {
	read := func(times int) (bytes, peak float64) {
		query := "FROM lineitem" + strings.Repeat(" UNION ALL FROM lineitem", times-1)
		answer := must(p.Send(peer.Call{"call": "read_batches", "lake": lake, "query": query}))
		return must(strconv.ParseFloat(answer[0][0], 64)), float64(must(p.PeakMemory()))
	}
	few, before := read(1)
	many, after := read(30)
	b.report.add(fmt.Sprintf("a result of %.1f GB in batches", many/1e9), fmt.Sprintf("%.0f MB at most", after/1e6),
		fmt.Sprintf("one of %.1f GB: %.0f MB", few/1e9, before/1e6), fmt.Sprintf("%.2f ×", after/before), "flat: at most 1.5 ×", after <= 1.5*before)
}
