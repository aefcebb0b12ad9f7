package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/output"
)

// narrator shows statements as it runs them. After an error it does nothing more.
type narrator struct {
	ctx    context.Context
	runner *runner
	err    error
}

// narrate tells a story in a session of a new engine.
func narrate(ctx context.Context, std streams, options engine.Options, story func(*narrator)) error {
	return withRunner(context.WithoutCancel(ctx), std, settings{engine: options, format: output.Table}, func(r *runner) exitStatus {
		n := &narrator{ctx: ctx, runner: r}
		story(n)
		switch {
		case r.outputClosed:
			return statusFailed
		case n.err != nil:
			return std.fail(n.err)
		}
		return 0
	})
}

func (n *narrator) stopped() bool {
	if n.err == nil && n.ctx.Err() != nil {
		n.err = errInterrupted
	}
	return n.err != nil || n.runner.outputClosed
}

func (n *narrator) say(format string, args ...any) {
	if !n.stopped() {
		_, n.err = fmt.Fprintf(n.runner.stdout(n.ctx), format+"\n", args...)
	}
}

func (n *narrator) heading(text string) {
	if isScreen(n.runner.out) {
		n.say("\n\x1b[1m== %s\x1b[0m", text)
	} else {
		n.say("\n== %s", text)
	}
}

// show prints a statement, its result and its time.
func (n *narrator) show(format string, args ...any) {
	statement := fmt.Sprintf(format, args...)
	n.say("\n> %s;", strings.ReplaceAll(statement, "\n", "\n  "))
	start := time.Now()
	if !n.stopped() {
		n.err = n.runner.run(n.ctx, statement)
	}
	n.say("Time: %.3f s", time.Since(start).Seconds())
}

// tree draws the files of a table's current snapshot.
func (n *narrator) tree(name string) {
	if n.say("\n$ eider tree %s", name); n.stopped() {
		return
	}
	r := n.runner
	n.err = (&treeFlags{format: textFormat}).run(&look{streams: r.streams, ctx: n.ctx, session: r.session.(embeddedSession).Session, stdout: r.stdout(n.ctx)}, name)
}

// value runs a query without showing it, and returns its first cell.
func (n *narrator) value(query string) string {
	if n.stopped() {
		return ""
	}
	result, err := n.runner.session.Run(n.ctx, query)
	if err != nil {
		n.err = err
		return ""
	}
	defer result.Close()
	row, err := result.NextText()
	if failure.IsEnd(err) || (err == nil && row[0] == nil) {
		err = fmt.Errorf("%s gave no value", query)
	}
	if n.err = err; err != nil {
		return ""
	}
	return *row[0]
}
