package sqlcat

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/mattn/go-sqlite3"

	"github.com/eider-lake/eider/internal/failure"
)

// sqlite is the dialect of the database in a file.
type sqlite struct{ path string }

func (s sqlite) String() string { return s.path }

func (s sqlite) open(create bool) (*sql.DB, error) {
	if create {
		if err := os.MkdirAll(filepath.Dir(s.path), 0o777); err != nil {
			return nil, err
		}
	} else if _, err := os.Stat(s.path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// EXTRA makes a commit durable with a rollback journal, which keeps the catalog in one file that is safe to copy.
	// A rejected row that is erased must not linger in a free page.
	name := url.URL{Scheme: "file", Path: s.path, RawQuery: "_busy_timeout=60000&_sync=EXTRA&_txlock=immediate&_secure_delete=true"}
	return sql.Open("sqlite3", name.String())
}

func (sqlite) spell(text string) string { return strings.ReplaceAll(text, "{serial}", "INTEGER") }

func (sqlite) layoutQuery() string {
	return `SELECT
		(SELECT count(*) FROM sqlite_master WHERE name IN ('iceberg_tables', 'iceberg_namespace_properties')),
		(SELECT count(*) FROM sqlite_master WHERE name IN ('eider_places', 'eider_audit', 'eider_identity', 'eider_queries', 'eider_people', 'eider_runs', 'eider_feeds')),
		(SELECT count(*) FROM pragma_table_info('iceberg_tables') WHERE name = 'iceberg_type')`
}

func (sqlite) lockStatement() string { return "" }

func (sqlite) kindOf(err error, committing bool) failure.Kind {
	cause, _ := errors.AsType[sqlite3.Error](err)
	switch {
	case cause.Code == sqlite3.ErrIoErr && committing:
		return failure.OutcomeUnknown
	case cause.Code == sqlite3.ErrNotADB, cause.Code == sqlite3.ErrCorrupt:
		return failure.Corrupt
	case cause.Code == sqlite3.ErrReadonly, cause.Code == sqlite3.ErrPerm, errors.Is(err, fs.ErrPermission):
		return failure.Denied
	}
	return failure.IO
}

// instance goes by the file's inode, which a move within a disk keeps, and a copy does not.
func (s sqlite) instance(context.Context, rowReader) (string, error) {
	info, err := os.Stat(s.path)
	if err != nil {
		return "", err
	}
	return strconv.FormatUint(info.Sys().(*syscall.Stat_t).Ino, 10), nil
}
