package syntax

import (
	"slices"
	"strings"
)

// CreateSchema is CREATE SCHEMA, or Spark's CREATE NAMESPACE.
type CreateSchema struct {
	Name                 Name
	Replace, IfNotExists bool
	Properties           []Option
	Clone                Name
	CloneAt              *Travel
}

// DropSchema is DROP SCHEMA.
type DropSchema struct {
	Name              Name
	IfExists, Cascade bool
}

// CreateView is CREATE VIEW, when not temporary.
type CreateView struct {
	Target
	Replace, IfNotExists, Secure bool
	Columns                      []string
	Query                        Tokens
}

// DropTable is DROP TABLE or DROP VIEW.
type DropTable struct {
	Target
	View, IfExists, Purge bool
}

// CreateMacro is CREATE MACRO or FUNCTION, when not temporary.
type CreateMacro struct {
	Name                 Name
	Replace, IfNotExists bool
	Definition           Tokens // from its parameters on
}

// DropMacro is DROP MACRO or FUNCTION.
type DropMacro struct {
	Name     Name
	IfExists bool
}

// CreateOther makes something that only DuckDB keeps: anything temporary, a type, a sequence or an index.
type CreateOther struct {
	What      string // "" for a kind that eider does not know
	Temporary bool
	Name      Name // of an index, its table's
}

// CreateVolume is Snowflake's CREATE EXTERNAL VOLUME.
type CreateVolume struct {
	Name                 string
	Replace, IfNotExists bool
	// Settings holds the volume's and its first location's, by their names in upper case.
	Settings map[string]string
}

// DropVolume is DROP EXTERNAL VOLUME.
type DropVolume struct {
	Name     string
	IfExists bool
}

// CreateSecret is CREATE SECRET.
type CreateSecret struct {
	Name                             string
	Replace, IfNotExists, Persistent bool
	Options                          []Option
}

// DropSecret is DROP SECRET.
type DropSecret struct {
	Name     string
	IfExists bool
}

func (p *parser) create() Statement {
	replace := p.accept("OR", "REPLACE")
	p.acceptAny("LOCAL", "GLOBAL")
	lifetime := p.acceptAny("TEMP", "TEMPORARY", "PERSISTENT")
	if kind := p.kind(); kind != "" {
		if lifetime != "" {
			p.unsupported("a %s cannot be temporary", kind)
		}
		return p.createPipeline(kind, replace)
	}
	switch {
	case p.accept("SECRET"):
		return p.createSecret(replace, lifetime == "PERSISTENT")
	case lifetime != "":
		return &CreateOther{What: strings.ToUpper(p.all().At(0).Text), Temporary: true}
	case p.accept("TABLE"):
		return p.createTable(replace, false)
	case p.accept("ICEBERG", "TABLE"):
		return p.createTable(replace, true)
	case p.accept("VIEW"):
		return p.createView(replace)
	case p.accept("SECURE", "VIEW"):
		s := p.createView(replace)
		s.Secure = true
		return s
	case p.accept("RECURSIVE", "VIEW"):
		return p.createView(replace).recursive()
	case p.acceptAny("MACRO", "FUNCTION") != "":
		return &CreateMacro{Replace: replace, IfNotExists: p.accept("IF", "NOT", "EXISTS"), Name: p.name(), Definition: p.span("its parameters")}
	case p.acceptAny("SCHEMA", "NAMESPACE") != "":
		s := &CreateSchema{Replace: replace, IfNotExists: p.accept("IF", "NOT", "EXISTS"), Name: p.name()}
		if p.accept("CLONE") {
			s.Clone, s.CloneAt = p.name(), p.travel()
		} else if p.accept("WITH") {
			s.Properties = p.options()
		}
		return s
	case p.accept("EXTERNAL", "VOLUME"):
		return p.createVolume(replace)
	}
	p.accept("UNIQUE")
	s := &CreateOther{What: p.acceptAny("TYPE", "SEQUENCE", "INDEX")}
	if p.accept("IF", "NOT", "EXISTS"); s.What == "INDEX" {
		p.until("ON")
		p.accept("ON")
	}
	s.Name, _ = p.all().NameAt(0)
	return s
}

func (p *parser) createView(replace bool) *CreateView {
	s := &CreateView{Replace: replace, IfNotExists: p.accept("IF", "NOT", "EXISTS")}
	if s.Table = p.name(); p.peek("(") {
		s.Columns = p.identifiers()
	}
	p.expect("AS")
	s.Query = p.span("a query")
	return s
}

// recursive makes the view's name that of a recursive CTE in its own query.
func (s *CreateView) recursive() *CreateView {
	if s.Table == nil || s.Columns == nil {
		return s
	}
	before, _ := Tokenize("WITH RECURSIVE " + ForceQuote(s.Table.Last()) + " (" + strings.Join(QuoteAll(s.Columns), ", ") + ") AS (")
	after, _ := Tokenize(") SELECT * FROM " + ForceQuote(s.Table.Last()))
	s.Query, s.Columns = slices.Concat(before, s.Query, after), nil
	return s
}

func (p *parser) createSecret(replace, persistent bool) *CreateSecret {
	s := &CreateSecret{Replace: replace, Persistent: persistent, IfNotExists: p.accept("IF", "NOT", "EXISTS")}
	if !p.peek("(") {
		s.Name = p.identifier()
	}
	s.Options = p.options()
	return s
}

func (p *parser) createVolume(replace bool) *CreateVolume {
	s := &CreateVolume{Replace: replace, IfNotExists: p.accept("IF", "NOT", "EXISTS"), Name: p.value(), Settings: map[string]string{}}
	p.volumeSettings("", s.Settings)
	return s
}

// volumeSettings reads NAME = value pairs. Those in a nested group get its name as a prefix.
func (p *parser) volumeSettings(prefix string, into map[string]string) {
	for p.more() {
		name := strings.ToUpper(p.value())
		p.expect("=")
		switch {
		case name == "STORAGE_LOCATIONS":
			for i, location := range p.group().Split(",") {
				settings := into
				if i > 0 {
					settings = map[string]string{}
				}
				p.within(location.Unwrap(), func(p *parser) { p.volumeSettings("", settings) })
			}
		case p.peek("("):
			p.within(p.group(), func(p *parser) { p.volumeSettings(name+".", into) })
		default:
			into[prefix+name] = p.value()
		}
		p.accept(",")
	}
}

func (p *parser) drop() Statement {
	if kind := p.kind(); kind != "" {
		return &DropPipeline{Kind: kind, IfExists: p.accept("IF", "EXISTS"), Name: p.name(), Force: kind == Mirror && p.accept("FORCE")}
	}
	if p.accept("ICEBERG"); p.rest.At(1).Is("SECRET") {
		p.acceptAny("PERSISTENT", "TEMPORARY")
	}
	switch what := p.acceptAny("TABLE", "VIEW", "SCHEMA", "NAMESPACE", "SECRET", "EXTERNAL", "MACRO", "FUNCTION"); what {
	case "TABLE", "VIEW":
		s := &DropTable{View: what == "VIEW", IfExists: p.accept("IF", "EXISTS")}
		s.Table = p.name()
		p.acceptAny("CASCADE", "RESTRICT")
		s.Purge = p.accept("PURGE")
		return s
	case "SCHEMA", "NAMESPACE":
		return &DropSchema{IfExists: p.accept("IF", "EXISTS"), Name: p.name(), Cascade: p.acceptAny("CASCADE", "RESTRICT") == "CASCADE"}
	case "MACRO", "FUNCTION":
		p.accept("TABLE")
		defer p.acceptAny("CASCADE", "RESTRICT")
		return &DropMacro{IfExists: p.accept("IF", "EXISTS"), Name: p.name()}
	case "SECRET":
		return &DropSecret{IfExists: p.accept("IF", "EXISTS"), Name: p.identifier()}
	case "EXTERNAL":
		p.expect("VOLUME")
		return &DropVolume{IfExists: p.accept("IF", "EXISTS"), Name: p.value()}
	}
	return nil
}
