package foreign

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/iceberg/puffin"
	"github.com/eider-lake/eider/internal/parquet"
	"github.com/eider-lake/eider/internal/syntax"
)

// builder puts a table together without eider's commit code, which would refuse or repair most of these shapes.
type builder struct {
	session
	folder    string
	meta      *iceberg.Metadata
	columns   string // of the current schema
	manifests []manifest.Manifest
	files     int
	servers   int
	// editJSON, if set, changes each metadata file before it is written.
	editJSON func(members map[string]any)
}

type entry = manifest.Entry

func newTable(t testing.TB, version int, columns string) *builder {
	t.Helper()
	folder := t.TempDir()
	b := &builder{session: newSession(t), folder: folder, meta: &iceberg.Metadata{
		FormatVersion: version, Location: folder, Specs: []*iceberg.Spec{{Fields: []iceberg.PartitionField{}}},
		SortOrders: []*iceberg.SortOrder{{Fields: []iceberg.SortField{}}}, Properties: iceberg.Properties{}, Refs: map[string]iceberg.Ref{},
	}}
	b.evolve(columns)
	return b
}

func (b *builder) evolve(columns string) {
	b.columns, b.meta.CurrentSchemaID = columns, len(b.meta.Schemas)
	b.meta.Schemas = append(b.meta.Schemas, &iceberg.Schema{ID: b.meta.CurrentSchemaID, Fields: parseColumns(b, columns)})
}

// partitionBy starts a spec, with terms such as "bucket[4] 1": a transform and its source's id.
func (b *builder) partitionBy(terms ...string) {
	spec := &iceberg.Spec{ID: len(b.meta.Specs), Fields: []iceberg.PartitionField{}}
	for _, term := range terms {
		b.meta.LastPartitionID = max(b.meta.LastPartitionID+1, iceberg.FirstPartitionFieldID)
		f := iceberg.PartitionField{ID: b.meta.LastPartitionID, Name: term}
		var transform string
		_, err := fmt.Sscan(term, &transform, &f.SourceID)
		check(b, err)
		check(b, f.Transform.UnmarshalText([]byte(transform)))
		spec.Fields = append(spec.Fields, f)
	}
	b.meta.Specs, b.meta.DefaultSpecID = append(b.meta.Specs, spec), spec.ID
}

func (b *builder) newPath(folder, extension string) string {
	b.files++
	return filepath.Join(b.folder, folder, fmt.Sprintf("file%d.%s", b.files, extension))
}

func (b *builder) write(path string, data []byte) {
	b.Helper()
	check(b, os.MkdirAll(filepath.Dir(path), 0o700))
	check(b, os.WriteFile(path, data, 0o600))
}

func (b *builder) read(path string) []byte {
	b.Helper()
	data, err := os.ReadFile(path)
	check(b, err)
	return data
}

// data writes a query's rows with the current schema.
func (b *builder) data(query string, partition ...any) *entry {
	b.Helper()
	return b.file(b.columns, query, partition...)
}

// file writes a query's rows as the columns.
func (b *builder) file(columns, query string, partition ...any) *entry {
	b.Helper()
	fields := parseColumns(b, columns)
	items, options := make([]string, len(fields)), ""
	for i, f := range fields {
		items[i] = duck.Cast(fmt.Sprint("#", i+1), f.Type) + " AS " + syntax.ForceQuote(f.Name)
	}
	if ids := fieldIDs(fields); ids != "" {
		options = ", FIELD_IDS {" + ids + "}"
	}
	return b.copy("SELECT "+strings.Join(items, ", ")+" FROM ("+query+")", options, partition...)
}

func (b *builder) copy(query, options string, partition ...any) *entry {
	b.Helper()
	path := b.newPath("data", "parquet")
	check(b, os.MkdirAll(filepath.Dir(path), 0o700))
	b.run(fmt.Sprintf("COPY (%s) TO %s (FORMAT parquet%s)", query, syntax.Quote(path), options))
	return b.describe(path, partition...)
}

// describe makes the entry of a Parquet file, with no statistics.
func (b *builder) describe(path string, partition ...any) *entry {
	b.Helper()
	data := b.read(path)
	footer, err := parquet.ReadSchema(data[b.footerStart(data):])
	check(b, err)
	return &entry{Status: manifest.Added, Sequence: manifest.Unknown, FileSequence: manifest.Unknown, File: manifest.File{
		Path: path, Format: manifest.Parquet, SpecID: b.meta.DefaultSpecID, Partition: partition, Rows: footer.Rows, Size: int64(len(data)),
	}}
}

func (b *builder) footerStart(data []byte) int {
	size, err := parquet.TailSize(data, int64(len(data)))
	check(b, err)
	return len(data) - int(size)
}

func (b *builder) move(e *entry, name string) *entry {
	path := b.folder + "/" + name
	b.write(path, b.read(e.Path))
	check(b, os.Remove(e.Path))
	e.Path = path
	return e
}

func byKeys(e *entry, ids ...int) *entry {
	e.Content, e.EqualityIDs = manifest.EqualityDeletes, ids
	return e
}

const positionColumns = "2147483546:file_path string, 2147483545:pos long"

func (b *builder) byPosition(data *entry, positions ...int) *entry {
	b.Helper()
	list, _ := json.Marshal(positions)
	e := b.file(positionColumns, fmt.Sprintf("SELECT %s, unnest(%s)", syntax.Quote(data.Path), list), data.Partition...)
	e.Content, e.SpecID = manifest.PositionDeletes, data.SpecID
	return e
}

func (b *builder) byVector(data *entry, positions ...uint64) *entry {
	var w puffin.Writer
	blob, err := w.AddVector(data.Path, roaring64.BitmapOf(positions...))
	check(b, err)
	content, err := w.Bytes()
	check(b, err)
	path := b.newPath("data", "puffin")
	b.write(path, content)
	return &entry{Status: manifest.Added, Sequence: manifest.Unknown, FileSequence: manifest.Unknown, File: manifest.File{
		Content: manifest.PositionDeletes, Path: path, Format: manifest.Puffin, SpecID: data.SpecID, Partition: data.Partition,
		Rows: int64(len(positions)), Size: int64(len(content)), ReferencedFile: data.Path, ContentOffset: blob.Offset, ContentSize: blob.Length,
	}}
}

// firstCommitMS is 2024-01-01 00:00 UTC. Each later snapshot is a day younger.
const firstCommitMS, dayMS = 1704067200000, 86400000

// commit adds a snapshot to the main branch. Their ids count from 1.
func (b *builder) commit(entries ...*entry) *iceberg.Snapshot {
	b.Helper()
	m, id := b.meta, int64(len(b.meta.Snapshots)+1)
	s := &iceberg.Snapshot{SnapshotFields: iceberg.SnapshotFields{
		ID: id, TimestampMS: firstCommitMS + (id-1)*dayMS, SchemaID: new(m.CurrentSchemaID), ManifestList: b.newPath("metadata", "avro"),
	}}
	if head := m.Head(iceberg.MainBranch); head != nil {
		s.ParentID = &head.ID
	}
	if m.FormatVersion >= 2 {
		s.Sequence, m.LastSequence = id, id
	}
	if m.FormatVersion >= 3 {
		s.FirstRowID = new(m.NextRowID)
	}
	for len(entries) > 0 {
		end := 1
		for end < len(entries) && entries[end].SpecID == entries[0].SpecID && entries[end].Content == entries[0].Content {
			end++
		}
		b.addManifest(s, entries[:end])
		entries = entries[end:]
	}
	s.Summary = b.summary(s)
	list, err := manifest.WriteList(m.FormatVersion, s, b.manifests)
	check(b, err)
	b.write(s.ManifestList, list)
	m.Snapshots = append(m.Snapshots, s)
	b.makeCurrent(id, s.TimestampMS)
	return s
}

func (b *builder) makeCurrent(id, atMS int64) {
	b.meta.Refs[iceberg.MainBranch] = iceberg.Ref{SnapshotID: id, Type: iceberg.Branch}
	b.meta.SnapshotLog = append(b.meta.SnapshotLog, iceberg.SnapshotLogEntry{TimestampMS: atMS, SnapshotID: id})
}

func (b *builder) addManifest(s *iceberg.Snapshot, entries []*entry) {
	b.Helper()
	data, m, err := manifest.Write(b.meta, s.ID, entries)
	check(b, err)
	m.Path, m.Sequence = b.newPath("metadata", "avro"), s.Sequence
	if m.MinSequence == manifest.Unknown {
		m.MinSequence = s.Sequence
	}
	if s.FirstRowID != nil && m.Content == manifest.Data {
		m.FirstRowID = new(b.meta.NextRowID)
		b.meta.NextRowID += m.UnnumberedRows()
	}
	b.write(m.Path, data)
	// As in the Java library's lists: the newest first, and deletes after data.
	b.manifests = slices.Insert(b.manifests, 0, m)
	slices.SortStableFunc(b.manifests, func(x, y manifest.Manifest) int { return int(x.Content - y.Content) })
}

func (b *builder) summary(s *iceberg.Snapshot) iceberg.Properties {
	summary := iceberg.Properties{"operation": iceberg.OpAppend}
	add := func(key string, n int64) { summary[key] = fmt.Sprint(summary.Int(key, 0) + n) }
	for _, m := range b.manifests {
		kind := [...]string{"data-files", "delete-files"}[m.Content]
		add("total-"+kind, m.Files[manifest.Added]+m.Files[manifest.Existing])
		if m.SnapshotID == s.ID {
			if add("added-"+kind, m.Files[manifest.Added]); m.Content == manifest.Deletes {
				summary["operation"] = iceberg.OpOverwrite
			}
		}
	}
	return summary
}

func (b *builder) metadata() []byte {
	b.Helper()
	data, err := b.meta.Encode()
	check(b, err)
	if b.editJSON != nil {
		var members map[string]any
		check(b, json.Unmarshal(data, &members))
		b.editJSON(members)
		data, err = json.Marshal(members)
		check(b, err)
	}
	return data
}

// sql writes a metadata file, and puts a scan of it in the place of {t}, and its path in that of {file}.
func (b *builder) sql(query string) string {
	b.Helper()
	path := b.newPath("metadata", "metadata.json")
	b.write(path, b.metadata())
	return strings.NewReplacer("{t}", "iceberg_scan("+syntax.Quote(path)+")", "{file}", syntax.Quote(path)).Replace(query)
}

// want checks a query on the local files, and again on the same files from a web server:
// remote ones are fetched only in part, and a LIMIT streams them.
func (b *builder) want(query, rows string) {
	b.Helper()
	b.gives(b.sql(query), rows)
	if !strings.Contains(query, "{t}") {
		return
	}
	b.servers++
	prefix := fmt.Sprint("/", b.servers) // A new address, so that nothing is cached.
	server := httptest.NewServer(http.StripPrefix(prefix, http.FileServer(http.Dir(b.folder))))
	defer server.Close()
	remote := strings.Replace(b.sql("iceberg_scan({file}, allow_moved_paths = true)"), b.folder, server.URL+prefix, 1)
	if !strings.Contains(query, "LIMIT") {
		b.gives(strings.ReplaceAll(query, "{t}", remote)+" LIMIT 1000", rows)
	}
	b.gives(strings.ReplaceAll(query, "{t}", remote), rows)
}

// holds checks all the table's rows, in ascending order.
func (b *builder) holds(rows string) {
	b.Helper()
	b.want("FROM {t} ORDER BY ALL", rows)
}

func (b *builder) refuses(kind failure.Kind, mentions ...string) {
	b.Helper()
	b.fails(b.sql("FROM {t}"), kind, mentions...)
}
