package sqlcat

import (
	"context"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Actor is who does something, and with which program.
type Actor struct {
	Principal string `json:"principal"`
	Client    string `json:"client"`
}

// direct is the client of what eider does on the database itself, and not through a server.
const direct = "eider (direct)"

// LocalActor is the operating system's user, at work on the database itself.
var LocalActor = sync.OnceValue(func() Actor {
	if u, err := user.Current(); err == nil {
		return Actor{u.Username, direct}
	}
	return Actor{"unknown", direct}
})

// AuditEntry is one row of the audit log. The log gives it its ID and Time.
type AuditEntry struct {
	ID   int64     `json:"id"`
	Time time.Time `json:"time"`
	Actor
	Action     string `json:"action"`
	Object     string `json:"object"`
	Allowed    bool   `json:"allowed"`
	SnapshotID *int64 `json:"snapshot_id"`
}

// Did is the entry for something that the actor was allowed to do.
func (a Actor) Did(action, object string) AuditEntry {
	return AuditEntry{Actor: a, Action: action, Object: object, Allowed: true}
}

// Audit adds to the audit log, as part of the transaction.
func (w *Writer) Audit(e AuditEntry) {
	w.Exec(`INSERT INTO eider_audit (catalog_name, time_us, principal, client, action, object, allowed, snapshot_id) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)`,
		time.Now().UnixMicro(), storable(e.Principal), storable(e.Client), e.Action, storable(e.Object), e.Allowed, e.SnapshotID)
}

// storable makes any text fit the log, so that no odd name can keep a denial out of it.
func storable(text string) string { return storableUpTo(text, 1000) }

func storableUpTo(text string, maxBytes int) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), maxBytes)], "\x00", "\ufffd"), "\ufffd")
}

// Audit adds to the audit log.
func (c *Catalog) Audit(ctx context.Context, e AuditEntry) error {
	return c.Write(ctx, func(w *Writer) { w.Audit(e) })
}

// DeletionsBy returns a way to log that an actor deletes files of a table, which no commit shows.
func (c *Catalog) DeletionsBy(by Actor) func(ctx context.Context, table string) error {
	return func(ctx context.Context, table string) error { return c.Audit(ctx, by.Did("delete_files", table)) }
}

// AuditFilter picks entries of the audit log. Its zero value picks all.
type AuditFilter struct {
	// Each of these is part of its column, in any case.
	Principal, Action, Object string
	DeniedOnly                bool
}

var likeLiteral = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

// AuditLog returns up to limit entries with ids below before, newest first.
func (c *Catalog) AuditLog(ctx context.Context, before int64, limit int) ([]AuditEntry, error) {
	return c.SearchAuditLog(ctx, AuditFilter{}, before, limit)
}

// SearchAuditLog is AuditLog, for the entries that pass a filter.
func (c *Catalog) SearchAuditLog(ctx context.Context, f AuditFilter, before int64, limit int) ([]AuditEntry, error) {
	having := func(part string) string { return "%" + likeLiteral.Replace(storable(part)) + "%" }
	rows, err := c.Query(ctx, `SELECT id, time_us, principal, client, action, object, allowed, snapshot_id FROM eider_audit
		WHERE catalog_name = ?1 AND id < ?2 AND lower(principal) LIKE lower(?4) ESCAPE '!' AND lower(action) LIKE lower(?5) ESCAPE '!'
		AND lower(object) LIKE lower(?6) ESCAPE '!' AND allowed <= ?7 ORDER BY id DESC LIMIT ?3`,
		before, limit, having(f.Principal), having(f.Action), having(f.Object), !f.DeniedOnly)
	entries := make([]AuditEntry, len(rows))
	for i, row := range rows {
		entries[i] = AuditEntry{
			ID: Number(row[0]), Time: time.UnixMicro(Number(row[1])).UTC(), Actor: Actor{row[2], row[3]}, Action: row[4], Object: row[5], Allowed: row[6] == "1",
		}
		if row[7] != "" {
			entries[i].SnapshotID = new(Number(row[7]))
		}
	}
	return entries, err
}

// Number reads an integer column of a query's result.
func Number(cell string) int64 {
	n, _ := strconv.ParseInt(cell, 10, 64)
	return n
}

func (w *Writer) auditNamespace(by Actor, change catalog.NamespaceChange) {
	action := "alter_schema"
	if change.Drop {
		action = "drop_schema"
	} else if change.Create {
		action = "create_schema"
	}
	w.Audit(by.Did(action, catalog.Ident{Namespace: change.Name}.String()))
}

func (w *Writer) auditView(by Actor, s *viewSwap) {
	action := "replace_view"
	if s.After == nil {
		action = "drop_view"
	} else if s.Before == nil {
		action = "create_view"
	} else if s.movesCursor() {
		action = "advance_stream"
	}
	w.Audit(by.Did(action, s.View.String()))
}

// auditTable writes a row for what became of the table's name, and one for each new snapshot or else for the other updates.
func (w *Writer) auditTable(by Actor, s *swap) {
	if s.RenameTo != nil {
		w.Audit(by.Did("rename_table", s.Table.String()+" to "+s.RenameTo.String()))
	}
	entry := by.Did("alter_table", s.finalName().String())
	var snapshots []int64
	expires := false
	for _, u := range s.Updates {
		switch u := u.(type) {
		case iceberg.AddSnapshot:
			snapshots = append(snapshots, u.Snapshot.ID)
		case iceberg.RemoveSnapshots:
			expires = true
		}
	}
	switch {
	case s.Drop:
		entry.Action, snapshots = "drop_table", nil
	case s.Register != "":
		entry.Action = "register_table"
	case s.oldFile == "":
		entry.Action = "create_table"
	case s.after == nil:
		return
	case s.Rewrite != nil && len(s.Updates) == 0 && s.loaded.Moved == nil:
		entry.Action = "trim_metadata_log"
	case s.Rewrite != nil && len(s.Updates) == 0:
		entry.Action = "relocate_table"
	case snapshots != nil:
		entry.Action = "commit"
	case expires:
		entry.Action = "expire_snapshots"
	case s.before != nil && s.after.Refs[iceberg.MainBranch].SnapshotID != s.before.Refs[iceberg.MainBranch].SnapshotID:
		entry.Action = "set_current_snapshot"
		if head := s.after.Head(iceberg.MainBranch); head != nil {
			snapshots = []int64{head.ID}
		}
	}
	if snapshots == nil {
		w.Audit(entry)
	}
	for _, id := range snapshots {
		entry.SnapshotID = &id
		w.Audit(entry)
		entry.Action = "commit"
	}
}
