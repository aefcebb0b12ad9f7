// This program uses eider through database/sql: it makes an Iceberg table,
// changes it in a transaction, and reads it as it is and as it was.
//
//	go run ./examples/go
package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"

	_ "github.com/eider-lake/eider"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	lake, err := os.MkdirTemp("", "eider-example-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(lake) }()

	db, err := sql.Open("eider", lake)
	if err != nil {
		return err
	}
	defer db.Close()

	_, err = db.ExecContext(ctx, `
		CREATE TABLE accounts (owner VARCHAR NOT NULL, balance DECIMAL(12, 2));
		INSERT INTO accounts VALUES ('ana', 100), ('ben', 20)`)
	if err != nil {
		return err
	}
	var before int64
	if err := db.QueryRowContext(ctx, "SELECT snapshot_id FROM iceberg_snapshots('accounts')").Scan(&before); err != nil {
		return err
	}
	if err := transfer(ctx, db, "ana", "ben", 30); err != nil {
		return err
	}
	if err := printBalances(ctx, db, "now", "FROM accounts ORDER BY owner"); err != nil {
		return err
	}
	return printBalances(ctx, db, "before", "FROM accounts AT (VERSION => ?) ORDER BY owner", before)
}

// transfer makes both updates in one commit, or neither.
func transfer(ctx context.Context, db *sql.DB, from, to string, amount int) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // After a commit there is nothing to roll back.

	const add = "UPDATE accounts SET balance = balance + ? WHERE owner = ?"
	if _, err := tx.ExecContext(ctx, add, -amount, from); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, add, amount, to); err != nil {
		return err
	}
	return tx.Commit()
}

func printBalances(ctx context.Context, db *sql.DB, when, query string, args ...any) error {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var owner, balance string
		if err := rows.Scan(&owner, &balance); err != nil {
			return err
		}
		fmt.Printf("%s: %s has %s\n", when, owner, balance)
	}
	return rows.Err()
}
