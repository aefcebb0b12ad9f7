package query

import (
	"cmp"
	"errors"
	"slices"
	"strings"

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
	instead := insteadOfExtension[strings.TrimSuffix(extension, "_scanner")]
	return failure.Unsupported.Errorf("this needs DuckDB's %s extension, which eider does not have and cannot load%s", extension, instead)
}

var insteadOfExtension = map[string]string{
	"postgres": "; ATTACH the database with (TYPE postgres), and query its tables",
	"avro":     "; eider's own read_avro takes a path or a list of paths",
	"azure":    "; eider reaches Azure by itself, with what CREATE SECRET (TYPE azure, …) gives it",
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
