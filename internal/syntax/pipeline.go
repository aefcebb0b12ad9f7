package syntax

import (
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
)

// The kinds of thing that a pipeline is made of.
const (
	Stream       = "stream"
	Materialized = "materialized view"
	Task         = "task"
	Pipe         = "pipe"
	Mirror       = "mirror"
)

// Jobs are the kinds that nobody queries. Each is stored as a view whose name ends in its Suffix.
var Jobs = []string{Task, Pipe, Mirror}

// Suffix is "" for any other kind.
func Suffix(kind string) string {
	if slices.Contains(Jobs, kind) {
		return "$" + kind
	}
	return ""
}

// JobOf returns the kind and the name of the job that a view's name stands for; or "" and that name.
func JobOf(view string) (kind, name string) {
	for _, kind := range Jobs {
		if name, is := strings.CutSuffix(view, Suffix(kind)); is {
			return kind, name
		}
	}
	return "", view
}

// Pipeline is a statement about one of those.
type Pipeline interface{ isPipeline() }

type pipeline struct{}

func (pipeline) isPipeline() {}

// The statements of a Pipeline.
type (
	// CreateStream is CREATE STREAM.
	CreateStream struct {
		pipeline
		Name, On                Name
		Replace, IfNotExists    bool
		AppendOnly, InitialRows bool
		At                      *Travel
	}
	// CreateMaterialized is CREATE MATERIALIZED VIEW, or Snowflake's DYNAMIC TABLE.
	CreateMaterialized struct {
		pipeline
		Table *CreateTable
	}
	// Refresh brings a materialized view up to date.
	Refresh struct {
		pipeline
		Name Name
		Full bool
	}
	// CreateFeed is CREATE PIPE, whose Into is a table, or CREATE MIRROR, whose Into is a schema.
	CreateFeed struct {
		pipeline
		Kind, From           string
		Name, Into           Name
		Tables               []Name
		Replace, IfNotExists bool
	}
	// RefreshFeed has one catch up. With Force, it goes on where changes are missing.
	RefreshFeed struct {
		pipeline
		Kind  string
		Name  Name
		Force bool
	}
	// CreateTask is CREATE TASK.
	CreateTask struct {
		pipeline
		Name, After          Name
		Replace, IfNotExists bool
		Schedule             string
		When, Body           Tokens
	}
	// ExecuteTask runs one now.
	ExecuteTask struct {
		pipeline
		Name Name
	}
	// Adjust is ALTER of any kind but a stream.
	Adjust struct {
		pipeline
		Kind     string
		Name     Name
		IfExists bool
		Action   string // SUSPEND, RESUME, or the SCHEDULE or TARGET_LAG that is set to Value
		Value    string
	}
	// DropPipeline is DROP of any of the kinds.
	DropPipeline struct {
		pipeline
		Kind     string
		Name     Name
		IfExists bool
		Force    bool // a mirror goes though its slot cannot be reached
	}
)

// kind reads the words for one, or returns "".
func (p *parser) kind() string {
	switch {
	case p.accept("STREAM"):
		return Stream
	case p.accept("TASK"):
		return Task
	case p.accept("PIPE"):
		return Pipe
	case p.accept("MIRROR"):
		return Mirror
	case p.accept("MATERIALIZED", "VIEW"), p.accept("DYNAMIC", "TABLE"), p.accept("DYNAMIC", "ICEBERG", "TABLE"):
		return Materialized
	}
	return ""
}

func (p *parser) createPipeline(kind string, replace bool) Statement {
	switch kind {
	case Stream:
		return p.createStream(replace)
	case Task:
		return p.createTask(replace)
	case Pipe, Mirror:
		return p.createFeed(kind, replace)
	}
	s := &CreateMaterialized{Table: p.createTable(replace, true)}
	if p.err == nil && (s.Table.Query == nil || s.Table.PrimaryKey != nil || slices.ContainsFunc(s.Table.Columns, func(c Column) bool { return len(c.Type)+len(c.Default) > 0 || c.NotNull })) {
		p.fail(failure.Syntax.Errorf("a materialized view takes its columns from AS and a query; a list may only name them"))
	}
	return s
}

func (p *parser) createStream(replace bool) *CreateStream {
	s := &CreateStream{Replace: replace, IfNotExists: p.accept("IF", "NOT", "EXISTS"), Name: p.name()}
	if p.expect("ON"); p.peek("VIEW") {
		p.unsupported("a stream cannot be on a view; make that a MATERIALIZED VIEW, and put the stream on it")
	} else if p.kind() != Materialized {
		p.expect("TABLE")
	}
	s.On, s.At = p.name(), p.travel()
	for p.more() {
		switch name := p.acceptAny("APPEND_ONLY", "INSERT_ONLY", "SHOW_INITIAL_ROWS"); name {
		case "":
			p.expected("APPEND_ONLY or SHOW_INITIAL_ROWS")
		case "SHOW_INITIAL_ROWS":
			s.InitialRows = p.flag()
		default:
			s.AppendOnly = p.flag()
		}
	}
	return s
}

func (p *parser) travel() *Travel {
	travel := p.rest.TravelAt(0)
	if travel != nil {
		p.take(travel.End)
	}
	return travel
}

// flag reads = TRUE or = FALSE.
func (p *parser) flag() bool {
	p.expect("=")
	word := p.acceptAny("TRUE", "FALSE")
	if word == "" {
		p.expected("TRUE or FALSE")
	}
	return word == "TRUE"
}

func (p *parser) createTask(replace bool) *CreateTask {
	s := &CreateTask{Replace: replace, IfNotExists: p.accept("IF", "NOT", "EXISTS"), Name: p.name()}
	for p.more() && !p.peek("AS") {
		switch {
		case p.accept("SCHEDULE", "=", "AFTER"), p.accept("AFTER"):
			if s.After = p.name(); p.peek(",") {
				p.unsupported("a task runs after one other; chain them, or put their statements in one task")
			}
		case p.accept("SCHEDULE", "="):
			s.Schedule = p.value()
		case p.accept("WAREHOUSE", "="): // Snowflake needs one, and there is only eider.
			p.value()
		case p.accept("WHEN"):
			s.When = p.span("a condition", "AS")
		default:
			p.expected("SCHEDULE, AFTER, WHEN, or AS and a statement")
		}
	}
	p.expect("AS")
	if s.Body = p.span("a statement"); s.Body.HasPrefix("BEGIN") {
		p.unsupported("a task of several statements has them in a string: AS $$ BEGIN; …; COMMIT $$")
	}
	return s
}

func (p *parser) createFeed(kind string, replace bool) *CreateFeed {
	s := &CreateFeed{Kind: kind, Replace: replace, IfNotExists: p.accept("IF", "NOT", "EXISTS"), Name: p.name()}
	if kind == Pipe && p.rest.At(1).Kind != String {
		p.unsupported("a pipe reads Kafka, as in CREATE PIPE p FROM 'kafka://host:9092/topic' INTO t. For files, put a COPY INTO in a TASK: it loads each new file once")
	}
	if p.expect("FROM"); p.rest.At(0).Kind != String {
		p.expected("an address in quotes")
	}
	if s.From = p.value(); kind == Mirror {
		p.expect("TABLES")
		p.each(func(item *parser) { s.Tables = append(s.Tables, item.name()) })
		p.expect("INTO", "SCHEMA")
	} else if p.expect("INTO"); p.rest.At(1).IsName() {
		p.accept("TABLE")
	}
	s.Into = p.name()
	return s
}

func (p *parser) refresh() Statement {
	if kind := p.kind(); kind == Pipe || kind == Mirror {
		return &RefreshFeed{Kind: kind, Name: p.name(), Force: p.accept(map[string]string{Pipe: "FORCE", Mirror: "FULL"}[kind])}
	} else if kind != Materialized {
		p.unsupported("REFRESH takes MATERIALIZED VIEW, PIPE or MIRROR, and a name. A table needs none: every statement reads its newest snapshot")
	}
	return &Refresh{Name: p.name(), Full: p.accept("FULL")}
}

func (p *parser) adjust(kind string) Statement {
	s := &Adjust{Kind: kind, IfExists: p.accept("IF", "EXISTS"), Name: p.name()}
	setting := map[string]string{Task: "SCHEDULE", Materialized: "TARGET_LAG"}[kind]
	switch s.Action = p.acceptAny("SUSPEND", "RESUME"); {
	case kind == Stream:
		p.unsupported("a stream cannot be altered; ALTER VIEW renames one, and CREATE OR REPLACE STREAM starts it anew")
	case s.Action != "":
	case setting == "":
		p.expected("SUSPEND or RESUME")
	case kind == Materialized && p.accept("REFRESH"):
		return &Refresh{Name: s.Name, Full: p.accept("FULL")}
	case kind == Materialized && p.accept("RENAME", "TO"):
		return &AlterTable{Target: Target{s.Name}, IfExists: s.IfExists, Actions: []any{RenameTable{p.name()}}}
	case p.accept("SET", setting, "="):
		s.Action, s.Value = setting, p.value()
	default:
		p.expected("SUSPEND, RESUME or SET " + setting)
	}
	return s
}

// Undrop is UNDROP TABLE or UNDROP SCHEMA.
type Undrop struct {
	Name   Name
	Schema bool
}

func (p *parser) undrop() *Undrop {
	schema := p.acceptAny("SCHEMA", "NAMESPACE") != ""
	if p.accept("ICEBERG"); !schema && p.kind() != Materialized {
		p.expect("TABLE")
	}
	return &Undrop{p.name(), schema}
}
