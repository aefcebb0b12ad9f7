package oidc

import (
	"strings"

	"github.com/eider-lake/eider/internal/access"
)

// claims are what a provider says of somebody.
type claims map[string]any

// find takes a name as it is, since some are URLs, and failing that as a path such as realm_access.roles.
func (c claims) find(name string) any {
	if value, found := c[name]; found {
		return value
	}
	outer, inner, _ := strings.Cut(name, ".")
	if nested, isObject := c[outer].(map[string]any); isObject {
		return claims(nested).find(inner)
	}
	return nil
}

func (p *Provider) person(subject string, said claims) (access.Person, error) {
	person := access.Person{Issuer: p.config.Issuer, Subject: subject, Name: subject}
	if subject == "" {
		return person, refused("the token has no subject")
	}
	// At many providers anybody can enter any address. Some spell the flag as text.
	unproven := p.config.NameClaim == "email" && said["email_verified"] != true && said["email_verified"] != "true"
	if name, _ := said.find(p.config.NameClaim).(string); name != "" && !unproven {
		person.Name = name
	}
	groups := said.find(p.config.GroupsClaim)
	list, isList := groups.([]any)
	if !isList && groups != nil {
		list = []any{groups}
	}
	if groups != nil {
		person.Groups = []string{}
	}
	for _, group := range list {
		name, isText := group.(string)
		if !isText {
			return person, refused("the claim %s must hold a name, or a list of names", p.config.GroupsClaim)
		}
		person.Groups = append(person.Groups, name)
	}
	return person, nil
}
