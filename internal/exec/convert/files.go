package convert

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/ducklake"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
)

// A piece is a set of a source file's live rows that the target cannot read where they lie, and has in files of its own.
// Their names hold the piece's key, by which a later commit sees that the target has it already.
type piece struct {
	key  string
	file *scan.File
	live *roaring64.Bitmap
}

const piecePrefix = "converted-"

var pieceKey = regexp.MustCompile(piecePrefix + "([0-9a-f]+)-")

// fileDiff works out the change that gives the target the rows that the source had.
type fileDiff struct {
	*replay
	change  table.Change
	mapping iceberg.NameMapping // of an Iceberg target

	dead, deadInTarget scan.Positions
	byPath             map[string]*scan.File // the target's files
	byKey              map[string][]*scan.File
	kept               map[*scan.File]bool
	shared             map[string]bool // the target's list
	stamps             []string        // of the files that it adopts now
}

func (r *replay) convertFiles() (err error) {
	had, err := r.targetPlan()
	if err != nil {
		return err
	}
	d, err := r.newFileDiff(had)
	if err != nil {
		return err
	}
	var candidates []*scan.File
	for _, f := range r.plan.Files {
		isNew, err := d.compare(f)
		if err != nil {
			return err
		} else if isNew {
			candidates = append(candidates, f)
		}
	}
	if err := d.adopt(candidates); err != nil {
		return err
	}
	d.change.Dropped = slices.DeleteFunc(slices.Clone(had.Files), func(f *scan.File) bool { return d.kept[f] })
	return d.stage()
}

func (r *replay) newFileDiff(had *scan.Plan) (d *fileDiff, err error) {
	d = &fileDiff{replay: r, byPath: map[string]*scan.File{}, byKey: map[string][]*scan.File{}, kept: map[*scan.File]bool{}}
	d.change, d.mapping = table.Change{Deleted: scan.Positions{}, Read: []*scan.Plan{had}, Summary: iceberg.Properties{}}, had.Mapping
	for _, f := range had.Files {
		if r.retyped { // None is kept as it is.
			break
		}
		if f.Inlined == nil {
			d.byPath[r.into.Store.Identity(f.Path)] = f
		}
		if match := pieceKey.FindStringSubmatch(path.Base(f.Name)); match != nil {
			d.byKey[match[1]] = append(d.byKey[match[1]], f)
		}
	}
	if r.listed != nil && r.listed.Format.Unlogged {
		if d.shared, err = r.into.SharedNames(r.st.Ctx); err != nil {
			return nil, err
		}
	}
	if d.dead, err = r.st.Scope.Deleted(r.st.Ctx, r.then.Described().Store, r.plan); err == nil {
		d.deadInTarget, err = r.st.Scope.Deleted(r.st.Ctx, r.into.Store, had)
	}
	return d, err
}

// compare deals with a file of the source that the target has, or cannot have. It reports whether it is neither.
func (d *fileDiff) compare(f *scan.File) (isNew bool, err error) {
	dead := d.dead[f.Name]
	switch same := d.byPath[d.into.Store.Identity(f.Path)]; {
	case f.Inlined != nil:
		return false, d.writePieces("inlined rows", inlinedPieces(f)...)
	case f.Avro:
		return false, d.writePieces("Avro files", d.wholePiece(f))
	case f.AsOf != nil:
		bySnapshot, err := d.st.Scope.RowsBySnapshot(d.st.Ctx, d.then.Described().Store, d.plan.Table, f)
		for _, snapshot := range slices.Sorted(maps.Keys(bySnapshot)) {
			if err == nil {
				err = d.writePieces("files that mix snapshots", pieceOf(f, roaring64.AndNot(bySnapshot[snapshot], dead)))
			}
		}
		return false, err
	case d.into.Metadata.FormatVersion == 1 && !dead.IsEmpty():
		return false, d.writePieces("files with deletes, which Iceberg version 1 lacks", d.wholePiece(f))
	case strings.HasPrefix(f.Name, f.Path+"#"):
		return false, d.writePieces("files that the table has twice", d.wholePiece(f))
	case same != nil && d.listed != nil && (same.Size != f.Size || same.Rows != f.Rows || stampOf(f) != "" && !d.shared[stampOf(f)]):
		return false, failure.Invalid.Errorf("file %s has been written anew since table %s took it, and Iceberg's files must never change; drop that table, and convert again", f.Path, d.target)
	case same != nil && roaring64.AndNot(d.deadInTarget[same.Name], dead).IsEmpty(): // Otherwise rows have come back, and the file joins anew.
		if d.kept[same] = true; !dead.Equals(d.deadInTarget[same.Name]) {
			d.change.Thinned, d.change.Deleted[same.Name] = append(d.change.Thinned, same), dead
		}
		return false, nil
	}
	return len(d.byKey) == 0 || !d.keep(d.wholePiece(f)), nil
}

func pieceOf(f *scan.File, live *roaring64.Bitmap) piece {
	canonical := live.Clone()
	canonical.RunOptimize()
	positions, _ := canonical.ToBytes() // Memory takes every write.
	return piece{format.Digest(f.Name+f.Version, positions), f, live}
}

func (d *fileDiff) wholePiece(f *scan.File) piece {
	return pieceOf(f, roaring64.Flip(d.dead[f.Name], 0, uint64(f.Rows)))
}

// inlinedPieces has one for each snapshot that added rows, which their last column gives.
func inlinedPieces(f *scan.File) (pieces []piece) {
	indexes, contents := map[any]int{}, [][][]any{}
	for position, row := range f.Inlined.Rows {
		i, known := indexes[row[len(row)-1]]
		if !known {
			i, pieces, contents = len(pieces), append(pieces, piece{file: f, live: roaring64.New()}), append(contents, nil)
			indexes[row[len(row)-1]] = i
		}
		pieces[i].live.Add(uint64(position))
		contents[i] = append(contents[i], row)
	}
	for i := range pieces {
		pieces[i].key = format.Digest(f.Name, contents[i])
	}
	return pieces
}

// keep reports whether the target has the piece, and lets it stay.
func (d *fileDiff) keep(p piece) bool {
	files := d.byKey[p.key]
	if slices.ContainsFunc(files, func(f *scan.File) bool { return !d.deadInTarget[f.Name].IsEmpty() }) {
		return false
	}
	for _, f := range files {
		d.kept[f] = true
	}
	return len(files) > 0
}

func (d *fileDiff) writePieces(what string, pieces ...piece) error {
	for _, p := range pieces {
		if p.live.IsEmpty() || d.keep(p) {
			continue
		}
		bare, plan := *p.file, *d.plan
		bare.Deletes, bare.AsOf, plan.Files = nil, nil, []*scan.File{&bare}
		others := scan.Positions{bare.Name: roaring64.Flip(p.live, 0, uint64(bare.Rows))}
		query, err := d.st.SelectFiles(d.then.Described().Store, &plan, plan.Columns, others)
		if err != nil {
			return err
		}
		files, err := write.StagedRows(d.st, d.into, query)
		for i := 0; i < len(files) && err == nil; i++ {
			staged := files[i].Path
			if files[i].Path = filepath.Join(filepath.Dir(staged), piecePrefix+p.key+"-"+filepath.Base(staged)); os.Rename(staged, files[i].Path) != nil {
				err = failure.IO.Errorf("cannot rename the new file %s", staged)
			}
		}
		if err != nil {
			return err
		}
		d.change.Rows = append(d.change.Rows, files...)
		d.note("written anew: %s", what)
	}
	return nil
}

// adopt has the target read files where they lie, unless it would read them otherwise than the source does.
func (d *fileDiff) adopt(files []*scan.File) error {
	plan := *d.plan
	plan.Files, plan.Columns = files, slices.Clone(plan.Columns)
	for _, f := range d.rows.Current().Schema.Fields { // A name mapping may find a column in a file that is older than it.
		if iceberg.FindID(plan.Columns, f.ID) == nil && plan.Mapping != nil {
			plan.Columns = append(plan.Columns, f)
		}
	}
	lent, err := duck.DescribeLent(d.st.Ctx, d.then.Described().Store, &plan)
	for i := 0; i < len(files) && err == nil; i++ {
		f, l := files[i], &lent[i]
		if l.Rows != f.Rows {
			return failure.Corrupt.Errorf("file %s holds %d rows, but the table's metadata says %d", f.Path, l.Rows, f.Rows)
		}
		if l.Disputed != nil && d.listed != nil && d.listed.Format.Unlogged {
			return failure.Invalid.Errorf("file %s has the column %s too, and its statistics do not show just the value in its folder's name; load the folder with INSERT, or rename that key", f.Path, l.Disputed)
		}
		l.Partition, l.Unpartitioned = d.partitionOf(f, d.into.Metadata.DefaultSpec().Fields)
		obstacle := d.lendToIceberg
		if d.toDuckLake {
			obstacle = d.lendToDuckLake
		}
		if what := obstacle(f, l); what != "" {
			err = d.writePieces(what, d.wholePiece(f))
		} else {
			d.change.Adopted, d.change.Deleted[f.Path] = append(d.change.Adopted, l.Written), d.dead[f.Name]
			if stamp := stampOf(f); stamp != "" {
				d.stamps = append(d.stamps, stamp)
			}
		}
	}
	return err
}

// partitionOf returns a file's values for the target's partition fields, if the source has them all.
func (r *replay) partitionOf(f *scan.File, fields []iceberg.PartitionField) (tuple iceberg.Tuple, unpartitioned bool) {
	spec, values := r.then.PartitionOf(f)
	for _, field := range fields {
		if spec == nil {
			return nil, true
		}
		i := slices.IndexFunc(spec.Fields, func(own iceberg.PartitionField) bool { return samePartitionField(own, field) })
		if i < 0 || len(r.agreeing(&iceberg.Spec{Fields: spec.Fields[i : i+1]}, r.plan.Columns)) == 0 {
			return nil, true
		}
		tuple = append(tuple, values[i])
	}
	return tuple, false
}

const (
	partitionOnly = "files that lack a partition column"
	endlessFiles  = "files with infinite dates or the time 24:00"
)

// lendToDuckLake gives a file the name mapping that it needs there, or says what kind of file cannot be lent.
func (d *fileDiff) lendToDuckLake(f *scan.File, l *duck.Lent) (obstacle string) {
	if l.Unpartitioned && ducklake.HasBucket(d.into.Metadata.DefaultSpec()) {
		return "files that have no value for the table's bucket"
	}
	folders := scan.FolderValues(f.Path)
	for _, path := range l.Constant {
		field, text := path.Leaf(), folders[strings.ToLower(path.Leaf().Name)]
		constant := f.Constants[field.ID]
		if len(path) > 1 || !strings.Contains(f.Path, "/"+field.Name+"=") || (text == nil) != (constant == nil) || text != nil && *text != iceberg.FormatValue(field.Type, constant) ||
			field.Type.Kind == iceberg.Binary || field.Type.Kind == iceberg.Fixed {
			return partitionOnly
		}
		l.InFolder = append(l.InFolder, field.ID)
	}
	if !l.ByID || l.InFolder != nil {
		l.Mapping = iceberg.NameMapping{}.Extend(l.Spelled)
	}
	return ""
}

// lendToIceberg extends the table's name mapping as a file needs, or says what kind of file cannot be lent.
func (d *fileDiff) lendToIceberg(f *scan.File, l *duck.Lent) (obstacle string) {
	for path := range iceberg.Walk(l.Spelled) {
		if native := path.Leaf().Type.Native; native == "UINTEGER" || native == "UBIGINT" {
			return "files with unsigned integers of 32 or 64 bits"
		}
	}
	if l.Endless {
		return endlessFiles
	}
	if l.Dated {
		return "files with dates in a timestamp column"
	}
	if l.Widened {
		return "files with a column that has since been widened as Iceberg cannot"
	}
	if l.Disputed != nil && d.listed != nil {
		return "files with a column that may differ from their partition value"
	}
	if l.Untyped && d.into.Metadata.FormatVersion < 3 {
		return "files with a column of Parquet's null type"
	}
	if l.TwoLevel { // Iceberg's Java library reads past the end of such a list.
		return "files with lists in Parquet's two-level form"
	}
	if l.ByID && l.LacksIDs {
		return "files whose lists or maps have no field ids"
	}
	for _, path := range l.Constant {
		i := slices.IndexFunc(d.into.Metadata.DefaultSpec().Fields, func(field iceberg.PartitionField) bool {
			return field.SourceID == path.Leaf().ID && field.Transform.Name == iceberg.Identity
		})
		if i < 0 || l.Unpartitioned || fmt.Sprint(l.Partition[i]) != fmt.Sprint(f.Constants[path.Leaf().ID]) {
			return partitionOnly
		}
	}
	if !l.ByID && !l.FitsMapping(d.mapping) {
		return "files whose columns one name mapping cannot find"
	} else if !l.ByID {
		d.mapping = d.mapping.Extend(l.Spelled)
	}
	return ""
}

func (d *fileDiff) stage() error {
	c := d.change
	if len(c.Rows)+len(c.Adopted)+len(c.Dropped)+len(c.Thinned) == 0 {
		return nil
	}
	if err := d.protectShared(); err != nil {
		return err
	}
	if !d.toDuckLake {
		if err := d.alter(d.icebergUpdates()...); err != nil {
			return err
		}
		if d.snapshots++; !d.moment.current {
			c.Summary[d.commitKey()] = strconv.FormatInt(d.moment.id, 10)
		}
	}
	d.reused, d.dataFiles = d.reused+len(c.Adopted), d.dataFiles+len(c.Rows)
	for _, positions := range c.Deleted {
		if !positions.IsEmpty() {
			d.deleteFiles++
		}
	}
	if err := write.Stage(d.st, d.into, c); err != nil {
		return err
	}
	return d.alter()
}

// commitKey is where a snapshot's summary has the source's commit that it repeats.
func (p *pair) commitKey() string {
	if p.listed != nil {
		return p.listed.Format.Word + "-commit"
	}
	return "ducklake-snapshot-id"
}

// icebergUpdates ready an Iceberg table for the files that it adopts.
func (d *fileDiff) icebergUpdates() (updates []iceberg.Update) {
	if slices.ContainsFunc(d.change.Adopted, func(w scan.Written) bool { return w.Unpartitioned }) {
		updates = append(updates, iceberg.AddSpec{Spec: &iceberg.Spec{}})
	}
	if text, _ := json.Marshal(d.mapping); d.mapping != nil && string(text) != d.into.Metadata.Properties[iceberg.NameMappingProperty] {
		updates = append(updates, iceberg.SetProperties{Properties: iceberg.Properties{iceberg.NameMappingProperty: string(text)}})
	}
	return updates
}
