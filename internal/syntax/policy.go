package syntax

// Policy is what an Access says of a masking or a row access policy, in Snowflake's words.
type Policy struct {
	Masks, Replace, Cascade bool
	Parameters, Body        Tokens
	Columns                 []string // of the table that it is put on or taken off
}

// policyStatement returns nil, having consumed nothing, if the statement is another kind.
func (p *parser) policyStatement() *Access {
	if p.peek("SHOW", "MASKING", "POLICIES") || p.peek("SHOW", "ROW", "ACCESS", "POLICIES") {
		return &Access{Verb: "show_policies", Policy: &Policy{Masks: p.all()[1].Is("MASKING")}}
	}
	if !p.rest.At(0).Is("CREATE", "DROP", "ALTER") || p.rest.Index("POLICY") == len(p.rest) {
		return nil
	}
	trial, s := &parser{rest: p.rest}, &Access{Policy: &Policy{}}
	switch {
	case trial.accept("CREATE"):
		s.Policy.Replace = trial.accept("OR", "REPLACE")
		trial.createPolicy(s)
	case trial.accept("DROP") && trial.policyKind(s, "drop_policy"):
		s.Lenient, s.Names = trial.accept("IF", "EXISTS"), []string{trial.identifier()}
		s.Policy.Cascade = trial.acceptAny("CASCADE", "RESTRICT") == "CASCADE"
	case trial.accept("ALTER", "TABLE"):
		s.On, s.Object = "TABLE", trial.name()
		trial.alterPolicy(s)
	}
	if s.Verb == "" {
		return nil
	}
	*p = *trial
	return s
}

// policyKind gives the statement its verb, if the words for a kind of policy follow.
func (p *parser) policyKind(s *Access, verb string) bool {
	if s.Policy.Masks = p.accept("MASKING", "POLICY"); s.Policy.Masks || p.accept("ROW", "ACCESS", "POLICY") {
		s.Verb = verb
	}
	return s.Verb != ""
}

func (p *parser) createPolicy(s *Access) {
	if !p.policyKind(s, "create_policy") {
		return
	}
	s.Lenient, s.Names = p.accept("IF", "NOT", "EXISTS"), []string{p.identifier()}
	p.expect("AS")
	s.Policy.Parameters = p.group()
	if len(s.Policy.Parameters) == 0 {
		p.expected("a parameter")
	}
	for _, parameter := range s.Policy.Parameters.Split(",") {
		p.within(parameter, func(p *parser) {
			p.identifier()
			p.span("a type")
		})
	}
	p.expect("RETURNS")
	p.span("a type", "->") // A mask's result takes its column's.
	p.expect("->")
	s.Policy.Body = p.part("an expression", "FROM", ",")
}

func (p *parser) alterPolicy(s *Access) {
	switch {
	case p.accept("ADD") && p.peek("ROW") && p.policyKind(s, "set_policy"):
		s.Names = []string{p.identifier()}
		p.expect("ON")
		s.Policy.Columns = p.identifiers()
	case p.accept("DROP") && p.peek("ROW") && p.policyKind(s, "unset_policy"):
		s.Names = []string{p.identifier()}
	case p.acceptAny("ALTER", "MODIFY") != "":
		p.accept("COLUMN")
		s.Policy.Columns = []string{p.identifier()}
		if p.accept("UNSET") && p.peek("MASKING") && p.policyKind(s, "unset_policy") {
			s.Names = []string{"mask"}
		} else if p.accept("SET") && p.peek("MASKING") && p.policyKind(s, "set_policy") {
			if s.Names = []string{p.identifier()}; p.accept("USING") {
				p.unsupported("a mask takes one column; USING is not supported")
			}
			p.accept("FORCE")
		}
	}
}
