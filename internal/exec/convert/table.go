package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/exec/report"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/ducklake"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
)

// replay is one commit of a conversion: it makes the target what the source was at a moment.
type replay struct {
	*tableConversion
	st     *query.Statement
	tx     format.Transaction
	moment moment

	then format.Table // the source
	plan *scan.Plan   // its files, with the columns that the target can hold
	into *write.Target

	retyped bool // a column of the target takes a type as which engines cannot read the files that it has
}

// commit replays a moment in a transaction of its own. After a conflict the whole conversion is run again, and goes on from what it finds.
func (c *tableConversion) commit(writer Connection, m moment) error {
	creates := c.link.Own == format.Fingerprint{}
	err := writer.Perform(c.reader.Ctx, func(st *query.Statement) error {
		st.SetMessage(cmp.Or(m.message, c.reader.Message()))
		return c.replay(st, m)
	})
	if errors.Is(err, duck.ErrNoSuchValue) && !m.current {
		c.note("snapshots with values that Iceberg lacks were left out")
		return nil
	}
	if why := c.whyLost(err); why != "" && !m.current {
		c.note("%s", why)
		return nil
	}
	if creates && failure.Is(err, failure.Exists) {
		return cmp.Or(writer.Perform(c.reader.Ctx, func(st *query.Statement) error {
			if rival, _ := st.LookupExactly(c.target.FullName(), st.Place); rival != nil {
				return failure.Conflict.Errorf("conflict on table %s: it was created by another commit", c.target)
			}
			return nil
		}), err)
	}
	return err
}

func (c *tableConversion) replay(st *query.Statement, m moment) (err error) {
	r := &replay{tableConversion: c, st: st, moment: m}
	if r.then, r.plan, err = c.sourceAt(m); err != nil {
		return err
	}
	next := c.link
	if next.Source = format.FingerprintOf(r.plan); !m.current {
		next.Snapshot, next.Micros = m.id, m.time.UnixMicro()
	}
	if r.tx, err = write.ChangeIn(st, c.target.Lake); err != nil {
		return err
	}
	r.tx.Backdate(m.time)
	columns := r.convertibleColumns()
	if err := r.open(columns); err != nil {
		return err
	}
	columns = r.withOwnTypes(columns, r.into.Columns, next.Source.Files == c.link.Source.Files)
	r.retyped = r.retypedIn(r.into.Columns, columns) != nil ||
		!c.toDuckLake && iceberg.DatesGainTime(&iceberg.Schema{Fields: r.into.Columns}, &iceberg.Schema{Fields: columns})
	if err := r.checkRetyped(columns); err != nil {
		return err
	}
	if err := r.redefine(columns); err != nil {
		return err
	}
	if err := r.convertFiles(); err != nil {
		return err
	}
	plan, err := r.targetPlan()
	if err != nil {
		return err
	}
	if next.Own = format.FingerprintOf(plan); next.Own == c.link.Own && next.Source == c.link.Source && !r.tx.Changed() {
		return nil
	}
	if guest, isGuest := r.tx.(format.Guest); isGuest {
		if c.snapshots++; !m.current {
			guest.Annotate(fmt.Sprintf(`{"iceberg-snapshot-id": %d, "iceberg-timestamp-ms": %d}`, m.id, m.time.UnixMilli()))
		}
	}
	if next.Fields = c.ids.IDs; c.listed != nil {
		next.Folder = c.sourceName()
	}
	c.link = next
	text, _ := json.Marshal(next) // Strings and numbers always encode.
	return r.alter(iceberg.SetProperties{Properties: iceberg.Properties{format.LinkProperty: string(text)}})
}

// fitTo returns fields with the types under which a DuckLake, or else Iceberg, stores them.
func fitTo(duckLake bool, fields []iceberg.Field) ([]iceberg.Field, error) {
	if duckLake {
		return ducklake.Fit(fields)
	}
	return ducklake.FitToIceberg(fields)
}

// convertibleColumns returns the target's columns. The source's current ones all fit, but one that it has dropped may not.
func (r *replay) convertibleColumns() (columns []iceberg.Field) {
	r.plan.Columns = slices.DeleteFunc(r.rows.Described().Metadata.WithDefaults(r.plan.Columns), func(f iceberg.Field) bool {
		fitted, err := fitTo(r.toDuckLake, []iceberg.Field{f})
		if err != nil {
			r.note("earlier snapshots lack a column, since %s", err)
			return true
		}
		if columns = append(columns, fitted...); f.DefaultSQL != "" && fitted[0].DefaultSQL == "" && r.moment.current {
			r.note("the DEFAULT of %s is no constant, and was not carried over", f.Name)
		}
		return false
	})
	return columns
}

// withOwnTypes keeps what only the target's format has, in a table that the source was converted from.
// Once the source has other files, these may hold values that the target's own types do not.
func (r *replay) withOwnTypes(columns, own []iceberg.Field, sameFiles bool) []iceberg.Field {
	columns = slices.Clone(columns)
	for i := range columns {
		f := &columns[i]
		at := slices.IndexFunc(own, func(old iceberg.Field) bool { return old.ID == f.ID })
		if at < 0 || r.link.Own == (format.Fingerprint{}) {
			continue
		}
		old := own[at]
		if f.Type.Fields = r.withOwnTypes(f.Type.Fields, old.Type.Fields, sameFiles); f.WriteDefault == nil {
			f.DefaultSQL = cmp.Or(f.DefaultSQL, old.DefaultSQL)
		}
		converted, err := fitTo(!r.toDuckLake, own[at:at+1])
		switch {
		case err != nil || old.Type.Nested() || old.Type.String() == f.Type.String() || converted[0].Type.String() != f.Type.String():
		case sameFiles:
			f.Type = old.Type
		default:
			r.note("column %s has changed from %s to %s, as in the source", f.Name, old.Type, f.Type)
		}
	}
	return columns
}

// retypedIn lists the columns of an Iceberg target whose new types are no promotion there, as when a DuckLake widens one to UBIGINT, or Delta Lake an integer to a double.
func (r *replay) retypedIn(before, after []iceberg.Field) (ids []int) {
	if r.toDuckLake {
		return nil
	}
	for path := range iceberg.Walk(after) {
		now, old := path.Leaf().Type, iceberg.FindID(before, path.Leaf().ID)
		if old != nil && !now.Nested() && !old.Leaf().Type.Same(now) && !old.Leaf().Type.PromotesTo(now, iceberg.MaxFormatVersion) {
			ids = append(ids, path.Leaf().ID)
		}
	}
	return ids
}

// outdates reports whether the values that an Iceberg target has for a partition field would mean something else after a change of columns.
func (r *replay) outdates(f iceberg.PartitionField, before, after []iceberg.Field) bool {
	old, now := iceberg.FindID(before, f.SourceID), iceberg.FindID(after, f.SourceID)
	if r.toDuckLake || old == nil || now == nil {
		return false
	}
	byValue := f.Transform.Name == iceberg.Identity || f.Transform.Name == iceberg.Bucket
	return byValue && gainsTime(old, now) || slices.Contains(r.retypedIn(before, after), f.SourceID)
}

// gainsTime reports whether a date has become a timestamp.
func gainsTime(old, now iceberg.Path) bool {
	return old != nil && old.Leaf().Type.Kind == iceberg.Date && now.Leaf().Type.TicksPerSecond() > 0
}

// checkRetyped refuses a new type as which the partition values in the target's manifests could not be read.
func (r *replay) checkRetyped(columns []iceberg.Field) error {
	for _, spec := range r.into.Metadata.Specs {
		for _, f := range spec.Fields {
			if r.outdates(f, r.into.Columns, columns) {
				path := iceberg.FindID(columns, f.SourceID)
				return failure.Unsupported.Errorf("table %s is or was partitioned by %s, whose type Iceberg cannot change to %s; convert to a new name", r.target, path, path.Leaf().Type)
			}
		}
	}
	return nil
}

// open makes the target, or makes sure that it is as the last commit left it.
func (r *replay) open(columns []iceberg.Field) (err error) {
	if r.link.Own == (format.Fingerprint{}) {
		return r.create(columns)
	}
	if r.into, err = write.Writable(r.st, r.target); err != nil {
		return err
	}
	plan, err := r.targetPlan()
	if err == nil && format.FingerprintOf(plan) != r.link.Own {
		return failure.Conflict.Errorf("conflict on table %s: it was changed by another commit", r.target)
	}
	return err
}

func (r *replay) create(columns []iceberg.Field) error {
	_, exists, err := r.st.FindNamespace(r.target.Lake, r.target.Namespace)
	if err == nil && !exists {
		err = r.tx.CreateNamespace(r.st.Ctx, r.target.Namespace, nil)
	}
	if err == nil {
		err = r.tx.Create(r.st.Ctx, r.st.Lakes.Store, r.target.Ident, table.Definition{Columns: columns, FormatVersion: formatVersionFor(columns, nil)})
	}
	if err == nil {
		r.into, err = write.Writable(r.st, r.target)
	}
	return err
}

func (r *replay) targetPlan() (*scan.Plan, error) {
	return r.into.Rows.Plan(r.st.Ctx, r.into.Version(), iceberg.Expr{})
}

func (r *replay) alter(updates ...iceberg.Update) (err error) {
	if err = r.tx.Alter(r.st.Ctx, r.target.Ident, updates...); err == nil {
		r.into, err = write.Writable(r.st, r.target)
	}
	return err
}

// formatVersionFor is the Iceberg version for a table whose columns change from before. Version 3 locks some engines out.
func formatVersionFor(columns, before []iceberg.Field) int {
	for path := range iceberg.Walk(columns) {
		if f := path.Leaf(); f.Type.MinFormatVersion() > 2 || f.InitialDefault != nil || gainsTime(iceberg.FindID(before, f.ID), path) {
			return 3
		}
	}
	return 2
}

// redefine gives the target the source's columns with their ids, its comment, and as much of its partitioning as means the same.
func (r *replay) redefine(columns []iceberg.Field) error {
	terms, fields, err := r.agreeingPartitioning(columns)
	if err != nil {
		return err
	}
	repartition := func(terms []table.Term) error {
		updates, err := r.into.Repartition(terms)
		if err != nil {
			return err
		}
		return r.alter(updates...)
	}
	// The target may have more fields than agree, if it is the table that the source was converted from.
	keepsSpec := slices.EqualFunc(r.agreeing(r.into.Metadata.DefaultSpec(), columns), fields, samePartitionField) &&
		!slices.ContainsFunc(r.into.Metadata.DefaultSpec().Fields, func(f iceberg.PartitionField) bool { return iceberg.FindID(columns, f.SourceID) == nil })
	if !keepsSpec {
		if err := repartition(nil); err != nil { // Its columns may be about to go.
			return err
		}
	}
	if err := r.alter(r.definitionUpdates(columns)...); err != nil || keepsSpec {
		return err
	}
	return repartition(terms)
}

func samePartitionField(a, b iceberg.PartitionField) bool {
	return a.SourceID == b.SourceID && a.Transform == b.Transform
}

// agreeing returns the fields of a spec that give the same values in both formats.
func (r *replay) agreeing(spec *iceberg.Spec, columns []iceberg.Field) []iceberg.PartitionField {
	return slices.DeleteFunc(slices.Clone(spec.Fields), func(f iceberg.PartitionField) bool {
		path := iceberg.FindID(columns, f.SourceID)
		return len(path) != 1 || !ducklake.Agrees(f.Transform, path[0].Type)
	})
}

// agreeingPartitioning goes by the source's current one, since an Iceberg snapshot does not record its own.
func (r *replay) agreeingPartitioning(columns []iceberg.Field) (terms []table.Term, fields []iceberg.PartitionField, err error) {
	source := r.rows.Described().Metadata
	last, _ := fitTo(r.toDuckLake, source.CurrentSchema().Fields) // They fitted when the conversion began.
	fields = slices.DeleteFunc(r.agreeing(source.DefaultSpec(), r.plan.Columns), func(f iceberg.PartitionField) bool { return r.outdates(f, columns, last) })
	keepsBuckets, err := r.canHaveBuckets(fields)
	for _, f := range source.DefaultSpec().Fields {
		if i := slices.IndexFunc(fields, func(kept iceberg.PartitionField) bool { return kept.ID == f.ID }); i >= 0 && !keepsBuckets && f.Transform.Name == iceberg.Bucket {
			if fields = slices.Delete(fields, i, i+1); r.moment.current {
				r.note("partitioning by %s was not carried over, since some files are from before it", report.TermSQL(source, f.SourceID, f.Transform))
			}
		} else if i >= 0 {
			terms = append(terms, table.Term{Column: iceberg.FindID(columns, f.SourceID).Names(), Transform: f.Transform})
		} else if r.moment.current && f.Transform.Name != iceberg.Void {
			r.note("partitioning by %s is not the same in both formats, and was not carried over", report.TermSQL(source, f.SourceID, f.Transform))
		}
	}
	return terms, fields, err
}

// canHaveBuckets reports whether the target can be partitioned by the fields, and have a value for each bucket in every file, as a DuckLake must.
func (r *replay) canHaveBuckets(fields []iceberg.PartitionField) (bool, error) {
	if !r.toDuckLake || !ducklake.HasBucket(&iceberg.Spec{Fields: fields}) ||
		slices.EqualFunc(r.agreeing(r.into.Metadata.DefaultSpec(), r.plan.Columns), fields, samePartitionField) {
		return true, nil
	}
	had, err := r.targetPlan()
	if err != nil {
		return false, err
	}
	stays := map[string]bool{}
	for _, f := range r.plan.Files {
		if _, lacksValues := r.partitionOf(f, fields); lacksValues {
			return false, nil
		}
		stays[r.into.Store.Identity(f.Path)] = true
	}
	return !slices.ContainsFunc(had.Files, func(f *scan.File) bool { return stays[r.into.Store.Identity(f.Path)] || pieceKey.MatchString(f.Name) }), nil
}

func (r *replay) definitionUpdates(columns []iceberg.Field) (updates []iceberg.Update) {
	source, m := r.rows.Described().Metadata, r.into.Metadata
	isNew, old := r.link.Own == format.Fingerprint{}, m.Declared()
	version := m.FormatVersion
	if needed := formatVersionFor(columns, old.Fields); needed > max(2, version) && !isNew {
		version, updates = needed, append(updates, iceberg.UpgradeFormatVersion{Version: needed})
	}
	// Files may hold columns that were dropped before the oldest snapshot. A schema that no snapshot has keeps their ids from being used again.
	if last := source.LastColumnID; r.moment.current && last > max(m.LastColumnID, iceberg.HighestID(columns)) {
		dropped := iceberg.Field{ID: last, Name: "dropped_" + strconv.Itoa(last), Type: iceberg.Type{Kind: iceberg.Int}}
		updates = append(updates, iceberg.AddSchema{Schema: &iceberg.Schema{Fields: []iceberg.Field{dropped}}})
	}
	schema := &iceberg.Schema{Fields: columns}
	if !slices.ContainsFunc(old.IdentifierIDs, func(id int) bool { return iceberg.FindID(columns, id) == nil }) {
		schema.IdentifierIDs = old.IdentifierIDs
	}
	if !schema.SameColumns(old) {
		if updates = append(updates, m.Declare(schema, version)...); isNew { // Creation numbered them afresh.
			updates = append(updates, iceberg.RemoveSchemas{IDs: []int{old.ID}})
		}
	}
	if comment := source.Properties["comment"]; comment != "" && comment != m.Properties["comment"] {
		updates = append(updates, iceberg.SetProperties{Properties: iceberg.Properties{"comment": comment}})
	}
	return updates
}
