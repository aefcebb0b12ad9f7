package query

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// translate puts an error of DuckDB's in the user's terms: their names and their text, never generated SQL.
func (st *Statement) translate(err error) error {
	if !st.incomplete || st.Tx.Explicit {
		err = st.Scope.Explain(st.Ctx, err)
	}
	e, fromDuckDB := errors.AsType[*duck.Error](err)
	if !fromDuckDB {
		return err
	}
	place, placed := locate(st.text, e.Before, e.After)
	at := func(err error) error {
		if placed {
			return failure.At(err, place)
		}
		return err
	}
	if instead := st.missingTable(e); instead != nil {
		return at(instead)
	} else if instead := st.withheld(e); instead != nil {
		return instead
	}
	message := strings.Replace(err.Error(), e.Message, st.Plain(e.Message), 1)
	if advice := lackingExtension(e); advice != nil {
		return advice
	}
	if e.Type == "Parser" && strings.HasPrefix(e.After, ":") && !strings.HasPrefix(e.After, "::") {
		message += "\nFor a field of a JSON value, write payload->'id', or payload->>'id' for its text."
	}
	if st.readsTables && strings.Contains(e.Message, `"rowid"`) {
		message += "\nIn an Iceberg or DuckLake table, (filename, file_row_number) identifies a row."
	}
	if message += st.missingMacro(e); placed && !syntax.HoldsSecret(st.text) {
		message += caret(st.text, place.From, st.text[place.From:place.To])
	}
	return at(failure.KindOf(err).Errorf("%s", message))
}

// missingTable says what became of a table that DuckDB lacks, or whose schema it lacks: it has only some of a lake's.
func (st *Statement) missingTable(e *duck.Error) error {
	if e.MissingTable != "" {
		return cmp.Or(st.Missing(func(name syntax.Name) bool { return strings.EqualFold(name.Last(), e.MissingTable) }), st.NoSuchTable(syntax.Name{e.MissingTable}))
	}
	return st.Missing(func(name syntax.Name) bool {
		return len(name) > 1 && strings.Contains(e.Message, name[len(name)-2:].String()+`" does not exist because schema`)
	})
}

// lackingExtension takes the place of DuckDB's advice to install one, which cannot be followed.
func lackingExtension(e *duck.Error) error {
	_, rest, advises := strings.Cut(e.Message, "INSTALL ")
	if !advises || e.Type == "Parser" || !strings.Contains(strings.ToLower(e.Message), "extension") {
		return nil
	}
	extension := strings.Trim(strings.Fields(rest + " ?")[0], `;"'.`)
	instead := ""
	if extension == "postgres" || extension == "postgres_scanner" {
		instead = "; ATTACH the database with (TYPE postgres), and query its tables"
	}
	return failure.Unsupported.Errorf("this needs DuckDB's %s extension, which eider does not have and cannot load%s", extension, instead)
}

// HiddenPrefix starts the names of the columns that we add to a query.
const HiddenPrefix = "eider$"

// Plain takes our own names out of a message.
func (st *Statement) Plain(message string) string {
	for from, to := range st.aliases {
		message = strings.ReplaceAll(message, from, to)
	}
	message = strings.ReplaceAll(message, `Values list "`, `Table "`) // A replaced table is a subquery to DuckDB.
	for _, spool := range st.pipes {
		message = strings.ReplaceAll(message, spool.file, spool.pipe)
	}
	if strings.Contains(message, "CSV Error") { // The reader's options that follow are ours as much as the user's.
		if cause, options, found := strings.Cut(message, "\n  file = "); found {
			file, _, _ := strings.Cut(options, "\n")
			message = file + ": " + cause
		}
	}
	lines := strings.Split(message, "\n")
	for i, line := range lines {
		if label, list, isList := strings.Cut(line, ": "); isList && strings.HasPrefix(label, "Candidate") {
			names := slices.DeleteFunc(strings.Split(list, ", "), func(name string) bool { return strings.Contains(name, HiddenPrefix) })
			if lines[i] = label + ": " + strings.Join(names, ", "); len(names) == 0 {
				lines[i] = ""
			}
		}
		lines[i], _, _ = strings.Cut(lines[i], " when casting from source column "+HiddenPrefix)
		lines[i], _, _ = strings.Cut(lines[i], ` when casting from source column "`+HiddenPrefix)
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// ShowAs makes errors say a user's name for one of ours.
func (st *Statement) ShowAs(ours, theirs string) {
	if st.aliases == nil {
		st.aliases = map[string]string{}
	}
	st.aliases[ours] = theirs
}

// locate finds where in the user's text a fault lies, given the text around it in what DuckDB ran.
// That holds the user's text piece by piece, so the place that shares most of its surroundings is the one.
func locate(text, before, after string) (place failure.Place, found bool) {
	tokens, _ := syntax.Tokenize(after[:min(len(after), 200)])
	if len(tokens) == 0 || len(text) > 1<<20 {
		return place, false
	}
	word, best, bestScore, tie := tokens[0].Text, -1, 0, false
	for from := 0; ; from++ {
		i := strings.Index(text[from:], word)
		if i < 0 {
			break
		}
		from += i
		score := sharedPrefix(text[from:], after) + sharedSuffix(text[:from], before)
		if tie = score == bestScore || tie && score < bestScore; score > bestScore {
			best, bestScore = from, score
		}
	}
	if best < 0 || tie || bestScore < len(word)+2 && (strings.EqualFold(word, "CAST") || tokens[0].Kind == syntax.Symbol) || strings.EqualFold(word, "CAST") && bestScore < 12 {
		return place, false
	}
	return failure.Place{From: best, To: best + len(word)}, true
}

func sharedPrefix(a, b string) (n int) {
	for n < min(len(a), len(b), 200) && a[n] == b[n] {
		n++
	}
	return n
}

func sharedSuffix(a, b string) (n int) {
	for n < min(len(a), len(b), 200) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}

func caret(text string, at int, word string) string {
	const context = 60
	left := []rune(text[strings.LastIndexByte(text[:at], '\n')+1 : at])
	rest, _, _ := strings.Cut(text[at:], "\n")
	right := []rune(strings.TrimRight(rest, "\r"))
	if len(left) > context {
		left = append([]rune("..."), left[len(left)-context:]...)
	}
	if len(right) > context {
		right = append(right[:context], []rune("...")...)
	}
	lead := fmt.Sprintf("LINE %d: %s", strings.Count(text[:at], "\n")+1, strings.ReplaceAll(string(left), "\t", " "))
	return "\n\n" + lead + string(right) + "\n" + strings.Repeat(" ", utf8.RuneCountInString(lead)) + strings.Repeat("^", min(utf8.RuneCountInString(word), len(right)))
}
