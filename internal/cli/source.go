package cli

import (
	"fmt"
	"io"
	"os"
)

// source is a script: text that was typed, a file, or standard input.
type source struct {
	path   string // "" for typed text, "-" for standard input
	reader io.Reader
	file   *os.File
}

func (s *source) open(stdin io.Reader) (err error) {
	switch s.path {
	case "":
		return nil
	case "-":
		s.reader = newTextDecoder(stdin)
		return nil
	}
	if info, err := os.Stat(s.path); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder, not a script", s.path)
	}
	if s.file, err = os.Open(s.path); err != nil {
		return err
	}
	s.reader = newTextDecoder(s.file)
	return nil
}

func (s *source) close() {
	if s.file != nil {
		s.file.Close()
	}
}

// place is what goes before a message about a statement that starts on line.
func (s *source) place(line int) string {
	switch s.path {
	case "":
		return ""
	case "-":
		return fmt.Sprintf("stdin:%d: ", line)
	}
	return fmt.Sprintf("%s:%d: ", s.path, line)
}
