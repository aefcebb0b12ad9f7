package inspect

// Record is an unfolded tree as data.
func (t *Tree) Record() Record {
	r := Record{{"table", t.Table}, {"metadata_file", t.MetadataFile}, {"snapshot", literal("null")}}
	if c := t.Commit; c != nil {
		r[2].Value = Record{
			{"snapshot_id", c.ID}, {"parent_id", optional(c.ParentID)}, {"sequence_number", c.Sequence}, {"time", FormatTime(c.Time)}, {"operation", c.Operation},
		}
	}
	return append(r, Record{
		{"partial", t.Partial}, {"data_files", t.Data.record()}, {"delete_files", t.Deletes.record()},
		{"manifest_list", unlessZero(t.ManifestList)}, {"manifests", eachBlock(t.Manifests, (*Manifest).record)},
	}...)
}

func (t Tallies) record() (r Record) {
	for change := range changes {
		r = append(r, Member{change.String(), Record{{"files", t[change].Files}, {"rows", t[change].Rows}, {"size", t[change].Bytes}}})
	}
	return r
}

func (m *Manifest) record() Record {
	content := "data"
	if m.Deletes {
		content = "deletes"
	}
	return Record{
		{"path", m.Path}, {"change", m.Change.String()}, {"content", content}, {"size", m.Size}, {"relisted_files", unlessZero(m.Relisted)},
		{"files", eachBlock(m.Files, func(f Leaf) Record {
			return Record{
				{"path", f.Path}, {"change", f.Change.String()}, {"content", f.Content}, {"format", f.Format},
				{"partition", f.Partition}, {"rows", f.Rows}, {"size", f.Size}, {"referenced_data_file", unlessZero(f.AppliesTo)},
			}
		})},
	}
}
