package lake

import (
	"fmt"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/delta"
	"github.com/eider-lake/eider/internal/format/foreign"
	"github.com/eider-lake/eider/internal/format/hive"
	"github.com/eider-lake/eider/internal/format/hudi"
	"github.com/eider-lake/eider/internal/storage"
)

// The formats that are only read, and only by a table's folder.
var (
	Delta = delta.Format
	Hudi  = hudi.Format
	Hive  = hive.Format
)

// HudiInstant reads a time as Hudi's timeline spells it.
func HudiInstant(text string) (time.Time, error) { return hudi.ParseInstant(text) }

// OpenForeign lists a table of such a format. The transaction sees one state, however often it names the folder.
func (r *Resolver) OpenForeign(f foreign.Format, source foreign.Source) (*foreign.Opened, error) {
	switch {
	case r.Lakes.Host != nil:
		return nil, ErrNoFiles
	case source.Folder == "":
		return nil, failure.Invalid.Errorf("the folder of a %s table cannot be empty or NULL", f.Name)
	case storage.IsWeb(source.Folder):
		return nil, failure.Unsupported.Errorf("a %s table cannot be read from %s, since a web server lists no files", f.Name, storage.Redact(source.Folder))
	}
	source.Folder, source.Store, source.Cache, source.Memory = Absolute(source.Folder), r.Lakes.Store, r.Lakes.Cache, &r.Lakes.memory
	key := fmt.Sprint(f.Word, source.BaseFilesOnly, source.Folder)
	if r.Tx.listed[key] == nil {
		opened, err := foreign.Open(r.Ctx, f, source)
		if err != nil {
			return nil, err
		}
		r.Tx.listed[key] = opened
	}
	return r.Tx.listed[key], nil
}
