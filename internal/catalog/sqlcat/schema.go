package sqlcat

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/google/uuid"
)

// layout says how much of the schema a database has. The first write adds what it lacks, and alters no table.
type layout int32

const (
	jdbcTables layout = iota + 1
	ownTables
	serverTables
	ownerTables
	sessionTables
	peopleTables
	pipelineTables
	liveTables
)

// schema is the same in both databases, but for {serial}, the type of a key that counts up.
const schema = `
CREATE TABLE IF NOT EXISTS iceberg_tables (
	catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
	metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000), iceberg_type VARCHAR(5),
	PRIMARY KEY (catalog_name, table_namespace, table_name));
CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
	catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL, property_key VARCHAR(255) NOT NULL,
	property_value VARCHAR(1000) NOT NULL,
	PRIMARY KEY (catalog_name, namespace, property_key));

CREATE TABLE IF NOT EXISTS eider_views (
	catalog_name VARCHAR(255) NOT NULL, view_namespace VARCHAR(255) NOT NULL, view_name VARCHAR(255) NOT NULL,
	metadata_location VARCHAR(1000) NOT NULL,
	PRIMARY KEY (catalog_name, view_namespace, view_name));
CREATE TABLE IF NOT EXISTS eider_volumes (
	catalog_name VARCHAR(255) NOT NULL, volume_name VARCHAR(255) NOT NULL, location VARCHAR(1000) NOT NULL, read_only INTEGER NOT NULL,
	PRIMARY KEY (catalog_name, volume_name));
CREATE TABLE IF NOT EXISTS eider_places (
	catalog_name VARCHAR(255) NOT NULL, folder VARCHAR(1000) NOT NULL,
	PRIMARY KEY (catalog_name, folder));

CREATE TABLE IF NOT EXISTS eider_principals ( -- a role has no client_id
	catalog_name VARCHAR(255) NOT NULL, name VARCHAR(255) NOT NULL, client_id VARCHAR(255), secret_hash VARCHAR(255),
	PRIMARY KEY (catalog_name, name), UNIQUE (catalog_name, client_id));
CREATE TABLE IF NOT EXISTS eider_members (
	catalog_name VARCHAR(255) NOT NULL, member VARCHAR(255) NOT NULL, role VARCHAR(255) NOT NULL,
	PRIMARY KEY (catalog_name, member, role));
CREATE TABLE IF NOT EXISTS eider_grants ( -- on a schema the table_name is empty, and on the catalog the namespace too
	catalog_name VARCHAR(255) NOT NULL, grantee VARCHAR(255) NOT NULL, privilege VARCHAR(255) NOT NULL,
	namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
	PRIMARY KEY (catalog_name, grantee, namespace, table_name, privilege));
CREATE TABLE IF NOT EXISTS eider_tokens (
	catalog_name VARCHAR(255) NOT NULL, token_hash VARCHAR(255) NOT NULL, principal VARCHAR(255) NOT NULL,
	expires_ms BIGINT NOT NULL, signed_in_ms BIGINT NOT NULL,
	PRIMARY KEY (catalog_name, token_hash));
CREATE TABLE IF NOT EXISTS eider_requests ( -- those with an idempotency key
	catalog_name VARCHAR(255) NOT NULL, principal VARCHAR(255) NOT NULL, request_key VARCHAR(255) NOT NULL,
	fingerprint VARCHAR(255) NOT NULL, status INTEGER NOT NULL, reply TEXT NOT NULL, expires_ms BIGINT NOT NULL,
	PRIMARY KEY (catalog_name, principal, request_key));
CREATE TABLE IF NOT EXISTS eider_reservations ( -- the folders of staged tables, while keys to them are out
	catalog_name VARCHAR(255) NOT NULL, folder VARCHAR(1000) NOT NULL, principal VARCHAR(255) NOT NULL,
	namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL, expires_ms BIGINT NOT NULL,
	PRIMARY KEY (catalog_name, folder));
CREATE TABLE IF NOT EXISTS eider_leases (
	catalog_name VARCHAR(255) NOT NULL, job VARCHAR(255) NOT NULL, holder VARCHAR(255) NOT NULL, expires_ms BIGINT NOT NULL,
	PRIMARY KEY (catalog_name, job));
CREATE TABLE IF NOT EXISTS eider_identity ( -- one row; the instance is that of the database in which it was written
	id VARCHAR(255) NOT NULL, instance VARCHAR(255) NOT NULL);
CREATE TABLE IF NOT EXISTS eider_origins ( -- of the tables that eider made or registered
	catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL, registered INTEGER NOT NULL,
	PRIMARY KEY (catalog_name, namespace, table_name));
CREATE TABLE IF NOT EXISTS eider_targets ( -- the table for which the grants on a name were made
	catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
	metadata_location VARCHAR(1000) NOT NULL, table_uuid TEXT NOT NULL,
	PRIMARY KEY (catalog_name, namespace, table_name));
CREATE TABLE IF NOT EXISTS eider_leftovers ( -- dropped tables; the folders are a JSON list
	catalog_name VARCHAR(255) NOT NULL, metadata_location VARCHAR(1000) NOT NULL, table_uuid TEXT NOT NULL,
	namespace VARCHAR(255) NOT NULL, folders TEXT NOT NULL,
	PRIMARY KEY (catalog_name, metadata_location));
CREATE TABLE IF NOT EXISTS eider_leftover_readers (
	catalog_name VARCHAR(255) NOT NULL, metadata_location VARCHAR(1000) NOT NULL, grantee VARCHAR(255) NOT NULL,
	PRIMARY KEY (catalog_name, metadata_location, grantee));
CREATE TABLE IF NOT EXISTS eider_verifiers ( -- SCRAM's keys for the secret or token that has the hash
	catalog_name VARCHAR(255) NOT NULL, hash VARCHAR(255) NOT NULL, stored_key VARCHAR(255) NOT NULL, server_key VARCHAR(255) NOT NULL,
	PRIMARY KEY (catalog_name, hash));
CREATE TABLE IF NOT EXISTS eider_people ( -- the users who sign in at a provider; the identity is its issuer and their subject
	catalog_name VARCHAR(255) NOT NULL, identity_hash VARCHAR(255) NOT NULL, name VARCHAR(255) NOT NULL, latest_token_hash VARCHAR(255) NOT NULL,
	PRIMARY KEY (catalog_name, identity_hash), UNIQUE (catalog_name, name));
CREATE TABLE IF NOT EXISTS eider_groups ( -- those that the provider named for a token
	catalog_name VARCHAR(255) NOT NULL, token_hash VARCHAR(255) NOT NULL, name VARCHAR(255) NOT NULL,
	PRIMARY KEY (catalog_name, token_hash, name));
CREATE TABLE IF NOT EXISTS eider_policies (
	catalog_name VARCHAR(255) NOT NULL, name VARCHAR(255) NOT NULL, masks INTEGER NOT NULL, parameters TEXT NOT NULL, body TEXT NOT NULL, namespace VARCHAR(255) NOT NULL,
	PRIMARY KEY (catalog_name, name));
CREATE TABLE IF NOT EXISTS eider_rules ( -- a policy on a table; the fields are a JSON list of ids, and the label names them as they were then
	catalog_name VARCHAR(255) NOT NULL, table_uuid VARCHAR(255) NOT NULL, policy VARCHAR(255) NOT NULL, fields VARCHAR(255) NOT NULL, label TEXT NOT NULL,
	PRIMARY KEY (catalog_name, table_uuid, policy, fields));
CREATE TABLE IF NOT EXISTS eider_secure_views ( -- and tasks and materialized views; one that was made on the lake itself has no maker
	catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL, maker VARCHAR(255) NOT NULL, fingerprint VARCHAR(255) NOT NULL,
	PRIMARY KEY (catalog_name, namespace, table_name));
CREATE TABLE IF NOT EXISTS eider_pins ( -- the snapshots that the cursors of a table or a stream are at
	catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL, source_uuid TEXT NOT NULL, snapshot_id BIGINT NOT NULL,
	PRIMARY KEY (catalog_name, namespace, table_name, source_uuid, snapshot_id));
CREATE TABLE IF NOT EXISTS eider_loads (
	catalog_name VARCHAR(255) NOT NULL, table_uuid VARCHAR(255) NOT NULL, ledger VARCHAR(255) NOT NULL, file TEXT NOT NULL, batch VARCHAR(255) NOT NULL,
	version TEXT NOT NULL, size BIGINT NOT NULL, snapshot_id BIGINT NOT NULL, time_us BIGINT NOT NULL,
	status VARCHAR(255) NOT NULL, row_count BIGINT NOT NULL, error_count BIGINT NOT NULL, first_error TEXT NOT NULL,
	PRIMARY KEY (catalog_name, table_uuid, ledger, file, batch));
CREATE TABLE IF NOT EXISTS eider_rejections (
	catalog_name VARCHAR(255) NOT NULL, table_uuid VARCHAR(255) NOT NULL, ledger VARCHAR(255) NOT NULL, file TEXT NOT NULL, batch VARCHAR(255) NOT NULL,
	number INTEGER NOT NULL, line BIGINT NOT NULL, cause TEXT NOT NULL, content TEXT NOT NULL,
	PRIMARY KEY (catalog_name, table_uuid, ledger, file, batch, number));
CREATE TABLE IF NOT EXISTS eider_dropped ( -- the content is a metadata file, or a schema's properties; the root is where the lake lay
	catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL, commit_id VARCHAR(255) NOT NULL,
	is_view INTEGER NOT NULL, table_uuid TEXT NOT NULL, dropped_us BIGINT NOT NULL, ends_us BIGINT NOT NULL,
	content TEXT NOT NULL, root TEXT NOT NULL, leftover TEXT NOT NULL, registered INTEGER,
	PRIMARY KEY (catalog_name, namespace, table_name, commit_id));
CREATE TABLE IF NOT EXISTS eider_dropped_grants ( -- a row with a fingerprint holds the maker
	catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL, commit_id VARCHAR(255) NOT NULL,
	grantee VARCHAR(255) NOT NULL, privilege VARCHAR(255) NOT NULL, fingerprint VARCHAR(255) NOT NULL,
	PRIMARY KEY (catalog_name, namespace, table_name, commit_id, grantee, privilege));
CREATE TABLE IF NOT EXISTS eider_runs ( -- of tasks, and of the refreshes that a server makes; the job is the object's UUID
	catalog_name VARCHAR(255) NOT NULL, job VARCHAR(255) NOT NULL, due_us BIGINT NOT NULL, namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
	is_view INTEGER NOT NULL, state VARCHAR(255) NOT NULL, started_us BIGINT NOT NULL, ended_us BIGINT NOT NULL, outcome TEXT NOT NULL,
	holder VARCHAR(255) NOT NULL, claimed_us BIGINT NOT NULL,
	PRIMARY KEY (catalog_name, job, due_us));
CREATE INDEX IF NOT EXISTS eider_runs_by_state ON eider_runs (catalog_name, state, job);
CREATE TABLE IF NOT EXISTS eider_lineage ( -- the columns that a materialized view has ever read; the field 0 stands for all
	catalog_name VARCHAR(255) NOT NULL, view_uuid VARCHAR(255) NOT NULL, source_uuid TEXT NOT NULL, field INTEGER NOT NULL,
	PRIMARY KEY (catalog_name, view_uuid, source_uuid, field));
CREATE TABLE IF NOT EXISTS eider_feeds ( -- what was last heard of each pipe and mirror; the job is its UUID
	catalog_name VARCHAR(255) NOT NULL, job VARCHAR(255) NOT NULL, current_us BIGINT NOT NULL, behind BIGINT NOT NULL, error TEXT NOT NULL,
	PRIMARY KEY (catalog_name, job));
CREATE TABLE IF NOT EXISTS eider_queries (
	id {serial} PRIMARY KEY, catalog_name VARCHAR(255) NOT NULL, start_us BIGINT NOT NULL, principal TEXT NOT NULL, client TEXT NOT NULL,
	statement TEXT NOT NULL, time_us BIGINT NOT NULL, row_count BIGINT NOT NULL, byte_count BIGINT NOT NULL, outcome TEXT NOT NULL, error TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS eider_audit (
	id {serial} PRIMARY KEY, catalog_name VARCHAR(255) NOT NULL, time_us BIGINT NOT NULL,
	principal TEXT NOT NULL, client TEXT NOT NULL, action TEXT NOT NULL, object TEXT NOT NULL, allowed INTEGER NOT NULL, snapshot_id BIGINT);`

// migrate adds the tables that the database lacks, and fills them from what it has, in one transaction.
func (c *Catalog) migrate(ctx context.Context) error {
	tx, err := c.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // It fails once committed.
	if _, err := tx.ExecContext(ctx, c.db.lockStatement()+";"+c.db.spell(schema)); err != nil {
		return fmt.Errorf("cannot add its tables: %w", err)
	}
	var done int
	if err := tx.QueryRowContext(ctx, `SELECT count(*) FROM eider_identity`).Scan(&done); err != nil {
		return err
	}
	if done == 0 { // Otherwise another process came first.
		if err := c.identify(ctx, tx); err != nil {
			return err
		}
		if err := c.recallOrigins(ctx, tx); err != nil {
			return err
		}
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	return c.db.inspect(ctx)
}

// identify gives the database an id. A lake that was written elsewhere may be a copy, so it gets no instance.
func (c *Catalog) identify(ctx context.Context, tx *sql.Tx) error {
	var elsewhere int
	instance, err := c.db.instance(ctx, tx)
	if err == nil {
		err = tx.QueryRowContext(ctx, c.db.spell(`SELECT count(*) FROM eider_places WHERE folder <> ?1`), c.config.Root).Scan(&elsewhere)
	}
	if err != nil {
		return err
	}
	if elsewhere > 0 {
		instance = ""
	}
	_, err = tx.ExecContext(ctx, c.db.spell(`INSERT INTO eider_identity VALUES (?1, ?2)`), uuid.NewString(), instance)
	return err
}

// recallOrigins finds in the audit log which tables were made here, and which registered. Its names have no quotes yet.
func (c *Catalog) recallOrigins(ctx context.Context, tx *sql.Tx) error {
	history, err := readText(tx.QueryContext(ctx, `SELECT catalog_name, action, object FROM eider_audit
		WHERE allowed = 1 AND action IN ('create_table', 'register_table', 'rename_table', 'drop_table') ORDER BY id`))
	if err != nil {
		return err
	}
	type name struct{ catalog, table string }
	registered := map[name]int{}
	for _, row := range history {
		switch table := (name{row[0], row[2]}); row[1] {
		case "create_table":
			registered[table] = 0
		case "register_table":
			registered[table] = 1
		case "drop_table":
			delete(registered, table)
		default:
			from, to, _ := strings.Cut(row[2], " to ")
			if origin, known := registered[name{row[0], from}]; known {
				delete(registered, name{row[0], from})
				registered[name{row[0], to}] = origin
			}
		}
	}
	tables, err := readText(tx.QueryContext(ctx, `SELECT catalog_name, table_namespace, table_name FROM iceberg_tables`))
	for i := 0; i < len(tables) && err == nil; i++ {
		row := tables[i]
		if origin, known := registered[name{row[0], row[1] + "." + row[2]}]; known {
			_, err = tx.ExecContext(ctx, c.db.spell(`INSERT INTO eider_origins VALUES (?1, ?2, ?3, ?4)`), row[0], row[1], row[2], origin)
		}
	}
	return err
}
