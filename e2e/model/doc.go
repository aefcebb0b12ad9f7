// Package model tests skipping and commits, in process, against oracles: a
// plain DuckDB table for the rows, and the state before and after for a commit.
//
// The random tests are seeded. Each seed is a subtest, and -seeds runs more:
//
//	go test ./e2e/model -run 'TestHistories/seed=7$'
//	go test ./e2e/model -run TestHistories -seeds 500
package model
