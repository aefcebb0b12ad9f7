package ddl

import (
	"cmp"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/storage/routing"
	"github.com/eider-lake/eider/internal/syntax"
)

// CreateSecret runs CREATE SECRET.
func CreateSecret(st *query.Statement, s *syntax.CreateSecret) error {
	if s.Persistent {
		return failure.Unsupported.Errorf("secrets are kept in memory only; for lasting credentials use the cloud's own variables or files")
	}
	secret := routing.Secret{Options: map[string]string{}}
	for _, option := range s.Options {
		name, values := strings.ToLower(option.Name), []syntax.Tokens{option.Value}
		if name == "scope" && option.Value.At(0).Is("[", "(") {
			values = option.Value[1:max(1, len(option.Value)-1)].Split(",")
		}
		for _, value := range values {
			text, err := optionValue(st, name, value)
			if err != nil {
				return err
			}
			switch name {
			case "type":
				secret.Type = strings.ToLower(text)
			case "provider":
				secret.Provider = strings.ToLower(text)
			case "scope":
				secret.Scope = append(secret.Scope, text)
			default:
				secret.Options[name] = text
			}
		}
	}
	if secret.Type == "" {
		return failure.Invalid.Errorf("a secret needs a TYPE, such as s3")
	}
	secret.Name = strings.ToLower(cmp.Or(s.Name, "__default_"+secret.Type))
	if err := st.Lakes.Router.AddSecret(secret, s.Replace); !s.IfNotExists || !failure.Is(err, failure.Exists) {
		return err
	}
	return nil
}

// DropSecret runs DROP SECRET.
func DropSecret(st *query.Statement, s *syntax.DropSecret) error {
	if err := st.Lakes.Router.DropSecret(strings.ToLower(s.Name)); !s.IfExists || !failure.Is(err, failure.NotFound) {
		return err
	}
	return nil
}
