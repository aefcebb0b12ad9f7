package erase

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// release deletes the files that the erasure has let go of, the dropped tables that hold the data, and the rejected rows.
func (s *survey) release(st *query.Statement) (err error) {
	st.Report("deleting")
	k, all, former := st.Lakes.Keeper(s.lake, st.Signature()), slices.Concat(s.tables, s.views), table.FileSet{}
	for _, m := range all {
		if maps.Copy(former, m.former); m.dropped != nil && m.holds() && err == nil {
			_, err = k.Records.EndRetention(st.Ctx, *m.dropped)
		}
	}
	for i := 0; i < len(all) && err == nil; i++ {
		switch m := all[i]; {
		case m.dropped == nil:
			if _, err = k.Release(st.Ctx, m.object.Ident, maps.Clone(former)); err == nil {
				_, err = k.RemoveOrphans(st.Ctx, m.object.Ident, maintain.Orphans{Before: time.Now().Add(-s.Grace)})
			}
		case m.holds():
			_, err = k.Collect(st.Ctx, *m.dropped, maintain.Options{Grace: &s.Grace})
		}
		err = cmp.Or(err, k.Records.ForgetQuotations(st.Ctx, all[i].Metadata.UUID))
	}
	return err
}

// verify searches every file that is left, and makes sure that those which had the data are gone.
func (s *survey) verify(st *query.Statement, r *Report) error {
	now, err := look(st, s.Request, s)
	if err != nil {
		return err
	}
	r.Left = append(r.Left, now.copies...)
	named := table.FileSet{}
	for _, m := range slices.Concat(now.tables, now.views) {
		maps.Copy(named, m.former)
		if r.Checked += int64(len(m.Files)); m.kind != syntax.Materialized && len(m.doomed) > 0 {
			r.Left = append(r.Left, fmt.Sprintf("%s of table %s, which was written to meanwhile; erase again", spell.Count(int64(len(m.doomed)), "snapshot"), m.object))
		}
		if m.dropped != nil {
			continue
		}
		strays, err := now.keeper.RemoveOrphans(st.Ctx, m.object.Ident, maintain.Orphans{Before: time.Now(), DryRun: true})
		strays = slices.DeleteFunc(strays, func(f table.StoredFile) bool { return catalog.IsMetadataFile(f.Path) })
		if err != nil {
			return err
		} else if len(strays) > 0 {
			r.Left = append(r.Left, fmt.Sprintf("%s in the folder of table %s that no snapshot names, such as %s; once nothing writes to it, erase again with --grace 0",
				spell.Count(int64(len(strays)), "file"), m.object, storage.Redact(strays[0].Path)))
		}
	}
	for _, m := range slices.Concat(s.tables, s.views) {
		for key, f := range m.former {
			if named[key].Path != "" || f.Role > table.ManifestFile || !m.holds() {
				continue
			} else if _, err := m.Store.Stat(st.Ctx, f.Path); err == nil {
				named[key] = f
				r.Left = append(r.Left, fmt.Sprintf("the file %s, which lies outside the folders of table %s, or which another table needs", storage.Redact(f.Path), m.object))
			} else if !failure.Is(err, failure.NotFound) {
				return err
			}
		}
	}
	return nil
}
