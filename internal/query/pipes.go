package query

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// spool is a pipe's content, kept as a file: a statement may bind and read its files more than once.
type spool struct {
	pipe, file string
	remove     func()
}

type spooled []spool

func (s *spooled) remove() {
	for _, spool := range *s {
		spool.remove()
	}
	*s = nil
}

// SpoolPipes makes the statement read a file wherever it reads a pipe, such as /dev/stdin.
func (st *Statement) SpoolPipes() error {
	if st.Lakes.Host != nil {
		return nil
	}
	var edits []syntax.Edit
	for i, t := range st.Tokens {
		read := st.Tokens.At(i-1).Is("FROM", "JOIN") || st.Tokens.At(i-1).Is("(") && strings.HasPrefix(strings.ToLower(st.Tokens.At(i-2).Text), "read_")
		if t.Kind != syntax.String || !read {
			continue
		}
		known := slices.IndexFunc(st.pipes, func(s spool) bool { return s.pipe == t.Value })
		if info, err := os.Stat(t.Value); known < 0 && (err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0) {
			continue
		} else if known < 0 {
			known = len(st.pipes)
			if err := st.spool(t.Value); err != nil {
				return failure.IO.Errorf("cannot read the pipe %s into the cache folder: %w", t.Value, err)
			}
		}
		edits = append(edits, syntax.Edit{Start: i, End: i + 1, With: syntax.Words(syntax.Quote(st.pipes[known].file))})
	}
	st.Tokens = st.Tokens.Apply(edits)
	return nil
}

func (st *Statement) spool(pipe string) error {
	folder, remove, err := st.Lakes.Cache.Scratch()
	if err != nil {
		return err
	}
	file := filepath.Join(folder, filepath.Base(pipe))
	st.pipes = append(st.pipes, spool{pipe, file, remove})
	in, err := os.Open(pipe)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.Create(file)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
