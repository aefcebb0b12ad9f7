package duck

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

// Usage is what a statement needs of a table. The zero Usage is everything.
type Usage struct {
	Filter  iceberg.Expr
	Columns map[int]bool // the ids of top-level columns; nil for all
	Limited bool         // every scan of the table stops early
	// Exact says that the table is scanned once, and that a row which meets Filter meets all the conditions just above that scan.
	Exact bool
}

// Or is what two scans need together.
func (u Usage) Or(other Usage) Usage {
	both := Usage{Filter: iceberg.Or(u.Filter, other.Filter), Limited: u.Limited && other.Limited}
	if u.Columns != nil && other.Columns != nil {
		both.Columns = maps.Clone(u.Columns)
		maps.Copy(both.Columns, other.Columns)
	}
	return both
}

// StandIn is an empty temporary table that takes a real one's place in a probe.
type StandIn struct {
	name    string
	columns []iceberg.Field
	names   []string
	// respelled holds the names that Select gives in the other case, to trace them through a plan.
	respelled map[string]bool
}

// probeColumn starts the name of each stand-in's column. Users' aliases show in
// plans too, so it must be a name that no user has.
var probeColumn = fmt.Sprintf("c%08x_", rand.Uint32())

// NewStandIn makes a stand-in with the scan's columns.
func (c *Conn) NewStandIn(ctx context.Context, name string, q *Scan) (*StandIn, error) {
	columns := make([]string, len(q.Columns))
	for i, f := range q.Columns {
		columns[i] = fmt.Sprint(probeColumn, f.ID, " ", TypeSQL(f.Type))
	}
	return &StandIn{name: name, columns: q.Columns, names: q.Names}, c.Exec(ctx, "CREATE OR REPLACE TEMP TABLE "+name+" ("+commaJoin(columns)+")")
}

// Select is the query that stands for the scan in a probe.
func (s *StandIn) Select(q *Scan) string {
	items := make([]string, len(q.Columns))
	for i, name := range q.Names {
		if s.respelled[name] {
			name = otherCase(name)
		}
		items[i] = fmt.Sprint(probeColumn, q.Columns[i].ID, " AS ", syntax.ForceQuote(name))
	}
	return "SELECT " + commaJoin(items) + " FROM temp.main." + s.name
}

// These would use the stand-ins' emptiness, hide their scans, or hide a long IN list in a join.
const unsafeOptimizers = "statistics_propagation,empty_result_pullup,compressed_materialization,late_materialization,common_subplan,in_clause"

// Probe asks DuckDB how it would run a statement that reads the stand-ins.
// Those of which the plan tells nothing are left out of the result.
func (c *Conn) Probe(ctx context.Context, sql string, parameters Parameters, standIns []*StandIn) (map[*StandIn]Usage, error) {
	explained, err := c.explainPlainly(ctx, sql, parameters)
	if err != nil {
		return nil, err
	}
	plan := planOf(explained, "physical_plan")
	scans := plan.scans(nil, standIns)
	if err := c.traceNames(ctx, sql, parameters, standIns, scans); err != nil {
		return nil, err
	}
	usages, inUTC := map[*StandIn]Usage{}, c.inUTC(ctx)
	for _, scan := range scans {
		usage := scan.usage(inUTC)
		if other, scannedBefore := usages[scan.standIn]; scannedBefore {
			usage = usage.Or(other)
		}
		usages[scan.standIn] = usage
	}
	for _, s := range standIns { // DuckDB removes a scan whose filter cannot hold.
		if _, scanned := usages[s]; !scanned && plan.has("EMPTY_RESULT") {
			usages[s] = Usage{Filter: iceberg.Expr{Op: iceberg.False}}
		}
	}
	return usages, nil
}

// planOf returns an operator above one of the plans in the result of an EXPLAIN.
func planOf(explained [][]any, key string) *operator {
	for _, row := range explained {
		var roots []*operator
		if text, _ := row[1].(string); row[0] == key && json.Unmarshal([]byte(text), &roots) == nil {
			return &operator{Children: roots}
		}
	}
	return &operator{}
}

func (c *Conn) explainPlainly(ctx context.Context, sql string, parameters Parameters) ([][]any, error) {
	c.db.probing.Lock() // The setting belongs to the instance.
	defer c.db.probing.Unlock()
	if err := c.db.Exec(ctx, "SET disabled_optimizers = "+syntax.Quote(unsafeOptimizers+","+c.db.disabledOptimizers)); err != nil {
		return nil, err
	}
	table, err := c.once(ctx, "EXPLAIN (FORMAT json) "+sql, parameters)
	if failed := c.db.Exec(context.WithoutCancel(ctx), "SET disabled_optimizers = "+syntax.Quote(c.db.disabledOptimizers)); failed != nil {
		return nil, failed
	}
	return table, err
}

// DisableOptimizers sets disabled_optimizers, which probes also use.
func (db *DB) DisableOptimizers(ctx context.Context, names string) error {
	db.probing.Lock()
	defer db.probing.Unlock()
	err := db.Exec(ctx, "SET disabled_optimizers = "+syntax.Quote(names))
	if err == nil {
		db.disabledOptimizers = names
	}
	return err
}

type operator struct {
	Name     string          `json:"name"`
	Children []*operator     `json:"children"`
	Info     map[string]text `json:"extra_info"`
}

// text is a value of a plan, which DuckDB splits into a list if it has several lines.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	var lines []string
	if json.Unmarshal(data, &lines) == nil {
		*t = text(strings.Join(lines, "\n"))
	} else if json.Unmarshal(data, (*string)(t)) != nil {
		*t = text(data)
	}
	return nil
}

func (o *operator) has(names ...string) bool {
	return slices.Contains(names, o.Name) || slices.ContainsFunc(o.Children, func(child *operator) bool { return child.has(names...) })
}

// plannedScan is one scan of a stand-in.
type plannedScan struct {
	*operator
	standIn *StandIn
	above   []*operator // from the root down
}

func (o *operator) scans(above []*operator, standIns []*StandIn) (scans []plannedScan) {
	for _, child := range o.Children {
		scans = append(scans, child.scans(append(slices.Clip(above), o), standIns)...)
	}
	table := syntax.ParseName(string(o.Info["Table"]))
	if i := slices.IndexFunc(standIns, func(s *StandIn) bool { return s.name == table.Last() }); i >= 0 && len(o.Children) == 0 {
		return []plannedScan{{o, standIns[i], above}}
	}
	return scans
}

func (scan plannedScan) usage(inUTC func() bool) Usage {
	s, above := scan.standIn, scan.above
	usage := Usage{Columns: map[int]bool{}}
	for _, value := range scan.Info { // A column that is only filtered is not among the projections.
		for _, rest := range strings.Split(string(value), probeColumn)[1:] {
			digits := len(rest) - len(strings.TrimLeft(rest, "0123456789"))
			if id, err := strconv.Atoi(rest[:digits]); err == nil {
				usage.Columns[id] = true
			}
		}
	}
	if scan.Info["Projections"] == "" && slices.ContainsFunc(above, func(o *operator) bool { return o.Name == "DELETE" || o.Name == "MERGE_INTO" }) {
		for _, f := range s.columns { // There DuckDB does not choose columns, and lists none.
			usage.Columns[f.ID] = true
		}
	}
	parser := &filterParser{columns: s.columns, inUTC: inUTC}
	filters := []iceberg.Expr{parser.parse(string(scan.Info["Filters"]))}
	for _, o := range slices.Backward(above) {
		if o.Name == "FILTER" {
			filters = append(filters, parser.parse(string(o.Info["Expression"])))
		} else if o.Name != "PROJECTION" {
			usage.Limited = o.Name == "LIMIT" || o.Name == "STREAMING_LIMIT"
			break
		}
	}
	usage.Filter, usage.Exact = iceberg.And(filters...), !parser.loose
	return usage
}
