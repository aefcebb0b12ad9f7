package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

// Position is a place in the log. All transactions whose commits begin before it have been dealt with.
type Position = pglogrepl.LSN

// Slot is a replication slot, and the publication of the same name.
type Slot struct {
	*Conn
	Name string
}

// ErrBroken is in the chain of the error for a slot from which changes are missing.
var ErrBroken = errors.New("changes may be missing")

// CheckServer refuses a server or a user with which a slot cannot be had.
func (c *Conn) CheckServer(ctx context.Context) error {
	rows, err := c.query(ctx, "SELECT current_setting('server_version_num')::int >= 140000, current_setting('wal_level'), pg_is_in_recovery()")
	switch {
	case err != nil:
		return err
	case rows[0][0] != "t" || rows[0][2] == "t":
		return failure.Unsupported.Errorf("a mirror needs a primary server of PostgreSQL 14 or later, which %s is not", c.db)
	case rows[0][1] != "logical":
		return failure.Invalid.Errorf("%s has wal_level = %s; run ALTER SYSTEM SET wal_level = logical there, and restart it", c.db, rows[0][1])
	}
	replication, err := c.db.replicate(ctx)
	if failure.Is(err, failure.Denied) {
		return fmt.Errorf("%w; run ALTER ROLE %s REPLICATION there", err, syntax.QuoteName(c.db.config.User))
	} else if err == nil {
		replication.Close()
	}
	return err
}

// CheckPublisher refuses a user who may not make a publication of the tables.
func (c *Conn) CheckPublisher(ctx context.Context, tables []*Table) error {
	user := syntax.QuoteName(c.db.config.User)
	rows, err := c.query(ctx, "SELECT has_database_privilege(current_database(), 'CREATE'), quote_ident(current_database())")
	if err != nil {
		return err
	} else if rows[0][0] != "t" {
		return failure.Denied.Errorf("%s: a mirror makes a publication there; run GRANT CREATE ON DATABASE %s TO %s", c.db, rows[0][1], user)
	}
	oids := make([]string, len(tables))
	for i, t := range tables {
		oids[i] = fmt.Sprint(t.OID)
	}
	foreign, err := c.names(ctx, "c.oid IN ("+strings.Join(oids, ", ")+") AND NOT pg_has_role(c.relowner, 'USAGE')")
	if foreign != nil {
		return failure.Denied.Errorf("%s: only the owner of table %s can publish its changes; make %s the owner, or a member of the owner's role", c.db, foreign[0], user)
	}
	return err
}

func (d *Database) replicate(ctx context.Context) (*Conn, error) {
	config := d.config.Copy()
	config.RuntimeParams["replication"] = "database"
	// With row_security off, a policy that would hide rows from the copy is an error.
	return d.connect(ctx, config, settings+"; SET row_security = off; SET statement_timeout = 0; SET wal_sender_timeout = '1min'")
}

// Prepare has the publication hold the tables, which must have keys: PostgreSQL would refuse their updates otherwise.
// If nothing has been read yet, it makes the slot. Otherwise that must still have every change from the position on.
func (s Slot) Prepare(ctx context.Context, tables []*Table, from Position) error {
	rows, err := s.query(ctx, fmt.Sprintf(`SELECT EXISTS (SELECT FROM pg_publication WHERE pubname = %s), wal_status, confirmed_flush_lsn > %s, active
		FROM (SELECT) AS one LEFT JOIN pg_replication_slots ON slot_name = %[1]s`, syntax.Quote(s.Name), syntax.Quote(from.String())))
	if err != nil {
		return err
	}
	published, status, overtaken, active := rows[0][0] == "t", rows[0][1], rows[0][2] == "t", rows[0][3] == "t"
	switch {
	case active:
		return ErrBusy
	case status == "lost", from != 0 && (status == "" || !published):
		return failure.NotFound.Errorf("%s has lost the replication slot or the publication %s, so %w", s.db, s.Name, ErrBroken)
	case from != 0 && overtaken:
		return failure.Invalid.Errorf("the replication slot %s has gone past what the mirror's tables have, so %w", s.Name, ErrBroken)
	}
	list := make([]string, len(tables))
	for i, t := range tables {
		list[i] = "ONLY " + t.sql()
	}
	if !published {
		err = s.Exec(ctx, "CREATE PUBLICATION "+s.Name+" FOR TABLE "+strings.Join(list, ", ")+" WITH (publish_via_partition_root = true)")
	} else if slices.ContainsFunc(tables, func(t *Table) bool { return !t.published }) {
		err = s.Exec(ctx, "ALTER PUBLICATION "+s.Name+" SET TABLE "+strings.Join(list, ", "))
	}
	if status == "" && err == nil {
		err = s.Exec(ctx, "SELECT pg_create_logical_replication_slot("+syntax.Quote(s.Name)+", 'pgoutput')")
	}
	return busy(err)
}

// ErrBusy says that another process is reading or making the slot.
var ErrBusy = errors.New("the replication slot is in use")

func busy(err error) error {
	const inUse, exists, takenKey = "55006", "42710", "23505"
	if slices.Contains([]string{inUse, exists, takenKey}, codeOf(err)) {
		return ErrBusy
	}
	return err
}

// Drop removes both, and ends whoever is reading.
func (s Slot) Drop(ctx context.Context) error {
	const tries = 100
	named := " FROM pg_replication_slots WHERE slot_name = " + syntax.Quote(s.Name)
	for try := 1; ; try++ {
		err := s.Exec(ctx, "SELECT pg_terminate_backend(active_pid, 1000)"+named+"; SELECT pg_drop_replication_slot(slot_name)"+named)
		if err == nil {
			return s.Exec(ctx, "DROP PUBLICATION IF EXISTS "+s.Name)
		} else if !errors.Is(busy(err), ErrBusy) || try == tries {
			return err
		}
	}
}

// Mark writes a message to the log, on which the slot's reader stores its position at once. It returns a position after all that has been committed.
func (s Slot) Mark(ctx context.Context) (Position, error) {
	return s.position(ctx, "SET LOCAL synchronous_commit = local; SELECT pg_logical_emit_message(true, "+syntax.Quote(s.Name)+", '')")
}

// End is where the log ends now.
func (c *Conn) End(ctx context.Context) (Position, error) {
	return c.position(ctx, "SELECT pg_current_wal_flush_lsn()")
}

func (c *Conn) position(ctx context.Context, sql string) (Position, error) {
	rows, err := c.query(ctx, sql)
	if err != nil {
		return 0, err
	}
	return pglogrepl.ParseLSN(rows[0][0])
}

// Snapshot is a connection that sees the database as it was at one position.
type Snapshot struct {
	*Conn
	At     Position
	Tables []*Table
}

// Snapshot waits for the transactions that are under way, and describes some tables as they are then.
func (s Slot) Snapshot(ctx context.Context, names []Name) (_ *Snapshot, err error) {
	c, err := s.db.replicate(ctx)
	if err != nil {
		return nil, err
	}
	snapshot := &Snapshot{Conn: c}
	if err := snapshot.take(ctx, names, s.Name); err != nil {
		c.Close()
		return nil, err
	}
	return snapshot, nil
}

// ErrReshaped says that a table was redefined while it was being read.
var ErrReshaped = errors.New("a table was redefined meanwhile")

func (s *Snapshot) take(ctx context.Context, names []Name, publication string) error {
	if err := s.Exec(ctx, readOnly); err != nil {
		return err
	}
	rows, err := s.query(ctx, "CREATE_REPLICATION_SLOT eider_copy_"+strings.ToLower(rand.Text())+" TEMPORARY LOGICAL pgoutput USE_SNAPSHOT")
	if err == nil {
		s.At, err = pglogrepl.ParseLSN(rows[0][1])
	}
	for i := 0; i < len(names) && err == nil; i++ {
		err = s.Exec(ctx, "LOCK TABLE "+names[i].sql()+" IN ACCESS SHARE MODE")
	}
	if err == nil {
		s.Tables, err = s.Describe(ctx, names, publication)
	}
	for i := 0; i < len(s.Tables) && err == nil; i++ {
		if s.Tables[i], _, err = s.Tables[i].Logged(); err == nil && s.Tables[i].rewritten {
			err = ErrReshaped
		}
	}
	return err
}

// Copy reads some columns of a table, without the rows of those that inherit from it, which the log has apart.
func (s *Snapshot) Copy(ctx context.Context, t *Table, columns []int) *Rows {
	sql := s.Select(t, columns, iceberg.Expr{})
	if t.kind == "r" {
		sql = strings.TrimSuffix(sql, t.sql()) + "ONLY " + t.sql()
	}
	return s.Scan(ctx, t, columns, sql)
}
