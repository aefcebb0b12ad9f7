package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

const deltalake = "deltalake"

func (b *bench) readers() (*peer.Process, error) {
	p, err := b.host.Readers(b.ctx, b.setting("", "PEERS_READERS"))
	if err == nil {
		_, err = p.Send(deltaQuery("SELECT 1", map[string]string{})) // It imports its libraries.
	}
	return p, err
}

func deltaQuery(sql string, folders map[string]string) peer.Call {
	return peer.Call{"call": "delta_query", "sql": sql, "folders": folders}
}

// writeDelta has deltalake make a table of a query's rows.
func (b *bench) writeDelta(session, writer *peer.Process, query, folder string) {
	file := b.scratch("rows.parquet")
	sql(session, "COPY (%s) TO %s", query, syntax.Quote(file))
	must(writer.Send(peer.Call{"call": "delta_write", "folder": folder, "file": file, "options": map[string]any{}}))
}

func (b *bench) tpchOnDelta() {
	source, session, bare, rival := b.eider(b.tpchLake()), b.eider(b.scratch("lake")), b.bare(), b.hold(b.readers())
	root := b.kept(fmt.Sprintf("tpch-%g-delta", b.scale), func(dir string) {
		for _, table := range tpchTables {
			b.writeDelta(source, rival, "FROM "+table, filepath.Join(dir, table))
		}
	})
	for _, table := range tpchTables {
		sql(session, "CREATE TEMP VIEW %s AS FROM delta_scan(%s)", table, syntax.Quote(filepath.Join(root, table)))
		must(bare.Send("CREATE VIEW " + table + " AS FROM " + syntax.Quote(filepath.Join(root, table, "*.parquet"))))
	}
	entrants := []entrant{running(eider, session, unchanged), func(q query) contestant { return sends(duckDB, bare, asText(q.text)) }}
	if b.wants(deltalake) {
		entrants = append(entrants, func(q query) contestant {
			folders := map[string]string{}
			for table := range q.columns {
				folders[table] = filepath.Join(root, table)
			}
			return sends(deltalake, rival, deltaQuery(q.withDoubleAverages(), folders))
		})
	}
	totals, work := b.raceQueries(b.tpchQueries(source), entrants, checkPublishedAnswer), b.tpchTitle()+" on Delta Lake tables"
	b.report.atMost(work, totals[eider], totals[duckDB], 1.10)
	b.report.faster(work, totals[eider], totals[deltalake], 1)
}

func (b *bench) planDelta() {
	files := b.count(100_000)
	folder := b.kept(fmt.Sprint("delta-files-", files), func(dir string) { b.claimDeltaFiles(dir, files) })
	const query = "SELECT customer FROM %s WHERE id = %d"
	contestants := []contestant{afresh(eider, func() (*peer.Process, error) { return b.host.Eider(b.ctx) }, func(p *peer.Process) (peer.Rows, error) {
		return p.SQL(fmt.Sprintf(query, "delta_scan("+syntax.Quote(folder)+")", wantedID))
	})}
	if b.wants(deltalake) {
		contestants = append(contestants, afresh(deltalake, b.readers, func(p *peer.Process) (peer.Rows, error) {
			return p.Send(deltaQuery(fmt.Sprintf(query, "t", wantedID), map[string]string{"t": folder}))
		}))
	}
	work := "A selective query over a Delta Lake table of " + spell.Count(int64(files), "file")
	results, answer := b.race(work, contestants...)
	expectOneFile(answer)
	b.report.faster(work, results[eider], results[deltalake], 1)
}

// claimDeltaFiles makes a table whose files, but for one, are only claimed. deltalake writes its checkpoint.
func (b *bench) claimDeltaFiles(dir string, files int) {
	writer := b.hold(b.readers())
	b.writeDelta(b.eider(b.scratch("lake")), writer, manyFilesRows, dir)
	var model struct{ Add map[string]any }
	for line := range bytes.Lines(must(os.ReadFile(filepath.Join(dir, "_delta_log", fmt.Sprintf("%020d.json", 0))))) {
		check(json.Unmarshal(line, &model))
	}
	var stats struct {
		Rows  int            `json:"numRecords"`
		Least map[string]any `json:"minValues"`
		Most  map[string]any `json:"maxValues"`
		Nulls map[string]any `json:"nullCount"`
	}
	check(json.Unmarshal([]byte(model.Add["stats"].(string)), &stats))
	var commit bytes.Buffer
	for i := 1; i < files; i++ {
		stats.Least["id"], stats.Most["id"], stats.Least["note"], stats.Most["note"] = i*rowsPerFile, (i+1)*rowsPerFile-1, "0"+uuid.NewString(), "f"+uuid.NewString()
		model.Add["path"], model.Add["stats"] = uuid.NewString()+".parquet", string(must(json.Marshal(stats)))
		check(json.NewEncoder(&commit).Encode(map[string]any{"add": model.Add}))
	}
	check(os.WriteFile(filepath.Join(dir, "_delta_log", fmt.Sprintf("%020d.json", 1)), commit.Bytes(), 0o644))
	must(writer.Send(peer.Call{"call": "delta_do", "folder": dir, "method": "create_checkpoint", "options": map[string]any{}}))
}
