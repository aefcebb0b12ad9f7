package access

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/failure"
)

// PolicyChange is a policy to make, or the place of one on a table. That goes by ids, so it holds in every snapshot and under any name.
type PolicyChange struct {
	catalog.Policy
	Replace bool   `json:"replace,omitempty"`
	Cascade bool   `json:"cascade,omitempty"`
	UUID    string `json:"uuid,omitempty"`
	Fields  []int  `json:"fields,omitempty"`
	Label   string `json:"label,omitempty"` // the table and the columns, in words
}

// PolicyNoun names a kind of policy.
func PolicyNoun(masks bool) string {
	if masks {
		return "masking policy"
	}
	return "row access policy"
}

// storedPolicy returns the name, the kind and the parameters of the one that the command names, or nil.
func (c change) storedPolicy() []string {
	rows := c.Query(`SELECT name, masks, parameters FROM eider_policies WHERE catalog_name = ?1`)
	i := slices.IndexFunc(rows, func(row []string) bool { return strings.EqualFold(row[0], c.name) })
	if i < 0 {
		return nil
	}
	if masks := rows[i][1] == "1"; masks != c.Policy.Masks {
		c.Fail(failure.Invalid.Errorf("%s is a %s, not a %s", quoted(rows[i][0]), PolicyNoun(masks), PolicyNoun(c.Policy.Masks)))
	}
	return rows[i]
}

func (c change) needPolicy() string {
	if stored := c.storedPolicy(); stored != nil {
		return stored[0]
	} else if !c.Lenient {
		c.Fail(errNoSuch(PolicyNoun(c.Policy.Masks), c.name))
	}
	return ""
}

const rulesOfPolicy = ` FROM eider_rules WHERE catalog_name = ?1 AND policy = ?2`

func (c change) createPolicy() string {
	p, name := c.Policy, c.name
	switch stored := c.storedPolicy(); {
	case stored == nil:
	case c.Lenient:
		return ""
	case !p.Replace:
		c.Fail(failure.Exists.Errorf("%s %s already exists", PolicyNoun(p.Masks), quoted(stored[0])))
	case !strings.EqualFold(stored[2], p.Parameters) && c.Exists(`SELECT 1`+rulesOfPolicy, stored[0]):
		c.Fail(failure.Invalid.Errorf("%s %s is in use, so its parameters must stay (%s)", PolicyNoun(p.Masks), quoted(stored[0]), stored[2]))
	default:
		name = stored[0]
	}
	c.Exec(`DELETE FROM eider_policies WHERE catalog_name = ?1 AND name = ?2`, name)
	c.Exec(`INSERT INTO eider_policies VALUES (?1, ?2, ?3, ?4, ?5, ?6)`, name, p.Masks, p.Parameters, p.Body, p.Namespace)
	return quoted(name)
}

func (c change) dropPolicy() string {
	name := c.needPolicy()
	if uses := c.Query(`SELECT label`+rulesOfPolicy, name); len(uses) > 0 && !c.Policy.Cascade {
		c.Fail(failure.Invalid.Errorf("%s %s guards %s; take it off there, or add CASCADE", PolicyNoun(c.Policy.Masks), quoted(name), uses[0][0]))
	}
	c.Exec(`DELETE`+rulesOfPolicy, name)
	c.Exec(`DELETE FROM eider_policies WHERE catalog_name = ?1 AND name = ?2`, name)
	return quoted(name)
}

func (p PolicyChange) fields() string {
	data, _ := json.Marshal(p.Fields) // Numbers always encode.
	return string(data)
}

func (c change) removeMask() bool {
	return c.Exec(`DELETE FROM eider_rules WHERE catalog_name = ?1 AND table_uuid = ?2 AND fields = ?3
		AND policy IN (SELECT name FROM eider_policies WHERE catalog_name = ?1 AND masks = 1)`, c.Policy.UUID, c.Policy.fields()) > 0
}

func (c change) setPolicy() string {
	name := c.needPolicy()
	if c.Policy.Masks {
		c.removeMask()
	}
	c.Exec(`INSERT INTO eider_rules VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO NOTHING`, c.Policy.UUID, name, c.Policy.fields(), c.Policy.Label)
	return quoted(name) + " ON " + c.Policy.Label
}

func (c change) unsetPolicy() string {
	if c.Policy.Masks && !c.removeMask() || !c.Policy.Masks && c.Exec(`DELETE`+rulesOfPolicy+` AND table_uuid = ?3`, c.needPolicy(), c.Policy.UUID) == 0 {
		c.Fail(failure.NotFound.Errorf("%s has no such %s", c.Policy.Label, PolicyNoun(c.Policy.Masks)))
	}
	return quoted(c.name) + " ON " + c.Policy.Label
}

// TableRules has the policies on each table that has any, by its UUID.
type TableRules map[string][]catalog.Rule

// TableRules reads them all.
func (r Rules) TableRules(ctx context.Context) (TableRules, error) {
	rows, err := r.QuerySessions(ctx, `SELECT table_uuid, fields, name, masks, parameters, body, namespace
		FROM eider_rules AS r JOIN eider_policies AS p ON p.catalog_name = ?1 AND name = policy WHERE r.catalog_name = ?1 ORDER BY name, fields`)
	rules := TableRules{}
	for _, row := range rows {
		rule := catalog.Rule{Policy: catalog.Policy{Name: row[2], Masks: row[3] == "1", Parameters: row[4], Body: row[5], Namespace: row[6]}}
		if err := json.Unmarshal([]byte(row[1]), &rule.Fields); err != nil {
			return nil, failure.Corrupt.Errorf("the columns of policy %s cannot be read: %w", quoted(rule.Name), err)
		}
		rules[row[0]] = append(rules[row[0]], rule)
	}
	if len(rules) == 0 || err != nil {
		return rules, err
	}
	lineage, err := r.Lineage(ctx)
	for rules.inherit(lineage) {
	}
	return rules, err
}

// inherit passes the policies on what materialized views have read one step down, and reports whether any was new.
// A view does without one if it has the same mask, or any row access policy, of its own.
func (rules TableRules) inherit(lineage []sqlcat.Reading) (grew bool) {
	for _, read := range lineage {
		for _, rule := range rules[read.Source] {
			unused := rule.Masks && !rule.Inherited && read.Field != 0 && read.Field != rule.Fields[0]
			if !unused && !slices.ContainsFunc(rules[read.View], func(own catalog.Rule) bool { return own.Name == rule.Name || !own.Masks && !rule.Masks }) {
				rules[read.View], grew = slices.Insert(rules[read.View], 0, catalog.Rule{Policy: rule.Policy, Inherited: true}), true
			}
		}
	}
	return grew
}

// Binding returns those that bind a principal on a table.
func (rules TableRules) Binding(p *Principal, table Object, uuid string) []catalog.Rule {
	if p.Can(All, table) {
		return nil
	}
	return rules[uuid]
}
