// Package iceberg is Apache Iceberg as a format. The work is done by format/table, which the server and the
// commands use directly; this package only gives it the shape that statements expect of every format.
package iceberg

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
)

// Traits are Iceberg's.
var Traits = format.Traits{Name: "Iceberg", Manifests: true, ViewOrigins: true}

// MacroSuffix ends the name of a view that stands for a macro, which is then committed, granted and moved as views are.
const MacroSuffix = "$macro"

// isUnlisted reports whether an object is such a view, or one that stands for a task, a pipe or a mirror.
func isUnlisted(o catalog.Object) bool {
	return o.View && (strings.HasSuffix(o.Name, MacroSuffix) || flow.Named(o.Ident) != o.Ident)
}

// Over returns a transaction as a format's.
func Over(tx *table.Transaction) format.Transaction { return transaction{tx} }

type transaction struct{ *table.Transaction }

func (tx transaction) Upkeep() *table.Transaction { return tx.Transaction }

// List leaves out the views that stand for macros and tasks.
func (tx transaction) List(ctx context.Context, namespace string) ([]catalog.Object, error) {
	objects, err := tx.Transaction.List(ctx, namespace)
	if slices.ContainsFunc(objects, isUnlisted) {
		objects = slices.DeleteFunc(slices.Clone(objects), isUnlisted)
	}
	return objects, err
}

func (tx transaction) Table(ctx context.Context, id catalog.Ident) (format.Table, error) {
	t, err := tx.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	return Of(t), nil
}

func (transaction) Former(context.Context, catalog.Ident) format.Table { return nil }

func (transaction) Partitioning(terms []table.Term) []table.Term { return terms }

func (tx transaction) Complete(ctx context.Context, id catalog.Ident, d *table.Definition, replaces bool, defaultVersion int) (int, *table.Table, error) {
	if !replaces {
		d.FormatVersion = cmp.Or(d.FormatVersion, defaultVersion)
		return d.FormatVersion, nil, nil
	}
	old, err := tx.Load(ctx, id)
	if err != nil {
		return 0, nil, err
	}
	return max(d.FormatVersion, old.Metadata.FormatVersion), old, nil
}

// Of returns a table as a format's. It need not be in a catalog.
func Of(t *table.Table) format.Table { return rows{t} }

type rows struct{ *table.Table }

func (rows) Traits() format.Traits { return Traits }

func (t rows) Described() *table.Table { return t.Table }

func (t rows) Settings() iceberg.Properties {
	settings := iceberg.Properties{"format-version": strconv.Itoa(t.Metadata.FormatVersion)}
	maps.Copy(settings, t.Metadata.Properties)
	maps.DeleteFunc(settings, func(key, _ string) bool { return catalog.IsManaged(key) })
	return settings
}

func (t rows) Commits() (commits []format.Commit, _ error) {
	for s := range t.Metadata.Ancestry(t.Current().Snapshot) {
		commits = append(commits, format.Commit{ID: s.ID, Time: time.UnixMilli(s.TimestampMS), Message: s.Summary[format.MessageKey]})
	}
	slices.Reverse(commits)
	return commits, nil
}

func (t rows) After(commit int64) (format.Table, table.Version, error) {
	version, err := t.AtSnapshot(commit)
	return t, version, err
}

func (t rows) Lineage() format.Lineage {
	if t.Metadata.FormatVersion < 3 {
		return format.Lineage{}
	}
	return format.Lineage{Fields: []iceberg.Field{scan.RowID, scan.LastSequence}}
}

func (rows) Portable(columns []iceberg.Field) ([]iceberg.Field, error) { return columns, nil }
