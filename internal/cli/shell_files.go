package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// redirect sends results to a file, or with no path to where they went at first.
func (s *shell) redirect(path string) (err error) {
	var file *os.File
	if path != "" {
		if file, err = os.Create(path); err != nil {
			return err
		}
	}
	if s.redirected != nil {
		err, s.out = s.redirected.Close(), s.screen
	}
	if s.redirected = file; file != nil {
		s.screen, s.out = s.out, file
	}
	return err
}

// edit has the user's editor change the last statement, and runs what it saves.
func (s *shell) edit(ctx context.Context) error {
	file, err := os.CreateTemp("", "eider-*.sql")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }() // It is among the temporary files.
	_, err = file.WriteString(s.last)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	// The variable is a command line, and the file's name reaches it as an argument.
	editor := exec.CommandContext(s.signals.alive, "/bin/sh", "-c", cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")+` "$1"`, "sh", file.Name())
	editor.Stdout, editor.Stderr = s.err, s.err
	if terminal, is := s.in.(*os.File); is {
		editor.Stdin = terminal
	}
	if err := editor.Run(); err != nil {
		return fmt.Errorf("the editor failed, so nothing was run: %w", err)
	}
	edited, err := os.ReadFile(file.Name())
	if err != nil {
		return err
	} else if strings.TrimSpace(string(edited)) == strings.TrimSpace(s.last) {
		fmt.Fprintln(s.err, "The text was not changed, so it was not run.")
		return nil
	}
	s.last = string(edited)
	if _, stopped := s.runScript(ctx, source{reader: bytes.NewReader(edited)}); stopped {
		return errors.New("the rest of the text was not run")
	}
	return nil
}
