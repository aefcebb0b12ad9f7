package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

const (
	rowsPerFile      = 1000
	filesPerManifest = 1000
	// wantedID is in the one data file that exists.
	wantedID = 7
)

// planning has eider run the whole query, where the rivals only list its files.
func (b *bench) planning(name, metadata string, after func(*peer.Process)) contestant {
	var session *peer.Process
	c := afresh(name, func() (*peer.Process, error) { return b.host.Eider(b.ctx) }, func(p *peer.Process) (peer.Rows, error) {
		session = p
		return p.SQL(selective(metadata))
	})
	c.after = func() {
		defer session.Close()
		after(session)
	}
	return c
}

func selective(metadata string) string {
	return fmt.Sprintf("SELECT filename FROM iceberg_scan(%s) WHERE id = %d", syntax.Quote(metadata), wantedID)
}

// planningEngines run the whole query too. A DuckLake cannot be made of files that are only claimed.
func (b *bench) planningEngines(metadata string) (contestants []contestant) {
	if b.wants(duckIceberg) {
		contestants = append(contestants, afresh(duckIceberg, b.duckDB("LOAD iceberg"), func(p *peer.Process) (peer.Rows, error) { return p.SQL(selective(metadata)) }))
	}
	if b.wants(spark) {
		sql(b.eider(b.scratch("lake")), "CALL register_table('many', %s)", syntax.Quote(metadata))
		contestants = append(contestants, runs(spark, b.spark(b.scratch("lake")), fmt.Sprint("SELECT _file FROM many WHERE id = ", wantedID)))
	}
	return contestants
}

func (b *bench) plan() {
	files := b.count(100_000)
	metadata := b.manyFiles(files)
	contestants := []contestant{b.planning(eider, metadata, func(*peer.Process) {})}
	listFiles := func(p *peer.Process) (peer.Rows, error) {
		return p.Send(peer.Call{"call": "plan", "metadata": metadata, "id": wantedID})
	}
	if b.wants(pyiceberg) {
		python := b.python()
		contestants = append(contestants, afresh(pyiceberg, func() (*peer.Process, error) { return b.host.Pyiceberg(b.ctx, python) }, listFiles))
	}
	if b.wants(icebergGo) {
		b.build(peer.IcebergGo)
		contestants = append(contestants, afresh(icebergGo, func() (*peer.Process, error) { return b.host.IcebergGo(b.ctx) }, listFiles))
	}
	work := "Plan a selective query over " + spell.Count(int64(files), "data file")
	results, answer := b.race(work, append(contestants, b.planningEngines(metadata)...)...)
	expectOneFile(answer)
	b.report.faster(work, results[eider], results[pyiceberg], 10)
	b.report.faster(work, results[eider], results[icebergGo], 2)
	b.report.againstEngines(work, results[eider], results, 3)
}

func (b *bench) planMillion() {
	var peak int64
	few, many := b.count(100_000), 10*b.count(100_000)
	fewer := b.planning(spell.Count(int64(few), "file"), b.manyFiles(few), func(*peer.Process) {})
	fewer.answerless = true
	work := "Plan over " + spell.Count(int64(many), "data file")
	ours := b.planning(eider, b.manyFiles(many), func(p *peer.Process) { peak = max(peak, must(p.PeakMemory())) })
	results, answer := b.race(work, append([]contestant{ours, fewer}, b.planningEngines(b.manyFiles(many))...)...)
	expectOneFile(answer)
	b.report.atMost(work, results[eider], results[fewer.name], 12)
	b.report.add("Its peak memory", spell.Size(peak), "", "", "under 1 GB", peak < 1e9)
	b.report.againstEngines(work, results[eider], results, 3)
}

func expectOneFile(answer peer.Rows) {
	if len(answer) != 1 {
		check(fmt.Errorf("the query should need one file, not %q", answer))
	}
}

// manyFiles returns the metadata file of a table whose data files, but for one, are only claimed.
// It has no partitions, so every manifest must be read.
func (b *bench) manyFiles(files int) string {
	return filepath.Join(b.kept(fmt.Sprint("files-", files), func(dir string) { b.claimFiles(dir, files) }), manyName)
}

// manyFilesRows are those of the one file that exists.
var manyFilesRows = fmt.Sprintf(`SELECT range AS id, (range %% 97)::INTEGER AS kind, 'customer ' || range AS customer, range / 7 AS amount,
	DATE '2026-01-01' + (range %% 365)::INTEGER AS day, TIMESTAMP '2026-01-01' + to_seconds(range) AS seen, md5(range::VARCHAR) AS note, range %% 2 = 0 AS paid
	FROM range(%d)`, rowsPerFile)

const manyName = "many.metadata.json"

// claimFiles writes that file in a new lake, whose table t has the one file that exists.
func (b *bench) claimFiles(dir string, files int) {
	session := b.eider(dir)
	sql(session, "CREATE TABLE t AS %s", manyFilesRows)
	table := must(iceberg.ParseMetadata(must(os.ReadFile(metadataFiles(session, "t")["t"]))))
	check(os.WriteFile(filepath.Join(dir, manyName), must(multiply(table, files).Encode()), 0o644))
}

// multiply adds a snapshot with entries like that of the table's one file, each for another range of ids.
func multiply(table *iceberg.Metadata, files int) *iceberg.Metadata {
	head := table.Head(iceberg.MainBranch)
	manifests := must(manifest.ReadList(must(os.ReadFile(head.ManifestList))))
	var model *manifest.Entry
	reader := manifest.Reader{Manifest: &manifests[0], AllStats: true}
	check(reader.Read(must(os.ReadFile(manifests[0].Path)), func(e *manifest.Entry) { model = e.Clone() }))
	next := &iceberg.Snapshot{SnapshotFields: iceberg.SnapshotFields{
		ID: head.ID + 1, ParentID: &head.ID, Sequence: head.Sequence + 1, TimestampMS: time.Now().UnixMilli(), SchemaID: head.SchemaID,
		ManifestList: table.Location + "/metadata/many.avro", Summary: iceberg.Properties{"operation": iceberg.OpAppend},
	}}
	for key := range head.Summary {
		if strings.HasPrefix(key, "total-") {
			next.Summary[key] = fmt.Sprint(head.Summary.Int(key, 0) * int64(files))
		}
	}
	for first := 1; first < files; first += filesPerManifest {
		var entries []*manifest.Entry
		for i := first; i < min(files, first+filesPerManifest); i++ {
			entries = append(entries, claimedFile(table, model.File, int64(i)))
		}
		data, row, err := manifest.Write(table, next.ID, entries)
		check(err)
		row.Path, row.Sequence, row.MinSequence = fmt.Sprintf("%s/metadata/many-m%d.avro", table.Location, first), next.Sequence, next.Sequence
		check(os.WriteFile(row.Path, data, 0o644))
		manifests = append(manifests, row)
	}
	check(os.WriteFile(next.ManifestList, must(manifest.WriteList(table.FormatVersion, next, manifests)), 0o644))
	return must(iceberg.Apply(table, "", appending(next), time.Now()))
}

func appending(s *iceberg.Snapshot) []iceberg.Update {
	return []iceberg.Update{iceberg.AddSnapshot{Snapshot: s}, iceberg.SetRef{Name: iceberg.MainBranch, Ref: iceberg.Ref{SnapshotID: s.ID, Type: iceberg.Branch}}}
}

func claimedFile(table *iceberg.Metadata, file manifest.File, i int64) *manifest.Entry {
	file.Path, file.Size = table.Location+"/data/"+uuid.NewString()+".parquet", file.Size+i%1000
	file.Columns = slices.Clone(file.Columns)
	for c, field := range table.CurrentSchema().Fields {
		stats := &file.Columns[c]
		switch field.Name {
		case "id":
			stats.Lower, stats.Upper = manifest.EncodeBounds(field.Type, i*rowsPerFile, (i+1)*rowsPerFile-1)
		case "note": // Bounds that differ keep the manifests from compressing better than real ones.
			stats.Lower, stats.Upper = manifest.EncodeBounds(field.Type, "0"+uuid.NewString()[:15], "f"+uuid.NewString()[:15])
		}
		stats.Size += i % 100
	}
	return &manifest.Entry{Status: manifest.Added, Sequence: manifest.Unknown, FileSequence: manifest.Unknown, File: file}
}
