package output

import (
	"bytes"
	"io"
	"os"

	"github.com/eider-lake/eider/internal/failure"
)

const spoolMemory = 8 << 20

// spool keeps output that cannot be printed yet: the newest part in memory,
// and the rest in a temporary file.
type spool struct {
	memory  bytes.Buffer
	file    *os.File
	spilled int64
}

func (s *spool) Write(p []byte) (int, error) {
	if s.memory.Len() >= spoolMemory {
		if err := s.spill(); err != nil {
			return 0, failure.IO.Errorf("keep a long result in a temporary file: %w", err)
		}
	}
	return s.memory.Write(p)
}

func (s *spool) spill() error {
	if s.file == nil {
		file, err := os.CreateTemp("", "eider-result-")
		if err != nil {
			return err
		}
		s.file = file
		// Where an open file can be unlinked, not even a kill leaves it behind.
		_ = os.Remove(file.Name())
	}
	n, err := s.memory.WriteTo(s.file)
	s.spilled += n
	return err
}

// Reader returns everything that was written.
func (s *spool) Reader() io.Reader {
	if s.file == nil {
		return &s.memory
	}
	return io.MultiReader(io.NewSectionReader(s.file, 0, s.spilled), &s.memory)
}

func (s *spool) Close() {
	if s.file != nil {
		s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}
