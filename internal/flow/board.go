package flow

import (
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

// Board is the tasks, the feeds and the materialized views of a catalog whose makers are known.
type Board struct {
	Tasks []*Task
	Feeds []*Feed
	Views map[catalog.Ident]*iceberg.Metadata
	// Makers has each one's by its UUID; "" for the lake's own user.
	Makers map[string]string
}

// Task finds one by its UUID, or returns nil.
func (b Board) Task(uuid string) *Task {
	if i := slices.IndexFunc(b.Tasks, func(t *Task) bool { return t.UUID == uuid }); i >= 0 {
		return b.Tasks[i]
	}
	return nil
}

// View finds one by its UUID.
func (b Board) View(uuid string) (id catalog.Ident, found bool) {
	for id, m := range b.Views {
		if m.UUID == uuid {
			return id, true
		}
	}
	return id, false
}

// Turn returns when a server last had to look at a materialized view: twice in its target lag, at times on which all servers agree.
func Turn(m *iceberg.Metadata, now time.Time) (turn time.Time, has bool) {
	lag, err := ParseInterval(MaterializedOf(m).TargetLag)
	return now.Truncate(lag / 2), err == nil && !m.Properties.Bool(SuspendedProperty, false)
}

// Trails reports whether a refresh would change a view, or let go of snapshots that its cursor keeps.
func Trails(m *iceberg.Metadata, now Present) bool {
	for source, position := range RefreshedOf(m).Snapshots {
		if t := now.ByUUID(source); t != nil && IDOf(t.Head(iceberg.MainBranch)) != position {
			return true
		}
	}
	_, behind := Behind(m, now)
	return behind
}

// Touches lists the names that a task's statements seem to read and to write. It is for a picture, and may miss some.
func (t *Task) Touches() (reads, writes []syntax.Name) {
	for _, statement := range t.Statements() {
		tokens, _ := syntax.Tokenize(statement)
		switch parsed, _ := syntax.Parse(tokens); s := parsed.(type) {
		case interface{ TargetTable() syntax.Name }:
			writes = append(writes, s.TargetTable())
		case *syntax.Refresh:
			writes = append(writes, s.Name)
		}
		for i, token := range tokens {
			if name, _ := tokens.NameAt(i + 1); token.Is("FROM", "JOIN", "USING") && !tokens.At(i-1).Is("DELETE") {
				reads = append(reads, name)
			}
		}
	}
	return reads, writes
}
