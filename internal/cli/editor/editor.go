// Package editor reads the shell's entries from a terminal: with multi-line
// editing, history and completion where the terminal allows, and plainly elsewhere.
//
// It knows no SQL; Config tells it what it needs.
package editor

// Editor reads entries, each of one or more lines.
type Editor interface {
	// Read returns the next entry, "" if the user dropped it, or io.EOF.
	Read() (string, error)
	// Close gives the terminal back, even while a Read is waiting.
	Close()
}

// Words is what Tab may insert in an entry.
type Words struct {
	Keywords []string // take the case of what was typed
	Names    []string // stand as they are, with any qualifier
	Columns  []string // may follow a qualifier that no name starts with
}

// Config describes the language that is typed.
type Config struct {
	Prompt func() string
	// Finished reports whether Enter ends the entry, rather than adding a line.
	Finished func(entry string) bool
	Words    func(entry string) Words
	// Path, if not nil, returns the start of a file's name that the text before the cursor ends in.
	Path func(before string) (path string, is bool)
	// Secret reports whether an entry must stay out of the history.
	Secret func(entry string) bool
}
