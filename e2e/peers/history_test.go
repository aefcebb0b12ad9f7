package peers

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// dialect has an engine's statement for each kind that it can run. What is in braces is filled in.
type dialect map[string]string

func (d dialect) and(more ...dialect) dialect {
	all := maps.Clone(d)
	for _, other := range more {
		maps.Copy(all, other)
	}
	return all
}

// plainSQL is what every engine spells alike, and what the model runs.
var plainSQL = dialect{
	"read":   "SELECT * FROM {t} WHERE {filter}",
	"count":  "SELECT count(*), min(id), max(amount), count(region) FROM {t}",
	"insert": "INSERT INTO {t} (id, n, region, amount, seen, due) VALUES {rows}",
	"update": "UPDATE {t} SET {number} = id % 5, region = {region} WHERE {filter}",
	"delete": "DELETE FROM {t} WHERE {filter}",
	"merge": `MERGE INTO {t} t USING (SELECT * FROM (VALUES {keys}) v (id, amount)) s ON t.id = s.id WHEN MATCHED AND s.amount < 0 THEN DELETE
		WHEN MATCHED THEN UPDATE SET amount = s.amount WHEN NOT MATCHED AND s.id >= {next} THEN INSERT (id, amount) VALUES (s.id, s.amount)`,
	"add column":    "ALTER TABLE {t} ADD COLUMN {new} INT",
	"rename column": "ALTER TABLE {t} RENAME COLUMN {old} TO {new}",
	"drop column":   "ALTER TABLE {t} DROP COLUMN {old}",
	"widen":         "ALTER TABLE {t} ALTER COLUMN {wider}",
}

const historyColumns = "(id BIGINT, n INT, region VARCHAR, amount DECIMAL(9, 2), seen TIMESTAMP, due DATE)"

// player is an engine that takes turns on a table.
type player struct {
	client
	name, table string
	dialect     dialect
}

// history is a seeded series of changes to one table. After each, every player must find the rows of the model.
type history struct {
	t       *testing.T
	random  *rand.Rand
	model   player
	players []player // eider is the first
	// rowIDs is set if rows have ids, which must stay with them.
	rowIDs map[string]string
	// careless names a player that does not keep them, and that misreads the snapshots from before its last flush.
	careless string
	flushed  int
	// transforms are the partition fields to choose from.
	transforms []string

	nextID, nextName       int
	numbers, fields, wider []string
	version                string
	past                   map[string][]string // the rows of each version
	log                    []string
}

func newHistory(t *testing.T, seed uint64, players ...player) *history {
	t.Helper()
	model := player{lake{t: t, host: newHost(t)}.eider(), "the model", "memory.t", plainSQL}
	model.run("CREATE TABLE memory.t " + historyColumns)
	for i := range players {
		players[i].t = t
	}
	return &history{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), model: model, players: players, past: map[string][]string{}, numbers: []string{"n"},
		wider:      []string{"n TYPE BIGINT", "amount TYPE DECIMAL(12, 2)", "amount TYPE DECIMAL(24, 2)"},
		transforms: []string{"region", "bucket(3, id)", "day(seen)", "month(due)", "truncate(2, region)", "truncate(10, n)", "bucket(2, amount)"},
	}
}

func pick[T any](h *history, choices ...T) T { return choices[h.random.IntN(len(choices))] }

// ask returns a player's answer to a kind of statement, unless it fails with one of its own faults. The arguments are names and values in turn.
func (h *history) ask(p player, kind string, arguments ...string) (lines []string, answered bool) {
	h.t.Helper()
	statement := strings.NewReplacer(append(arguments, "{t}", p.table)...).Replace(p.dialect[kind])
	rows, err := p.try(statement)
	if err != nil && !excused(err, ownFaults) {
		h.t.Fatalf("%s: %s\n%v\nafter\n%s", p.name, statement, err, strings.Join(h.log, "\n"))
	}
	return slices.Sorted(slices.Values(rows.Lines())), err == nil
}

// ownFaults are errors that an engine also meets with -alone. eider then takes its turn.
var ownFaults = []string{
	"Manifest file contains entries without partition info",  // DuckDB's iceberg, deleting from a file that is older than the partitioning
	"Attempted to add schema with id",                        // DuckDB's iceberg, once a table has gone back to an earlier schema
	"SetMin or SetMax called with Value that does not match", // DuckDB's ducklake, filtering on a widened column
}

func excused(err error, excuses []string) bool {
	return slices.ContainsFunc(excuses, func(excuse string) bool { return strings.Contains(err.Error(), excuse) })
}

// say is ask for eider or the model.
func (h *history) say(p player, kind string, arguments ...string) []string {
	h.t.Helper()
	lines, _ := h.ask(p, kind, arguments...)
	return lines
}

func (h *history) able(kind string) []player {
	return slices.DeleteFunc(slices.Clone(h.players), func(p player) bool { return p.dialect[kind] == "" })
}

// do has one of the players that can run a kind of statement do so, and the model too if it changes the rows.
func (h *history) do(kind string, arguments ...string) {
	h.t.Helper()
	able := h.able(kind)
	p := pick(h, able...)
	if *alone {
		p = able[len(able)-1]
	}
	h.log = append(h.log, p.name+": "+strings.NewReplacer(arguments...).Replace(p.dialect[kind]))
	if _, done := h.ask(p, kind, arguments...); !done {
		h.say(able[0], kind, arguments...)
	}
	if p.name == h.careless {
		if clear(h.rowIDs); strings.Contains(p.dialect[kind], "flush") {
			h.flushed, _ = strconv.Atoi(h.version)
		}
	}
	if h.model.dialect[kind] != "" {
		h.say(h.model, kind, arguments...)
	}
}

func (h *history) agree(want []string, kind string, arguments ...string) {
	h.t.Helper()
	var wrong []string
	for _, p := range h.able(kind) {
		if got, answered := h.ask(p, kind, arguments...); answered && !slices.Equal(got, want) {
			wrong = append(wrong, fmt.Sprintf("%s has too many: %q\n%[1]s lacks: %[3]q", p.name, except(got, want), except(want, got)))
		}
	}
	if wrong != nil {
		h.t.Fatalf("%s %q\n%s\nafter\n%s", kind, arguments, strings.Join(wrong, "\n"), strings.Join(h.log, "\n"))
	}
}

func except(rows, others []string) []string {
	return slices.DeleteFunc(slices.Clone(rows), func(row string) bool { return slices.Contains(others, row) })
}

// play takes the steps. The first few insert; then every other one changes rows, and the rest go through all kinds in a random order.
func (h *history) play(steps int) {
	h.t.Helper()
	moves := h.moves()
	kinds := slices.DeleteFunc(slices.Sorted(maps.Keys(moves)), func(kind string) bool { return len(h.able(kind)) == 0 })
	h.random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	for step := range steps {
		switch {
		case step < 2:
			moves["insert"]()
		case step%2 == 0:
			moves[pick(h, "insert", "update", "delete", "merge")]()
		default:
			moves[kinds[step/2%len(kinds)]]()
		}
		h.compare()
	}
}

func (h *history) compare() {
	h.t.Helper()
	all, filter := h.say(h.model, "read", "{filter}", "true"), h.filter()
	h.agree(all, "read", "{filter}", "true")
	h.agree(h.say(h.model, "read", "{filter}", filter), "read", "{filter}", filter)
	h.agree(h.say(h.model, "count"), "count")

	if h.version = h.say(h.players[0], "version")[0]; h.past[h.version] == nil {
		h.past[h.version] = append([]string{}, all...)
	}
	kept := slices.DeleteFunc(h.say(h.players[0], "versions"), func(version string) bool { return h.past[version] == nil })
	version := pick(h, kept...)
	if number, _ := strconv.Atoi(version); number < h.flushed {
		h.agree(h.past[version], "read past alone", "{version}", version)
	} else {
		h.agree(h.past[version], "read past", "{version}", version)
	}

	if h.rowIDs != nil {
		lineage := h.say(h.players[0], "lineage")
		h.agree(lineage, "lineage")
		for _, line := range lineage {
			values := strings.Split(line, "|")
			if was, seen := h.rowIDs[values[0]]; seen && was != values[1] || values[1] == "NULL" {
				h.t.Fatalf("the row %s had the row id %s\nafter\n%s", line, was, strings.Join(h.log, "\n"))
			}
			h.rowIDs[values[0]] = values[1]
		}
	}
}

// moves has a function for each kind of step, under the name of the statement that some player must know for it.
func (h *history) moves() map[string]func() {
	moves := map[string]func(){
		"insert": func() { h.do("insert", "{rows}", h.rows()) },
		"update": func() {
			h.do("update", "{number}", pick(h, h.numbers...), "{region}", h.region(), "{filter}", h.filter())
		},
		"delete": func() { h.do("delete", "{filter}", "id % 3 = 0 AND ("+h.filter()+")") },
		"merge": func() {
			old, next := h.random.IntN(h.nextID-1), h.nextID
			h.nextID++
			h.do("merge", "{keys}", fmt.Sprintf("(%d, 0.5), (%d, -1), (%d, 9.99)", old, old+1, next), "{next}", strconv.Itoa(next))
		},
		"overwrite": func() {
			h.do("overwrite")
			h.say(h.model, "delete", "{filter}", "id % 4 = 1")
			clear(h.rowIDs)
		},
		"add column":    func() { h.changeColumns("add column", false, true) },
		"rename column": func() { h.changeColumns("rename column", true, true) },
		"drop column":   func() { h.changeColumns("drop column", true, false) },
		"widen": func() {
			if len(h.wider) > 0 {
				h.do("widen", "{wider}", h.wider[0])
				h.wider = h.wider[1:]
			}
		},
		"partition": h.repartition,
		"sort":      func() { h.do("sort", "{order}", pick(h, "id DESC", "region, due", "amount")) },
		"tag": func() {
			tag := h.name("tag")
			h.do("tag", "{name}", tag)
			h.agree(h.past[h.version], "read tag", "{name}", tag)
		},
		"branch": func() {
			branch, rows := h.name("branch"), h.rows()
			h.do("branch", "{name}", branch)
			h.do("insert in branch", "{name}", branch, "{rows}", rows)
			h.agree(h.say(h.model, "count"), "count")
			h.do("publish", "{name}", branch)
			h.say(h.model, "insert", "{rows}", rows)
		},
		"roll back": func() {
			h.say(h.players[0], "delete", "{filter}", "id % 2 = 0")
			h.do("roll back", "{version}", h.version)
		},
	}
	for _, upkeep := range []string{"compact", "compact deletes", "compact manifests", "expire", "remove orphans", "analyze", "analyze partitions", "flush"} {
		moves[upkeep] = func() { h.do(upkeep, "{now}", time.Now().UTC().Format("2006-01-02 15:04:05.000")) }
	}
	return moves
}

func (h *history) name(stem string) string {
	h.nextName++
	return stem + strconv.Itoa(h.nextName)
}

// changeColumns takes away the last of the added columns, adds one, or both.
func (h *history) changeColumns(kind string, takes, adds bool) {
	h.t.Helper()
	if takes && len(h.numbers) == 1 {
		h.changeColumns("add column", false, true)
	}
	name, last := h.name("c"), len(h.numbers)-1
	h.do(kind, "{old}", h.numbers[last], "{new}", name)
	if takes {
		h.numbers = h.numbers[:last]
	}
	if adds {
		h.numbers = append(h.numbers, name)
	}
}

func (h *history) repartition() {
	h.t.Helper()
	field, verb := pick(h, h.transforms...), "ADD"
	if len(h.fields) > 1 {
		field = h.fields[0]
	}
	if at := slices.Index(h.fields, field); at >= 0 {
		h.fields, verb = slices.Delete(h.fields, at, at+1), "DROP"
	} else {
		h.fields = append(h.fields, field)
	}
	all := "SET PARTITIONED BY (" + strings.Join(h.fields, ", ") + ")"
	if len(h.fields) == 0 {
		all = "RESET PARTITIONED BY"
	}
	h.do("partition", "{one}", verb+" PARTITION FIELD "+field, "{all}", all)
	if eider := h.players[0]; eider.dialect["fill buckets"] != "" && strings.Contains(all, "bucket") {
		h.say(eider, "fill buckets", "{all}", all)
	}
}

func (h *history) region() string {
	return pick(h, "'north'", "'northeast'", "'south/é'", "'a b=c%'", "''", "NULL")
}

func (h *history) moment() string {
	return pick(h, "'1969-12-31 23:59:59.999999'", "'1970-01-01 00:00:00'", "'2026-01-05 09:00:00.000001'", "'2026-02-28 23:00:00'")
}

func (h *history) day() string { return pick(h, "'1969-12-31'", "'2026-01-31'", "'2026-02-01'") }

func (h *history) amount() string { return pick(h, "-12.50", "0.00", "0.01", "1234567.89") }

// rows are sometimes few and sometimes many, since a DuckLake keeps few rows in its database.
func (h *history) rows() string {
	orNull := func(value string) string { return pick(h, value, value, value, "NULL") }
	rows := make([]string, pick(h, 3, 14))
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d, %s, %s, %s, %s, %s)", h.nextID, orNull(strconv.Itoa(h.random.IntN(40)-20)), h.region(),
			orNull(h.amount()), orNull("TIMESTAMP "+h.moment()), orNull("DATE "+h.day()))
		h.nextID++
	}
	return strings.Join(rows, ", ")
}

func (h *history) filter() string {
	comparison := pick(h, " = ", " < ", " >= ", " <> ")
	return pick(h, "id"+comparison+strconv.Itoa(h.random.IntN(h.nextID)), pick(h, h.numbers...)+comparison+strconv.Itoa(h.random.IntN(9)-4),
		"region"+comparison+h.region(), "amount"+comparison+h.amount(), "seen"+comparison+h.moment(), "due"+comparison+h.day(),
		pick(h, "region", "seen", pick(h, h.numbers...))+pick(h, " IS NULL", " IS NOT NULL"), "region LIKE 'nor%'")
}
