package syntax

import "strings"

// Access is a statement about users, roles, grants or policies.
type Access struct {
	Verb       string   // its leading keywords, as in create_user, grant_role or revoke
	Names      []string // the user or role to make or drop, or the grantees
	Lenient    bool     // IF EXISTS, or IF NOT EXISTS
	Role       string
	Privileges []string
	On         string // CATALOG, SCHEMA, TABLE or VOLUME
	Object     Name   // nil for the current catalog
	Policy     *Policy
}

// access returns nil, having consumed nothing, if the statement is another kind.
func (p *parser) access() *Access {
	if s := p.policyStatement(); s != nil {
		return s
	}
	first, second := p.rest.At(0), p.rest.At(1)
	s := &Access{Verb: strings.ToLower(first.Text + "_" + second.Text)}
	switch {
	case first.Is("CREATE", "DROP") && second.Is("USER", "ROLE"):
		p.take(2)
		s.Lenient = first.Is("CREATE") && p.accept("IF", "NOT", "EXISTS") || first.Is("DROP") && p.accept("IF", "EXISTS")
		if s.Names = []string{p.principal()}; p.rest.Mentions("PASSWORD", "IDENTIFIED") {
			p.unsupported("a user has no password; CREATE USER makes a client id and a secret")
		}
	case p.accept("ALTER", "USER"):
		s.Verb, s.Names = "reset_secret", []string{p.principal()}
		p.expect("RESET", "SECRET")
	case first.Is("GRANT", "REVOKE"):
		p.grant(s)
	case first.Is("SHOW") && second.Is("GRANTS", "USERS", "ROLES", "POLICIES") && !p.rest.At(2).Is("."):
		if p.take(2); second.Is("GRANTS") && p.acceptAny("TO", "FOR") != "" {
			s.Names = []string{p.grantee()}
		}
	default:
		return nil
	}
	return s
}

func (p *parser) grant(s *Access) {
	preposition := "TO"
	if s.Verb = strings.ToLower(p.take(1)[0].Text); s.Verb == "revoke" {
		preposition = "FROM"
	}
	if p.accept("ROLE") {
		s.Verb, s.Role = s.Verb+"_role", p.principal()
	} else {
		p.privileges(s, preposition)
	}
	p.expect(preposition)
	for more := true; more; more = p.accept(",") {
		s.Names = append(s.Names, p.grantee())
	}
}

func (p *parser) privileges(s *Access, preposition string) {
	for more := true; more; more = p.accept(",") {
		privilege := p.acceptAny("SELECT", "MODIFY", "CREATE", "ALL")
		if privilege == "" {
			p.expected("ROLE, or one of the privileges SELECT, MODIFY, CREATE and ALL")
		}
		s.Privileges = append(s.Privileges, privilege)
		p.accept("PRIVILEGES")
	}
	if p.expect("ON"); p.accept("EXTERNAL", "VOLUME") {
		s.On, s.Object = "VOLUME", Name{p.value()}
		return
	}
	if next := p.rest.At(1); !next.Is(preposition, ".") {
		if kind := p.kind(); kind != "" {
			if s.On, s.Object = "TABLE", p.name(); p.err == nil {
				s.Object[len(s.Object)-1] += Suffix(kind)
			}
			return
		}
	}
	switch s.On = p.acceptAny("CATALOG", "SCHEMA", "NAMESPACE", "TABLE", "VIEW"); s.On {
	case "NAMESPACE":
		s.On = "SCHEMA"
	case "VIEW", "":
		s.On = "TABLE"
	}
	if s.On != "CATALOG" || !p.peek(preposition) {
		s.Object = p.name()
	}
}

func (p *parser) grantee() string {
	if p.rest.At(1).IsName() || p.rest.At(1).Kind == String {
		p.acceptAny("USER", "ROLE")
	}
	return p.principal()
}

func (p *parser) principal() string {
	if p.rest.At(0).Kind == String {
		return p.value()
	}
	return p.identifier()
}
