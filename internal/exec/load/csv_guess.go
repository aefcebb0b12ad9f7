package load

import (
	"cmp"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/textfile"
)

// guessCSV gives the load the columns of all the files, by name, in types that give every value back.
func (l *load) guessCSV(files []*csvFile) error {
	var guesses []textfile.Guess
	var names []string
	places, respelled := map[string]int{}, map[int]bool{}
	for _, f := range files {
		filled, own, err := f.agreeWith(files[0])
		if err = cmp.Or(err, f.profileAll()); err != nil {
			return f.explain(err)
		}
		decimalComma := f.usesDecimalComma()
		for i, c := range filled {
			field, known := places[strings.ToLower(own[i])]
			if !known {
				field, places[strings.ToLower(own[i])] = len(guesses), len(guesses)
				guesses, l.fields = append(guesses, textfile.Guess{}), append(l.fields, iceberg.Field{Name: own[i]})
			}
			column := slices.IndexFunc(f.columns, func(other csvColumn) bool { return other.name == c.name })
			guess, spelling, err := c.profile.Guess(decimalComma && f.sheet == nil)
			if f.holdsText(column) {
				guess, spelling = textfile.Text, textfile.Spelling{}
			} else if err != nil {
				return f.explain(f.placed(column, err))
			}
			c.field, c.spelling, guesses[field] = field, spelling, guesses[field].With(guess)
			respelled[field] = respelled[field] || spelling != (textfile.Spelling{})
		}
		names = append(names, f.name)
	}
	for i, guess := range guesses {
		l.fields[i].Type = guess.Type()
	}
	l.guessBeside(names)
	l.keepText(respelled)
	return nil
}

// agreeWith names the columns of a later file of a glob, so that its first row does not become columns of a new table.
func (f *csvFile) agreeWith(first *csvFile) (filled []*csvColumn, names []string, err error) {
	filled, names = f.filledColumns()
	_, theirs := first.filledColumns()
	finder, shared := textfile.NewFinder(theirs), map[int]bool{}
	if f.layout.Header == nil && len(names) == len(theirs) {
		return filled, theirs, nil
	}
	for _, name := range names { // An exact spelling comes first.
		if j := finder.Find(name); j >= 0 && strings.EqualFold(theirs[j], name) {
			shared[j] = true
		}
	}
	for i, name := range names {
		if j := finder.Find(name); j >= 0 && !shared[j] {
			names[i], shared[j] = theirs[j], true
		}
	}
	if len(shared) == 0 {
		err = failure.Invalid.Errorf("line %d: it has none of the columns of %s (%s), so one of them may lack a header; make the table first and use COPY, or read them with read_csv and union_by_name = true",
			f.layout.Skip+1, first.name, strings.Join(theirs, ", "))
	}
	return filled, names, err
}

// profileAll looks at every value of the file.
func (f *csvFile) profileAll() error {
	for i := range f.columns {
		f.columns[i].profile = new(textfile.Profile)
	}
	f.Report("reading types")
	defer f.Report("running")
	return f.DB.EachColumnOfText(f.Ctx, "FROM "+f.text(), func(column int, text string) bool {
		profile := f.columns[column].profile
		profile.Add(text)
		return !profile.IsText()
	})
}
