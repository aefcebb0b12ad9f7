package table_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/scan"
)

func TestNoTwoVectorsShareAFile(t *testing.T) {
	l := newLake(t)
	l.commit("t", create(3, nil), insert(0, 100), change(all, func(_ *lake, plan *scan.Plan) table.Change {
		deleted := scan.Positions{plan.Files[0].Name: roaring64.BitmapOf(1), plan.Files[1].Name: roaring64.BitmapOf(2)}
		return table.Change{Verb: "delete", Thinned: plan.Files, Deleted: deleted}
	}))
	loaded := l.load("t")
	if files := l.plan(loaded, loaded.Current(), all).Files; files[0].Deletes[0].Path == files[1].Deletes[0].Path {
		t.Errorf("both are in %s", files[0].Deletes[0].Path)
	}
	l.wantFiles("t", "0-1 100-1")
}

func TestAFileThatLosesItsVectorIsFound(t *testing.T) {
	l := newLake(t)
	for _, s := range []step{create(3, nil), insert(0, 100), thin(0, 1), thin(100, 1), thin(100, 1, 2), dropFile(0)} {
		l.commit("t", s)
	}
	loaded := l.load("t")
	snapshots := loaded.Metadata.Snapshots
	for i := 1; i < len(snapshots); i++ {
		if file, err := loaded.Revived(t.Context(), snapshots[i-1], snapshots[i]); file != "" || err != nil {
			t.Errorf("snapshot %d: got %q and the error %v", i, file, err)
		}
	}
	if file, err := loaded.Revived(t.Context(), snapshots[3], snapshots[1]); !strings.HasPrefix(filepath.Base(file), "100_") || err != nil {
		t.Errorf("going back gave %q and the error %v", file, err)
	}
}
