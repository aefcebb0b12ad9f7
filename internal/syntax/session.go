package syntax

import (
	"math"
	"strings"
	"time"
)

// The statements that work on the session and not on one table.
type (
	// Begin starts a transaction.
	Begin struct{ ReadOnly, Snapshot bool }
	// Commit ends a transaction and keeps its changes.
	Commit struct{}
	// Rollback ends a transaction and drops its changes.
	Rollback struct{}
	// Use chooses the current namespace.
	Use struct{ Name Name }
	// UseBranch chooses the branch that the session reads and writes.
	UseBranch struct{ Name string }
	// Set is SET, or RESET if it has no value.
	Set struct {
		Name  string // in lower case
		Value Tokens
	}
	// Load is INSTALL or LOAD.
	Load struct{ Extension string }
	// Attach adds a catalog or a DuckDB database.
	Attach struct {
		Path, Alias          string
		Replace, IfNotExists bool
		Options              []Option
	}
	// Detach removes one.
	Detach struct{ Name string }
	// Prepare keeps a statement under a name.
	Prepare struct {
		Name string
		Body Tokens
	}
	// Execute runs a prepared statement.
	Execute struct {
		Name      string
		Arguments []Option
	}
	// Deallocate forgets a prepared statement.
	Deallocate struct{ Name string }
	// Call runs a procedure or a table function.
	Call struct {
		Name      Name
		Arguments []Option
	}
	// Explain shows the plan of a statement.
	Explain struct {
		Prefix  Tokens // EXPLAIN and its options
		Analyze bool
		Body    Tokens
	}
)

func (p *parser) sessionStatement() Statement {
	switch {
	case p.accept("BEGIN"), p.accept("START"):
		p.acceptAny("TRANSACTION", "WORK")
		return p.begin()
	case p.acceptAny("COMMIT", "END") != "":
		p.acceptAny("TRANSACTION", "WORK")
		return &Commit{}
	case p.acceptAny("ROLLBACK", "ABORT") != "":
		p.acceptAny("TRANSACTION", "WORK")
		return &Rollback{}
	case p.peek("USE", "BRANCH") && len(p.rest) > 2 && !p.rest[2].Is("."):
		p.take(2)
		return &UseBranch{p.value()}
	case p.accept("USE"):
		if len(p.rest) > 1 && !p.rest[1].Is(".") {
			p.acceptAny("SCHEMA", "DATABASE", "CATALOG")
		}
		return &Use{p.name()}
	case p.rest.At(0).Is("SET", "RESET") && !p.rest.At(1).Is("VARIABLE"), p.peek("PRAGMA") && p.rest.At(2).Is("="):
		return p.set()
	case p.accept("FORCE", "INSTALL"), p.acceptAny("INSTALL", "LOAD") != "":
		defer p.all() // The repository does not matter.
		return &Load{strings.ToLower(p.value())}
	case p.accept("ATTACH"):
		return p.attach()
	case p.accept("DETACH"):
		p.accept("DATABASE")
		p.accept("IF", "EXISTS")
		return &Detach{p.value()}
	case p.accept("PREPARE"):
		s := &Prepare{Name: p.identifier()}
		p.expect("AS")
		s.Body = p.span("a statement")
		return s
	case p.peek("EXECUTE", "TASK") && len(p.rest) > 2 && !p.rest[2].Is("("):
		p.take(2)
		return &ExecuteTask{Name: p.name()}
	case p.accept("EXECUTE"):
		s := &Execute{Name: p.identifier()}
		if p.more() {
			s.Arguments = Arguments(p.group())
		}
		return s
	case p.accept("DEALLOCATE"):
		p.accept("PREPARE")
		return &Deallocate{p.identifier()}
	case p.accept("CALL"):
		return &Call{Name: p.name(), Arguments: Arguments(p.group())}
	case p.accept("OPTIMIZE"):
		return p.optimize()
	case p.accept("RESTORE"):
		return p.restore()
	case p.peek("VACUUM") && (p.rest.At(1).IsName() || p.rest.At(1).Is("default")):
		return p.vacuum()
	case p.peek("EXPLAIN"):
		return p.explain()
	}
	return nil
}

// begin takes each level below SERIALIZABLE for snapshot isolation.
func (p *parser) begin() *Begin {
	s := &Begin{}
	for p.more() {
		switch {
		case p.accept("READ", "ONLY"):
			s.ReadOnly = true
		case p.accept("READ", "WRITE"), p.accept(","), p.accept("ISOLATION", "LEVEL", "SERIALIZABLE"):
		case p.accept("ISOLATION", "LEVEL"):
			s.Snapshot = p.accept("SNAPSHOT") || p.accept("REPEATABLE", "READ") || p.accept("READ", "COMMITTED") || p.accept("READ", "UNCOMMITTED")
			if !s.Snapshot {
				p.expected("SERIALIZABLE or SNAPSHOT")
			}
		default:
			return s
		}
	}
	return s
}

// optimize reads OPTIMIZE t [WHERE …] [ZORDER BY (…)] as the call that it stands for.
func (p *parser) optimize() *Call {
	p.accept("TABLE")
	call := &Call{Name: Name{"rewrite_data_files"}, Arguments: []Option{{"table", Literal(p.name().SQL())}}}
	if p.accept("REWRITE", "DATA") { // as Athena has it
		p.expect("USING", "BIN_PACK")
	}
	if p.accept("WHERE") {
		call.Arguments = append(call.Arguments, Option{"where", Literal(p.span("a condition", "ZORDER").String())})
	}
	if p.accept("ZORDER", "BY") {
		call.Arguments = append(call.Arguments, Option{"sort_order", Literal("zorder(" + p.span("the columns").Unwrap().String() + ")")})
	}
	return call
}

// restore reads Delta's RESTORE t TO VERSION AS OF … as the call that it stands for.
func (p *parser) restore() *Call {
	p.accept("TABLE")
	call := &Call{Name: Name{"set_current_snapshot"}, Arguments: []Option{{"table", Literal(p.name().SQL())}}}
	p.accept("TO")
	switch travel := p.travel(); {
	case travel == nil || travel.Unit == "OFFSET":
		p.expected("TO VERSION AS OF or TO TIMESTAMP AS OF")
	case travel.Unit == "VERSION":
		call.Arguments = append(call.Arguments, Option{"ref", travel.Value})
	default:
		call.Name, call.Arguments = Name{"rollback_to_timestamp"}, append(call.Arguments, Option{"timestamp", travel.Value})
	}
	return call
}

// Vacuum is that of Athena and of Delta, if its table is a lake's.
type Vacuum struct {
	Target
	Retain *time.Duration
	DryRun bool
}

func (p *parser) vacuum() *Vacuum {
	p.take(1)
	s := &Vacuum{Target: Target{p.name()}}
	if p.peek("RETAIN") && p.rest.At(1).Text == "0" {
		p.take(2)
		s.Retain = new(time.Duration)
		p.acceptAny("DAYS", "HOURS", "MINUTES")
	} else if p.accept("RETAIN") {
		s.Retain = new(time.Duration(min(p.durationMS(), math.MaxInt64/int64(time.Millisecond))) * time.Millisecond)
	}
	s.DryRun = p.accept("DRY", "RUN")
	return s
}

func (p *parser) set() Statement {
	reset := p.take(1)[0].Is("RESET")
	p.acceptAny("GLOBAL", "SESSION", "LOCAL")
	s := &Set{Name: strings.ToLower(p.take(1).At(0).Value)}
	if !reset {
		p.acceptAny("=", "TO")
		if s.Value = p.span("a value"); len(s.Value) == 1 && s.Value[0].Is("DEFAULT") {
			s.Value = nil
		}
	}
	p.all()
	return s
}

func (p *parser) attach() Statement {
	s := &Attach{Replace: p.accept("OR", "REPLACE"), IfNotExists: p.accept("IF", "NOT", "EXISTS")}
	p.accept("DATABASE")
	if p.rest.At(0).Kind != String {
		return nil
	}
	if s.Path = p.value(); p.accept("AS") {
		s.Alias = p.value()
	}
	if p.more() {
		s.Options = p.options()
	}
	return s
}

func (p *parser) explain() *Explain {
	n := 1
	if p.rest.At(n).Is("ANALYZE", "ANALYSE") {
		n++
	}
	if p.rest.At(n).Is("(") && !p.startsQuery(n) {
		n = p.rest.Closing(n) + 1
	}
	prefix := p.take(n)
	return &Explain{Prefix: prefix, Analyze: prefix.Mentions("ANALYZE", "ANALYSE"), Body: p.span("a statement")}
}
