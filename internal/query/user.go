package query

import (
	"strings"

	"github.com/eider-lake/eider/internal/syntax"
)

// userCalls answers current_user, its synonyms and is_role_in_session. They are put in as constants, which no macro can take the place of.
func (w *rewriter) userCalls() error {
	tokens, host := w.tree.Tokens, w.lakes.Host
	for i, t := range tokens {
		switch {
		case t.Kind != syntax.Word && t.Kind != syntax.QuotedName || tokens.At(i-1).Is(".", "AS", "MACRO", "FUNCTION"):
		case t.Names("is_role_in_session") && tokens.At(i+1).Is("(") && tokens.Closing(i+1) < len(tokens):
			opening := "coalesce(true, '' = lower(" // The lake's own user has every role.
			if host != nil {
				opening = "list_contains(CAST([" + strings.Join(syntax.QuoteTexts(host.User().Roles), ", ") + "] AS VARCHAR[]), lower("
			}
			w.edit(i, i+2, opening)
			w.edit(tokens.Closing(i+1), tokens.Closing(i+1)+1, "))")
		case host != nil && t.Is("current_user", "session_user", "current_role"):
			end := i + 1
			if tokens[end:].HasPrefix("(", ")") {
				end += 2
			}
			w.edit(i, end, "CAST("+syntax.Quote(host.User().Name)+" AS VARCHAR)")
		}
	}
	return nil
}
