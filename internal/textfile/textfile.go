// Package textfile turns bytes into text, and finds out how a person's CSV or JSON file is written.
//
// The encoding comes from a byte-order mark or from the user, and is never guessed;
// no byte is replaced. Of the layout and the types, the package decides only what a
// sample shows beyond doubt. Where two readings would give different rows, it
// returns a Doubt that names the line and the value.
package textfile

// SampleSize is how much of a file is looked at.
const SampleSize = 1 << 20

// OrInACopy goes before a message's last remedy, if only COPY has that.
const OrInACopy = ", or in a COPY "

// Doubt says that a file cannot be read without an option.
type Doubt struct {
	Line           int
	Cause          string
	Option, Values string
	Value          string // by which to find the line, if that is not known
}

func (d *Doubt) Error() string { return d.Cause }
