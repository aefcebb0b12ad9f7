package syntax

import (
	"slices"
	"strings"
)

// What a COPY INTO does about a file with a bad row.
const (
	AbortStatement = "ABORT_STATEMENT"
	SkipFile       = "SKIP_FILE"
	Continue       = "CONTINUE"
)

// CopyInto is Snowflake's COPY INTO a table.
type CopyInto struct {
	Target
	Columns []string
	// From and Pattern are expressions.
	From, Pattern Tokens
	Files         []string
	Format        []Option
	OnError       string
	Force, ByName bool
}

var copyIntoClauses = []string{"PATTERN", "FILES", "FILE_FORMAT", "ON_ERROR", "FORCE", "MATCH_BY_COLUMN_NAME", "PURGE", "VALIDATION_MODE", "FILEFORMAT", "CREDENTIALS", "STORAGE_INTEGRATION"}

func (p *parser) copyInto() *CopyInto {
	s := &CopyInto{OnError: AbortStatement}
	if p.rest.At(0).Kind == String || p.peek("@") {
		p.unsupported("COPY INTO loads a table; to write files, use COPY (query) TO 'path'")
	}
	if s.Table = p.name(); p.peek("(") {
		s.Columns = p.identifiers()
	}
	if p.expect("FROM"); p.peek("@") {
		p.unsupported("there are no stages; give COPY INTO a folder, such as 's3://bucket/orders/'")
	} else if p.peek("(") && p.startsQuery(0) {
		p.unsupported("COPY INTO takes a folder, not a query; load a plain table, and transform its rows with a STREAM or a MATERIALIZED VIEW")
	}
	s.From = p.span("a folder", copyIntoClauses...)
	for p.more() {
		p.copyIntoClause(s)
		p.accept(",")
	}
	return s
}

func (p *parser) copyIntoClause(s *CopyInto) {
	switch {
	case p.accept("PATTERN", "="):
		s.Pattern = p.span("a regular expression", copyIntoClauses...)
	case p.accept("FILES", "="):
		p.each(func(p *parser) { s.Files = append(s.Files, p.value()) })
	case p.accept("FILE_FORMAT", "="):
		p.within(p.group(), func(p *parser) { s.Format = p.fileFormat() })
	case p.accept("FILEFORMAT", "="): // as Databricks has it
		s.Format = []Option{{"type", p.take(1)}}
	case p.accept("ON_ERROR", "="):
		if s.OnError = strings.ToUpper(p.value()); !slices.Contains([]string{AbortStatement, SkipFile, Continue}, s.OnError) {
			p.unsupported("ON_ERROR must be ABORT_STATEMENT, SKIP_FILE or CONTINUE, not %s", s.OnError)
		}
	case p.accept("FORCE"):
		s.Force = p.flag()
	case p.accept("MATCH_BY_COLUMN_NAME", "="):
		s.ByName = !strings.EqualFold(p.value(), "NONE")
	case p.accept("PURGE"):
		if p.flag() {
			p.unsupported("COPY INTO never deletes the files that it has loaded; it remembers them instead")
		}
	case p.peek("VALIDATION_MODE"):
		p.unsupported(`VALIDATION_MODE is not supported; run BEGIN, COPY INTO with ON_ERROR = CONTINUE, a query of "table$loads", and ROLLBACK`)
	case p.peek("CREDENTIALS"), p.peek("STORAGE_INTEGRATION"):
		p.unsupported("COPY INTO takes no keys; give them with CREATE SECRET, or the AWS variables")
	default:
		p.expected("PATTERN, FILES, FILE_FORMAT, ON_ERROR, FORCE or MATCH_BY_COLUMN_NAME")
	}
}

// fileFormat reads NAME = value pairs, which need no commas between them.
func (p *parser) fileFormat() (options []Option) {
	for p.more() {
		option := Option{Name: strings.ToLower(p.value())}
		if p.expect("="); p.peek("(") {
			option.Value = p.take(p.rest.Closing(0) + 1)
		} else if option.Value = p.take(1); len(option.Value) == 0 {
			p.expected("a value")
		}
		options = append(options, option)
		p.accept(",")
	}
	return options
}
