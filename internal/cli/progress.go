package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/eider-lake/eider/internal/output"
	"github.com/eider-lake/eider/internal/spell"
)

const (
	progressDelay    = 500 * time.Millisecond
	progressInterval = 100 * time.Millisecond
	progressBarWidth = 24
	eraseToLineEnd   = "\x1b[K"
)

// startProgress shows, on a terminal, how far a long statement has come. stop returns once the line is erased, and may be called again.
func startProgress(screen io.Writer, state func() (phase string, fraction float64)) (stop func()) {
	if !isScreen(screen) {
		return func() {}
	}
	stopping := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() { drawProgress(screen, state, stopping) })
	return sync.OnceFunc(func() {
		close(stopping)
		drawing.Wait()
	})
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
