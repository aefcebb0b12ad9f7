package adbc

import (
	"context"
	"strconv"
	"strings"
	"sync/atomic"

	spec "github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// statement is a text of any number of statements, an ingest, or a registration.
// A text is planned at each run, since which files to read depends on the values and on the newest snapshot.
type statement struct {
	options
	conn   *connection
	closed bool

	script   []string
	hasText  bool
	target   target
	register string
	bound    array.RecordReader // until the next run

	last    atomic.Pointer[reader]
	notices []string
}

func newStatement(c *connection) *statement {
	s := &statement{conn: c, target: target{mode: spec.OptionValueIngestModeCreate}}
	reading := func(get func() string) option { return option{get: func() (string, error) { return get(), nil }} }
	instead := func(field *string) option { // Each of the three kinds takes the place of the others.
		return option{text(field).get, func(name string) error {
			s.script, s.hasText, s.target.table, s.register = nil, false, "", ""
			*field = name
			return nil
		}}
	}
	s.options = options{
		spec.OptionKeyIngestTargetTable: instead(&s.target.table), spec.OptionKeyIngestMode: text(&s.target.mode), spec.OptionValueIngestTemporary: flag(&s.target.temporary),
		spec.OptionValueIngestTargetCatalog: text(&s.target.catalog), spec.OptionValueIngestTargetDBSchema: text(&s.target.schema),
		spec.OptionKeyMaxProgress: reading(func() string { return "1" }),
		spec.OptionKeyProgress: reading(func() string {
			_, fraction := c.progress()
			return formatNumber(max(fraction, 0))
		}),
		OptionPhase: reading(func() string {
			phase, _ := c.progress()
			return phase
		}),
		OptionRegister: instead(&s.register),
		OptionIsQuery:  reading(func() string { return strconv.FormatBool(s.isQuery()) }),
		OptionNotices:  reading(func() string { return strings.Join(s.notices, "\n") }),
		OptionErrorCode: reading(func() string {
			if r := s.last.Load(); r != nil && r.failure() != nil {
				return string(failure.KindOf(r.failure()))
			}
			return ""
		}),
	}
	return s
}

func (s *statement) isQuery() bool {
	return len(s.script) == 1 && s.conn.db.engine.OnlyReads(s.script[0])
}

func (s *statement) SetSqlQuery(text string) error {
	s.script, s.hasText, s.target.table, s.register = syntax.Statements(text), true, "", ""
	return nil
}

// Prepare has nothing to do ahead.
func (s *statement) Prepare(context.Context) error {
	if !s.hasText {
		return outOfOrder("the statement has no text")
	}
	return nil
}

func (s *statement) Bind(ctx context.Context, values arrow.RecordBatch) error {
	if values == nil {
		return s.BindStream(ctx, nil)
	}
	stream, err := array.NewRecordReader(values.Schema(), []arrow.RecordBatch{values})
	if err != nil {
		return reported(err)
	}
	defer stream.Release()
	return s.BindStream(ctx, stream)
}

func (s *statement) BindStream(_ context.Context, stream array.RecordReader) error {
	s.bind(stream)
	return nil
}

func (s *statement) bind(stream array.RecordReader) {
	if stream != nil {
		stream.Retain()
	}
	if s.bound != nil {
		s.bound.Release()
	}
	s.bound = stream
}

// takeBound returns nil if nothing is bound.
func (s *statement) takeBound() (*source, error) {
	if s.bound == nil {
		return nil, nil
	}
	defer s.bind(nil)
	return kept(s.bound)
}

func (s *statement) ExecuteUpdate(ctx context.Context) (changed int64, err error) {
	r, changed, err := s.ExecuteQuery(ctx)
	if err != nil {
		return -1, err
	}
	defer r.Release()
	for r.Next() { // A query can fail in any row.
		continue
	}
	return changed, r.Err()
}

// ExecuteQuery returns the rows of the text's last statement, which alone can have parameters.
func (s *statement) ExecuteQuery(ctx context.Context) (_ array.RecordReader, changed int64, err error) {
	if s.closed {
		return nil, -1, outOfOrder("the statement is closed")
	}
	s.endResult("the statement was run again before its result had been read")
	s.notices, changed = nil, -1
	c, rows := s.conn, (*reader)(nil)
	var given *source
	if s.target.table == "" {
		if given, err = s.takeBound(); err != nil { // Before the turn, since the stream may use the connection.
			return nil, -1, reported(err)
		}
	}
	err = c.with(ctx, func() (err error) {
		if rows = c.newReader(); s.register != "" {
			return c.register(ctx, s.register, given)
		}
		return c.guarded(ctx, s.isQuery(), func() (err error) {
			switch {
			case s.target.table != "" && s.bound != nil:
				defer s.bind(nil)
				changed, s.notices, err = c.ingest(ctx, s.target, s.bound)
			case s.target.table != "":
				err = outOfOrder("an ingest needs rows to be bound")
			case !s.hasText:
				err = outOfOrder("the statement has neither a text nor a table to ingest into")
			default:
				changed, err = s.runScript(ctx, given, rows)
			}
			return err
		})
	})
	if given != nil {
		given.release()
	}
	if err != nil {
		if rows != nil {
			rows.Release()
		}
		return nil, -1, err
	}
	s.last.Store(rows)
	return rows, changed, nil
}

func (s *statement) runScript(ctx context.Context, given *source, rows *reader) (changed int64, err error) {
	if len(s.script) == 0 {
		return -1, failure.Syntax.Errorf("the text holds no statement")
	}
	c, last := s.conn, s.script[len(s.script)-1]
	tokens, _ := syntax.Tokenize(last) // Running it reports what is wrong with it.
	var columns map[string]int
	if given != nil {
		if columns, err = columnsFor(parametersOf(tokens), given); err != nil {
			return -1, err
		}
	}
	for _, text := range s.script[:len(s.script)-1] {
		_, notices, err := c.exec(ctx, text)
		if s.notices = append(s.notices, notices...); err != nil {
			return -1, err
		} else if err := c.ready(ctx); err != nil { // It may have been a COMMIT.
			return -1, err
		}
	}
	runs := [][]engine.Arg{nil}
	if len(columns) > 0 && given.Rows() > 1 && asOneInsert(tokens, columns, "") != "" {
		borrowed, err := c.readable(given)
		if err != nil {
			return -1, err
		}
		defer borrowed.Close()
		last = asOneInsert(tokens, columns, borrowed.Table())
	} else if len(columns) > 0 {
		if runs, err = c.arguments(ctx, given, columns); err != nil {
			return -1, err
		}
	}
	if len(runs) <= 1 || s.isQuery() {
		return s.runEach(ctx, last, runs, rows)
	}
	err = c.together(ctx, func() (err error) {
		changed, err = s.runEach(ctx, last, runs, rows)
		return err
	})
	return changed, err
}

// runEach runs a statement once for each row of values.
func (s *statement) runEach(ctx context.Context, text string, runs [][]engine.Arg, rows *reader) (changed int64, err error) {
	for _, args := range runs {
		result, err := s.conn.session.Run(ctx, text, args...)
		if err != nil {
			return -1, err
		}
		if s.notices = append(s.notices, result.Notices()...); changedBy(result) < 0 {
			changed = -1
		} else {
			changed += changedBy(result)
		}
		if err := rows.add(result); err != nil {
			return -1, err
		}
	}
	return changed, nil
}

// ExecuteSchema binds a query without running it. Parameters count as the first row of values that is bound, or else as NULL.
func (s *statement) ExecuteSchema(ctx context.Context) (schema *arrow.Schema, err error) {
	if !s.hasText {
		return nil, outOfOrder("the statement has no text")
	} else if !s.isQuery() {
		return nil, reported(failure.Invalid.Errorf("only a single query can be described without being run"))
	}
	given, err := s.takeBound()
	if err != nil {
		return nil, reported(err)
	}
	tokens, _ := syntax.Tokenize(s.script[0])
	parameters := parametersOf(tokens)
	runs := make([][]engine.Arg, 1)
	for _, name := range parameters {
		runs[0] = append(runs[0], engine.Arg{Name: name})
	}
	if given != nil {
		defer given.release()
		s.bound, _ = array.NewRecordReader(given.schema, given.batches) // They are of that schema, and are for the run that follows.
		columns, err := columnsFor(parameters, given)
		if err == nil && given.Rows() > 0 {
			runs, err = s.conn.arguments(ctx, given, columns)
		}
		if err != nil {
			return nil, reported(err)
		}
	}
	err = s.conn.with(ctx, func() (err error) {
		if tokens[0].Is("SHOW", "DESCRIBE", "DESC") { // Not all of these can be described, and none reads a table's rows.
			schema, err = s.conn.schemaByRunning(ctx, s.script[0], runs[0]...)
		} else {
			schema, err = s.conn.describe(ctx, s.script[0], runs[0]...)
		}
		return err
	})
	return schema, err
}

// GetParameterSchema gives no types: a value of any type can be bound.
func (s *statement) GetParameterSchema() (*arrow.Schema, error) {
	if len(s.script) == 0 {
		return nil, outOfOrder("the statement has no text")
	}
	tokens, err := syntax.Tokenize(s.script[len(s.script)-1])
	var fields []arrow.Field
	for _, name := range parametersOf(tokens) {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.Null, Nullable: true})
	}
	return arrow.NewSchema(fields, nil), reported(err)
}

func (s *statement) SetSubstraitPlan([]byte) error { return unsupported("Substrait") }

func (s *statement) ExecutePartitions(context.Context) (*arrow.Schema, spec.Partitions, int64, error) {
	return nil, spec.Partitions{}, -1, unsupported("partitioned results")
}

func (s *statement) endResult(why string) {
	if r := s.last.Swap(nil); r != nil {
		r.close(outOfOrder(why))
	}
}

func (s *statement) Close() error {
	if s.closed {
		return outOfOrder("the statement is closed")
	}
	s.closed = true
	s.endResult("the statement was closed before its result had been read")
	s.bind(nil)
	return nil
}
