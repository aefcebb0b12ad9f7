package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/eider-lake/eider/internal/cli/output"
	"github.com/eider-lake/eider/internal/spell"
)

const (
	progressDelay    = 500 * time.Millisecond
	progressInterval = 100 * time.Millisecond
	progressBarWidth = 24
	eraseToLineEnd   = "\x1b[K"
)

// progress is the line that shows, on a terminal, how far a long statement has come.
type progress struct {
	// stop returns once the line is erased. It may be called again.
	stop func()
}

func startProgress(screen io.Writer, state func() (phase string, fraction float64)) *progress {
	if !isScreen(screen) {
		return &progress{stop: func() {}}
	}
	stopping := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() { drawProgress(screen, state, stopping) })
	return &progress{stop: sync.OnceFunc(func() {
		close(stopping)
		drawing.Wait()
	})}
}

// stopBefore returns a writer that erases the line before it writes to w.
func (p *progress) stopBefore(w io.Writer) writerFunc {
	return func(data []byte) (int, error) {
		p.stop()
		return w.Write(data)
	}
}

func drawProgress(screen io.Writer, state func() (string, float64), stopping <-chan struct{}) {
	start := time.Now()
	select {
	case <-stopping:
		return
	case <-time.After(progressDelay):
	}
	defer fmt.Fprint(screen, "\r"+eraseToLineEnd)
	for {
		phase, fraction := state()
		// A line that wrapped could not be erased, and the terminal may add "^C" to it.
		line := output.Shorten(progressLine(phase, fraction, time.Since(start)), terminalWidth(screen)-3)
		fmt.Fprint(screen, "\r"+line+eraseToLineEnd)
		select {
		case <-stopping:
			return
		case <-time.After(progressInterval):
		}
	}
}

func progressLine(phase string, fraction float64, elapsed time.Duration) string {
	line := fmt.Sprintf("%5.1f s  %s", elapsed.Seconds(), spell.Visible(cmp.Or(phase, "running")))
	if fraction >= 0 {
		fraction = min(fraction, 1)
		filled := int(fraction * progressBarWidth)
		line += fmt.Sprintf("  %s%s %3d%%", strings.Repeat("█", filled), strings.Repeat("░", progressBarWidth-filled), int(fraction*100))
	}
	return line
}
