package duck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/parquet"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// Scan asks for the rows of a plan.
type Scan struct {
	Plan  *scan.Plan
	Store storage.Store
	// Columns are the plan's own and virtual ones; Names are what the query calls them.
	Columns []iceberg.Field
	Names   []string
	Usage   Usage
	// Without holds more rows to leave out, beside the plan's deletes.
	Without scan.Positions
	// Sparse says that Without may leave out whole row groups, which then need not be read.
	Sparse bool
	// InOrder keeps the rows in the order of the plan's files.
	InOrder bool
	// Scouted says that its rows are read even if the scope only plans.
	Scouted bool
	// exact says that the query is our own, and reads just what Usage says.
	exact bool
}

func (q *Scan) quotedNames() []string {
	names := make([]string, len(q.Columns))
	for i := range names {
		names[i] = syntax.ForceQuote(q.Names[i])
	}
	return names
}

func (q *Scan) selectList(expression func(iceberg.Field) string) string {
	items := q.quotedNames()
	for i, f := range q.Columns {
		items[i] = expression(f) + " AS " + items[i]
	}
	return "SELECT " + commaJoin(items)
}

// noRows is a query with the scan's columns and no row.
func (q *Scan) noRows() string {
	return q.selectList(func(f iceberg.Field) string { return Null(f.Type) }) + " WHERE false"
}

const (
	unfetched = "a column was read that the plan did not show"
	unplanned = "a table was read while the statement was still being planned; run it outside a transaction"
)

// failing is an expression over a range that fails if it is run. Unlike Raise it is not volatile: DuckDB
// refuses some queries over a volatile table, and takes a NULL of one outer row for every row's in a correlated NOT IN.
func failing(kind failure.Kind, message string) string {
	return "eider_fail(" + syntax.Quote(string(kind)) + ", " + syntax.Quote(message) + ", range)"
}

// Shape is a query with the scan's columns, for binding only: it fails if it is run.
func (q *Scan) Shape() string {
	// A constant NULL would let DuckDB drop the scan, and with it the failure.
	return q.selectList(func(f iceberg.Field) string { return Cast(`"eider$v"`, f.Type) }) + // A macro's parameter cannot share a column's name.
		` FROM (SELECT CASE WHEN range < 0 THEN '' END AS "eider$v"` + " FROM range(2) WHERE " + failing(failure.Invalid, unplanned) + " = '')"
}

// IsUnplanned reports whether the error comes from running a Shape.
func IsUnplanned(err error) bool { return err != nil && strings.HasPrefix(err.Error(), unplanned) }

// Select returns a query that gives the scan's rows, having fetched what it will read.
func (s *Scope) Select(ctx context.Context, q *Scan) (string, error) {
	if s.Whole {
		q.Usage.Columns = nil
	}
	parts := partsOf(q.Plan)
	if len(parts) == 0 {
		return q.noRows(), nil
	}
	if q.Usage.Columns != nil && len(q.Usage.Columns) == 0 && !slices.ContainsFunc(parts, (*part).hasKeyDeletes) {
		return s.countOnly(ctx, q, parts)
	}
	if s.shouldStream(q) {
		return s.stream(ctx, q)
	}
	sql, err := s.direct(ctx, q, parts, s.share())
	if errors.Is(err, errNoRoom) {
		return s.stream(ctx, q)
	}
	return sql, err
}

// countOnly gives as many rows as the files hold, without opening them.
func (s *Scope) countOnly(ctx context.Context, q *Scan, parts []*part) (string, error) {
	if err := s.loadDeletes(ctx, q, parts); err != nil {
		return "", err
	}
	var rows int64
	for _, p := range parts {
		rows += p.Rows - p.deletedRows()
	}
	s.locked(func() { s.partial = true })
	return q.selectList(func(f iceberg.Field) string { return Cast(failing(failure.IO, unfetched), f.Type) }) + fmt.Sprintf(" FROM range(%d)", rows), nil
}

// direct has DuckDB read the parts itself. It fails with errNoRoom if the scope would then fill more of the cache than limit.
func (s *Scope) direct(ctx context.Context, q *Scan, parts []*part, limit int64) (string, error) {
	if err := s.open(ctx, q.Store, parts); err != nil {
		return "", err
	}
	for _, p := range parts {
		if err := p.checkRows(p.footer.Rows); err != nil {
			return "", p.explain(err)
		}
	}
	if q.Sparse {
		var err error
		if parts, err = narrowed(ctx, q, parts); err != nil {
			return "", err
		}
	}
	groups, err := groupBySchema(parts, q.Plan.Mapping, q.InOrder)
	if err != nil {
		return "", err
	}
	if s.PlanOnly && !q.Scouted {
		return s.union(q, groups, nil)
	}
	conditions, err := s.fetch(ctx, q, groups, limit)
	if err != nil {
		return "", err
	}
	if err := s.loadDeletes(ctx, q, parts); err != nil {
		return "", err
	}
	if err := s.findVariants(ctx, q, groups); err != nil {
		return "", err
	}
	return s.union(q, groups, conditions)
}

// groupBySchema keeps files apart unless DuckDB can read them as one: it would cast later files to the first one's types.
func groupBySchema(parts []*part, mapping iceberg.NameMapping, inOrder bool) (groups []*projection, err error) {
	type likeness struct {
		signature, misordered string
		mapping               *iceberg.NameMapping
		run                   *part // a run of row groups has a condition of its own
	}
	alike := map[likeness]*projection{}
	for _, p := range parts {
		if !p.footer.Schema.HasIDs && mapping == nil && p.Mapping == nil {
			return nil, p.explain(failure.Unsupported.Errorf("its columns have no field ids, and the table has no %s to match them by", iceberg.NameMappingProperty))
		}
		key := likeness{signature: p.footer.Schema.Signature, mapping: p.Mapping}
		if p.footer.Misordered != nil {
			key.misordered = fmt.Sprint(p.footer.Misordered)
		}
		if p.endGroup > 0 {
			key.run = p
		}
		group := alike[key]
		if group == nil || inOrder && group != groups[len(groups)-1] {
			group = p.projection(mapping)
			groups, alike[key] = append(groups, group), group
		}
		group.files = append(group.files, p)
	}
	for i := 0; i < len(groups) && !inOrder; i++ {
		leadWithTypical(groups[i].files)
	}
	return groups, nil
}

// projection starts one for files like this opened part, in a table with the mapping.
func (p *part) projection(mapping iceberg.NameMapping) *projection {
	if p.Mapping != nil {
		return &projection{schema: byName(p.footer.Schema), mapping: *p.Mapping, lenient: p.Lenient}
	}
	return &projection{schema: p.footer.Schema, mapping: mapping, lenient: p.Lenient}
}

// leadWithTypical moves a file of average size to the front, since DuckDB estimates all from the first,
// and ignores explicit_cardinality. Small tables keep their order.
func leadWithTypical(files []*part) {
	var total int64
	for _, f := range files {
		total += f.Rows
	}
	average, best := total/int64(len(files)), 0
	if total < 100_000 || files[0].Rows > average/2 && files[0].Rows < average*2 {
		return
	}
	// An estimate that is too high does less harm than one too low.
	for i, f := range files {
		if f.Rows >= average/2 && (files[best].Rows < average/2 || abs(f.Rows-average) < abs(files[best].Rows-average)) {
			best = i
		}
	}
	typical := files[best]
	copy(files[1:], files[:best])
	files[0] = typical
}

func abs(n int64) int64 { return max(n, -n) }

func (s *Scope) union(q *Scan, groups []*projection, conditions map[*projection][]string) (string, error) {
	branches := make([]string, len(groups))
	for i, group := range groups {
		var (
			expressions []string
			err         error
		)
		selectList := q.selectList(func(f iceberg.Field) string {
			expression, problem := group.column(f)
			expressions, err = append(expressions, expression), cmp.Or(err, problem)
			return expression
		})
		if err != nil {
			return "", group.files[0].explain(err)
		}
		switch all := append(s.rowConditions(group), conditions[group]...); {
		case len(all) > 0:
			branches[i] = selectList + " FROM " + readParquet(group) + " WHERE " + strings.Join(all, " AND ")
		case group.misordered() == nil && slices.Equal(expressions, numberedNames("p", len(group.schema.Columns))):
			branches[i] = "SELECT * FROM " + readParquetAs(group, q.quotedNames()) // A select list takes DuckDB longer to parse than all the rest.
		default:
			branches[i] = selectList + " FROM " + readParquet(group)
		}
	}
	return UnionAll(branches), nil
}

// UnionAll nests its branches evenly, since DuckDB limits the depth of a query.
func UnionAll(branches []string) string {
	if len(branches) <= 8 {
		return strings.Join(branches, " UNION ALL ")
	}
	half := len(branches) / 2
	return "(" + UnionAll(branches[:half]) + ") UNION ALL (" + UnionAll(branches[half:]) + ")"
}

var globCharacters = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

// LiteralPath spells a local path so that DuckDB does not take it for a pattern.
func LiteralPath(path string) string { return globCharacters.Replace(path) }

// readParquet names the columns by position, so that none can hide a virtual column.
func readParquet(group *projection) string {
	aliases := numberedNames("p", len(group.schema.Columns))
	from := readParquetAs(group, aliases)
	if group.misordered() == nil {
		return from
	}
	for _, i := range group.misordered() {
		aliases[i] = WithoutStatistics(aliases[i]) + " AS " + aliases[i]
	}
	return "(SELECT " + commaJoin(aliases) + ", file_index, file_row_number FROM " + from + ")"
}

func readParquetAs(group *projection, aliases []string) string {
	paths := make([]*string, len(group.files))
	for i, f := range group.files {
		paths[i] = new(LiteralPath(f.local))
	}
	list := syntax.Quote(*paths[0])
	if len(paths) > 1 {
		list = textList(paths)
	}
	options := "hive_partitioning = false, binary_as_string = false"
	if group.testsRowsInside() { // DuckDB's late materialization fails on a scan's filter of a virtual column.
		options += ", file_row_number = true"
	}
	if group.int96Unit == 1e9 { // By default DuckDB drops the last three digits.
		options += ", int96_as = 'timestamp_ns'"
	}
	if slices.ContainsFunc(group.schema.Leaves, func(c *parquet.Column) bool { return c.Physical == parquet.Float || c.Physical == parquet.Double }) {
		options += ", can_have_nan = true" // Or "x > 5" would skip row groups whose only match is NaN.
	}
	return fmt.Sprintf("read_parquet(%s, %s) AS f(%s)", list, options, commaJoin(aliases))
}

// testsRowsInside reports whether deleted rows are left out by a condition on one column, which DuckDB puts into the scan.
// Above it, DuckDB would take the condition to keep one in five of the rows that the query's own do.
func (p *projection) testsRowsInside() bool {
	return len(p.files) == 1 && p.files[0].deletedRows() > 0 &&
		!slices.ContainsFunc(p.schema.Columns, func(c *parquet.Column) bool { return strings.EqualFold(c.Name, scan.RowPosition.Name) })
}

// misordered lists the columns whose bounds DuckDB must not see.
func (p *projection) misordered() []int { return p.files[0].footer.Misordered }

// WithoutStatistics has the value of a column, but hides its bounds from DuckDB.
func WithoutStatistics(column string) string { return "TRY(" + column + ")" }

// rowConditions leave out deleted rows, and those outside a part's row groups.
func (s *Scope) rowConditions(group *projection) (conditions []string) {
	if p := group.files[0]; p.endGroup > 0 {
		first, end := p.runRows()
		conditions = append(conditions, fmt.Sprintf("file_row_number >= %d AND file_row_number < %d", first, end))
	}
	if dead := deadRowsOf(group.files); dead != nil {
		index := "file_index"
		if group.testsRowsInside() {
			index = "0"
		}
		conditions = append(conditions, fmt.Sprintf("eider_live(%d, %s, file_row_number)", s.hold(dead), index))
	}
	return conditions
}
