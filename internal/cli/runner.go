package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/output"
)

// runner runs statements in one session, and prints what comes of them.
type runner struct {
	streams
	settings
	session session
	// outputClosed is set once the reader of standard output has gone.
	outputClosed bool
	// straggler is closed once the last statement that was given up has ended, and has left the session.
	straggler chan struct{}
}

// run runs one statement and prints its result. The caller reports an error.
func (r *runner) run(ctx context.Context, statement string) error {
	start := time.Now()
	spareProcessor(statement)
	stopProgress := startProgress(r.err, r.session.Progress)
	err := r.unlessStalled(ctx, func(ctx context.Context) error { return r.runAndPrint(ctx, statement, stopProgress) })
	stopProgress()
	if r.timer && err == nil && !r.outputClosed {
		fmt.Fprintf(r.err, "Time: %.3f s\n", time.Since(start).Seconds())
	}
	return err
}

// unlessStalled leaves a canceled statement to itself if it does not stop. The next one waits for it.
func (r *runner) unlessStalled(ctx context.Context, run func(context.Context) error) error {
	if r.busy() {
		fmt.Fprintln(r.err, "Waiting for the canceled statement to stop.")
		select {
		case <-r.straggler:
		case <-ctx.Done():
			return errInterrupted
		}
	}
	done, stalled := make(chan struct{}), make(chan struct{})
	var outcome error
	go func() {
		defer close(done)
		outcome = run(engine.OnStall(ctx, sync.OnceFunc(func() { close(stalled) })))
	}()
	select {
	case <-done:
		return outcome
	case <-stalled:
		r.straggler = done
		return failure.Canceled.Errorf("the statement was canceled")
	}
}

// busy reports whether a statement that was given up still has the session.
func (r *runner) busy() bool {
	select {
	case <-r.straggler:
		r.straggler = nil
	default:
	}
	return r.straggler != nil
}

func (r *runner) runAndPrint(ctx context.Context, statement string, stopProgress func()) error {
	result, err := r.session.Run(ctx, statement)
	if err != nil {
		return err
	}
	printer := output.Printer{Format: r.format, ScreenWidth: terminalWidth(r.out)}
	next := result.NextText
	if r.format.TakesJSON() {
		next = result.NextJSON
	}
	out, shared := r.stdout(ctx), !isRegularFile(r.out) // Even a pipe often leads to the same screen.
	err = printer.Print(writerFunc(func(data []byte) (int, error) {
		if shared {
			stopProgress()
		}
		return out(data)
	}), result.columns, next)
	if closeErr := result.Close(); err == nil {
		err = closeErr
	}
	for _, notice := range result.notices {
		stopProgress()
		fmt.Fprintf(r.err, "Notice: %s\n", notice)
	}
	if err == nil && ctx.Err() != nil {
		stopProgress()
		r.noteLateInterrupt()
	}
	if errors.Is(err, errOutputClosed) {
		return nil
	}
	return err
}

func (r *runner) noteLateInterrupt() {
	outcome := "any change it made is committed"
	if r.session.InTransaction() {
		outcome = "its transaction is still open"
	}
	fmt.Fprintf(r.err, "Interrupted too late: the statement finished, and %s.\n", outcome)
}

// report prints a statement's error: as its line in the results format, else on standard error.
func (r *runner) report(ctx context.Context, place string, err error) {
	if r.format == output.Results && output.PrintErrorLine(r.stdout(ctx), err) == nil {
		return
	}
	fmt.Fprintf(r.err, "Error: %s%v%s\n", place, err, whyMissing(err, r.engine))
}

var errOutputClosed = errors.New("standard output is closed")

// stdout returns standard output, with errors in the user's terms, and such
// that a reader that has stalled cannot hold up an interrupt.
func (r *runner) stdout(ctx context.Context) writerFunc {
	return func(p []byte) (int, error) {
		n, err := await(ctx, time.Second, func() (int, error) { return r.out.Write(p) })
		switch {
		case err == nil:
			return n, nil
		case errors.Is(err, errInterrupted):
			return n, fmt.Errorf("%w while printing; any change the statement made stands", err)
		case errors.Is(err, syscall.EPIPE) || errors.Is(err, io.ErrClosedPipe):
			r.outputClosed = true
			return n, errOutputClosed
		}
		return n, failure.IO.Errorf("the statement ran, but its result was not printed: %w", err)
	}
}

type writerFunc func(p []byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
