package syntax

import "strings"

// AlterTable is ALTER TABLE, and COMMENT ON a table or column.
type AlterTable struct {
	Target
	IfExists bool
	Actions  []any
}

// The actions of an AlterTable.
type (
	// AddColumn adds a column, or a field to a struct.
	AddColumn struct {
		Column
		Position
		IfNotExists bool
	}
	// DropColumn removes a column or field.
	DropColumn struct {
		Column   Name
		IfExists bool
	}
	// RenameColumn renames a column or field.
	RenameColumn struct {
		Column Name
		To     string
	}
	// SetType widens a column.
	SetType struct {
		Column Name
		Type   Tokens
	}
	// SetNotNull makes a column required or optional.
	SetNotNull struct {
		Column  Name
		NotNull bool
	}
	// SetDefault changes the value that inserts use; nil drops it.
	SetDefault struct {
		Column Name
		Value  Tokens
	}
	// SetComment describes a column, or with none the table; "" drops the comment.
	SetComment struct {
		Column  Name
		Comment string
	}
	// MoveColumn changes a column's place among its siblings.
	MoveColumn struct {
		Column Name
		Position
	}
	// SetPrimaryKey adds the primary key, or with no columns drops it.
	SetPrimaryKey struct {
		Columns     []string
		NotEnforced bool
	}
	// RenameTable renames the table.
	RenameTable struct{ To Name }
	// SwapWith exchanges the names of two tables.
	SwapWith struct{ Other Name }
	// SetPartitioning changes how new files are partitioned.
	SetPartitioning struct{ Terms []Term }
	// AddPartitionField partitions new files by one more term.
	AddPartitionField struct{ Term }
	// DropPartitionField partitions new files by one term less. A bare name may be the field's own.
	DropPartitionField struct{ Term }
	// SetSorting changes how new files are sorted.
	SetSorting struct{ Terms []Term }
	// SetProperties sets table properties.
	SetProperties struct{ Properties []Option }
	// SetClause sets a property by Snowflake's name for it.
	SetClause struct{ Name, Value string }
	// ResetProperties unsets table properties.
	ResetProperties struct{ Properties []Option }
	// CreateRef makes a branch or tag.
	CreateRef struct {
		Name                 string
		Tag                  bool
		Replace, IfNotExists bool
		Version              Tokens
		// The retention settings are 0 unless given.
		RetainMS, SnapshotAgeMS, MinSnapshots int64
	}
	// DropRef removes a branch or tag.
	DropRef struct {
		Name          string
		Tag, IfExists bool
	}
)

// Position is Spark's FIRST or AFTER. The zero Position is last.
type Position struct {
	First bool
	After string
}

func (p *parser) alter() Statement {
	if kind := p.kind(); kind != "" {
		return p.adjust(kind)
	}
	if p.accept("ICEBERG"); p.acceptAny("TABLE", "VIEW") == "" {
		return nil
	}
	s := &AlterTable{IfExists: p.accept("IF", "EXISTS")}
	if s.Table = p.name(); p.accept("WRITE") {
		s.Actions = []any{p.writeOrder()}
		return s
	}
	for _, action := range withoutAngles(p.span("what to change")).Split(",") {
		p.within(action, func(p *parser) { s.Actions = append(s.Actions, p.alterAction()...) })
	}
	return s
}

// writeOrder reads Spark's sort order, in which NULL is the smallest value.
func (p *parser) writeOrder() (s SetSorting) {
	if p.accept("UNORDERED") {
		return s
	}
	p.accept("LOCALLY")
	p.expect("ORDERED", "BY")
	for _, key := range p.span("a column").Unwrap().Split(",") {
		p.within(key, func(p *parser) {
			term := p.sortTerm()
			if !key.At(len(key) - 2).Is("NULLS") {
				term.NullsFirst = !term.Descending
			}
			s.Terms = append(s.Terms, term)
		})
	}
	return s
}

func (p *parser) alterAction() []any {
	var actions []any
	switch {
	case p.accept("ADD", "COLUMNS"):
		p.each(func(p *parser) { actions = append(actions, p.addColumn()) })
	case p.peek("DROP", "COLUMNS", "("):
		p.take(2)
		p.each(func(p *parser) { actions = append(actions, DropColumn{Column: p.name()}) })
	default:
		actions = append(actions, p.singleAction())
	}
	return actions
}

func (p *parser) singleAction() any {
	switch {
	case p.accept("DROP", "PRIMARY", "KEY"):
		return SetPrimaryKey{}
	case p.peek("ADD") && p.rest.At(1).Is("PRIMARY", "CONSTRAINT", "UNIQUE", "CHECK", "FOREIGN"):
		if p.take(1); p.accept("CONSTRAINT") {
			p.identifier()
		}
		if p.accept("PRIMARY", "KEY") {
			return SetPrimaryKey{p.identifiers(), p.notEnforced()}
		} else if p.more() {
			p.refuseConstraint()
		}
		p.expected("a constraint")
	case p.accept("ADD", "PARTITION", "FIELD"):
		return AddPartitionField{p.partitionTerm()}
	case p.accept("DROP", "PARTITION", "FIELD"):
		return DropPartitionField{p.term()}
	case p.accept("ADD"):
		p.accept("COLUMN")
		return p.addColumn()
	case p.peek("DROP") && p.rest.At(1).Is("BRANCH", "TAG") && len(p.rest) > 2:
		return DropRef{Tag: p.take(2)[1].Is("TAG"), IfExists: p.accept("IF", "EXISTS"), Name: p.value()}
	case p.accept("DROP"):
		p.accept("COLUMN")
		defer p.acceptAny("CASCADE", "RESTRICT")
		return DropColumn{IfExists: p.accept("IF", "EXISTS"), Column: p.name()}
	case p.accept("SWAP", "WITH"):
		return SwapWith{p.name()}
	case p.peek("SET") && p.rest.At(1).Is("ENABLE_SCHEMA_EVOLUTION", "DATA_RETENTION_TIME_IN_DAYS", "TARGET_FILE_SIZE"):
		name := strings.ToUpper(p.take(2)[1].Text)
		p.expect("=")
		return SetClause{name, p.value()}
	case p.accept("RENAME", "TO"):
		return RenameTable{p.name()}
	case p.accept("RENAME"):
		p.accept("COLUMN")
		column := p.name()
		p.expect("TO")
		return RenameColumn{column, p.identifier()}
	case p.accept("ALTER"):
		p.accept("COLUMN")
		return p.alterColumn(p.name())
	case p.accept("SET", "PARTITIONED", "BY"):
		return SetPartitioning{p.terms((*parser).partitionTerm)}
	case p.accept("RESET", "PARTITIONED", "BY"):
		return SetPartitioning{}
	case p.accept("SET", "SORTED", "BY"), p.accept("CLUSTER", "BY"):
		return SetSorting{p.terms((*parser).sortTerm)}
	case p.accept("RESET", "SORTED", "BY"):
		return SetSorting{}
	case p.accept("SET"):
		p.acceptAny("TBLPROPERTIES", "PROPERTIES")
		return SetProperties{p.options()}
	case p.acceptAny("RESET", "UNSET") != "":
		p.accept("TBLPROPERTIES")
		return ResetProperties{p.options()}
	case p.peek("REPLACE", "PARTITION", "FIELD"):
		p.unsupported("REPLACE PARTITION FIELD is not supported; write DROP PARTITION FIELD …, ADD PARTITION FIELD …")
	case p.peek("CREATE"), p.peek("REPLACE"):
		return p.createRef()
	default:
		p.expected("ADD, DROP, RENAME, ALTER, SET, RESET or CREATE")
	}
	return nil
}

func (p *parser) addColumn() AddColumn {
	return AddColumn{IfNotExists: p.accept("IF", "NOT", "EXISTS"), Column: p.column(), Position: p.position()}
}

func (p *parser) position() Position {
	if p.accept("AFTER") {
		return Position{After: p.identifier()}
	}
	return Position{First: p.accept("FIRST")}
}

func (p *parser) alterColumn(column Name) any {
	switch {
	case p.accept("TYPE"), p.accept("SET", "DATA", "TYPE"), p.accept("SET", "TYPE"):
		action := SetType{column, p.span("a type", "USING")}
		if p.more() {
			p.unsupported("ALTER … TYPE … USING is not supported, since it would rewrite the data; use CREATE OR REPLACE TABLE … AS")
		}
		return action
	case p.accept("SET", "NOT", "NULL"):
		return SetNotNull{column, true}
	case p.accept("DROP", "NOT", "NULL"):
		return SetNotNull{column, false}
	case p.accept("SET", "DEFAULT"):
		return SetDefault{column, p.span("a value")}
	case p.accept("DROP", "DEFAULT"):
		return SetDefault{Column: column}
	case p.accept("COMMENT"):
		return SetComment{column, p.value()}
	case !p.peek("FIRST") && !p.peek("AFTER"):
		p.expected("TYPE, SET, DROP, COMMENT, FIRST or AFTER")
	}
	return MoveColumn{column, p.position()}
}

func (p *parser) createRef() CreateRef {
	p.accept("CREATE")
	r := CreateRef{Replace: p.accept("OR", "REPLACE") || p.accept("REPLACE")}
	if r.Tag = p.accept("TAG"); !r.Tag {
		p.expect("BRANCH")
	}
	r.IfNotExists, r.Name = p.accept("IF", "NOT", "EXISTS"), p.value()
	if p.accept("AS", "OF", "VERSION") {
		r.Version = p.span("a snapshot id", "RETAIN", "WITH")
	}
	if p.accept("RETAIN") {
		r.RetainMS = p.durationMS()
	}
	if p.accept("WITH", "SNAPSHOT", "RETENTION") {
		if p.rest.At(1).Is("SNAPSHOTS") {
			r.MinSnapshots = p.count()
			p.expect("SNAPSHOTS")
		}
		if p.more() {
			r.SnapshotAgeMS = p.durationMS()
		}
	}
	return r
}

func (p *parser) durationMS() int64 {
	count := p.count()
	minutes := map[string]int64{"DAYS": 24 * 60, "HOURS": 60, "MINUTES": 1}[p.acceptAny("DAYS", "HOURS", "MINUTES")]
	if minutes == 0 {
		p.expected("DAYS, HOURS or MINUTES")
	}
	return count * minutes * 60_000
}

func (p *parser) comment() Statement {
	kind := p.acceptAny("TABLE", "COLUMN", "VIEW")
	if kind == "" {
		return nil
	}
	s, action := &AlterTable{Target: Target{p.name()}}, SetComment{}
	if kind == "COLUMN" {
		if len(s.Table) < 2 {
			return nil
		}
		s.Table, action.Column = s.Table.Qualifier(), Name{s.Table.Last()}
	}
	if p.expect("IS"); !p.accept("NULL") {
		action.Comment = p.value()
	}
	s.Actions = []any{action}
	return s
}
