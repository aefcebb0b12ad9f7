package editor

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// historyLength is how many entries are remembered. The file is cut back when it holds twice as many.
const historyLength = 1000

// history keeps entries in a file that only its owner can read, one quoted
// entry a line. Shells that run together append to the same file.
type history struct {
	entries  []string
	path     string // "" once the file has failed
	secret   func(entry string) bool
	warnings io.Writer
}

func openHistory(secret func(string) bool, warnings io.Writer) *history {
	h := &history{secret: secret, warnings: warnings}
	path, err := historyPath()
	if err == nil {
		h.path = path
		err = h.load()
	}
	h.giveUpOn(err)
	return h
}

func historyPath() (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "eider", "history"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "eider", "history"), err
}

// giveUpOn warns once, after which the history lasts only for this session.
func (h *history) giveUpOn(err error) {
	if err != nil {
		fmt.Fprintf(h.warnings, "Warning: the history is not saved: %v\n", err)
		h.path = ""
	}
}

func (h *history) load() error {
	data, err := os.ReadFile(h.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	lines := strings.Split(strings.TrimSuffix(string(data), "\n"), "\n")
	kept := lines[max(0, len(lines)-historyLength):]
	for _, line := range kept {
		if entry, err := strconv.Unquote(line); err == nil {
			h.entries = append(h.entries, entry)
		}
	}
	if len(lines) < 2*historyLength {
		return nil
	}
	shorter := fmt.Sprintf("%s.%d", h.path, os.Getpid())
	if err := os.WriteFile(shorter, []byte(strings.Join(kept, "\n")+"\n"), 0o600); err != nil {
		return errors.Join(err, os.Remove(shorter))
	}
	return os.Rename(shorter, h.path)
}

func (h *history) save(entry string) error {
	if err := os.MkdirAll(filepath.Dir(h.path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strconv.Quote(entry) + "\n")
	return errors.Join(err, file.Close())
}

// The methods below make history a readline.History.

func (h *history) Write(entry string) (int, error) {
	if entry = strings.TrimSpace(entry); !h.secret(entry) {
		h.entries = append(h.entries, entry)
		if h.path != "" {
			h.giveUpOn(h.save(entry))
		}
	}
	return len(h.entries), nil
}

func (h *history) GetLine(i int) (string, error) {
	if i < 0 || i >= len(h.entries) {
		return "", fmt.Errorf("the history has no entry %d", i)
	}
	return h.entries[i], nil
}

func (h *history) Len() int { return len(h.entries) }

func (h *history) Dump() any { return h.entries }
