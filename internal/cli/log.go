package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/eider-lake/eider/internal/inspect"
	"github.com/eider-lake/eider/internal/jsonout"
	"github.com/eider-lake/eider/internal/output"
	"github.com/eider-lake/eider/internal/spell"
)

func newLogCommand(std streams, flags *settings) *cobra.Command {
	var (
		format string
		limit  uint
	)
	command := &cobra.Command{
		Use:   "log TABLE",
		Short: "List a table's snapshots, newest first",
		Long: `List a table's snapshots, newest first. A * marks those that led to its current state.

TABLE is a name, a table's folder or a metadata file. The folder may also be that
of a Delta Lake or Hudi table. With a name such as t.branch_b, only the snapshots
that led to that branch or tag are listed.`,
		Example: "  eider log trips\n  eider log -n 5 --format json s3://bucket/trips",
		Args:    oneArgument(tableArgument),
		RunE:    runLook(std, flags, func(l *look, name string) error { return l.log(name, format, limit) }),
	}
	declareFormat(command, &format, output.Formats[1:]...)
	command.Flags().UintVarP(&limit, "limit", "n", 0, "list only the newest `N`")
	return command
}

// log lists a table's snapshots: all of them if limit is zero.
func (l *look) log(name, format string, limit uint) error {
	t, err := l.noting(l.session.BrowseHistory(l.ctx, name))
	if err != nil {
		return err
	}
	log := inspect.Log(t.Metadata)
	if t.Ref != "" {
		head, err := t.Version("")
		if err != nil {
			return err
		}
		line := map[int64]bool{}
		for s := range t.Metadata.Ancestry(head.Snapshot) {
			line[s.ID] = true
		}
		log = slices.DeleteFunc(log, func(c inspect.Commit) bool { return !line[c.ID] })
	}
	if limit > 0 {
		log = log[:min(limit, uint(len(log)))]
	}
	if format == textFormat {
		_, err = fmt.Fprintln(l.stdout, logText(log))
		return err
	}
	return output.Printer{Format: output.Format(format)}.Print(l.stdout, logColumns, logRows(log, isTerminal(l.out), output.Format(format).TakesJSON()))
}

func logText(log []inspect.Commit) string {
	if len(log) == 0 {
		return "The table has no snapshots."
	}
	lines := [][]string{{"  snapshot", "time", "operation", "rows", "files", "delete files", "writer", "refs", "message"}}
	for _, c := range log {
		mark, refs, counts := " ", slices.Clone(c.Branches), inspect.Counts{}
		if c.OnMain {
			mark = "*"
		}
		for _, tag := range c.Tags {
			refs = append(refs, "tag "+tag)
		}
		if c.Counts != nil {
			counts = *c.Counts
		}
		line := []string{
			fmt.Sprint(mark, " ", c.ID), inspect.FormatTime(c.Time), c.Operation, c.Effect(), counts.DataFiles.String(), counts.DeleteFiles.String(),
			c.Writer, strings.Join(refs, ", "), c.Message,
		}
		for i := range line {
			line[i] = spell.Visible(line[i])
		}
		lines = append(lines, line)
	}
	return strings.Join(inspect.Align(lines), "\n")
}

var logColumns = func() (columns []output.Column) {
	for column := range strings.SplitSeq("snapshot_id BIGINT,parent_id BIGINT,sequence_number BIGINT,time VARCHAR,operation VARCHAR,"+
		"added_rows BIGINT,removed_rows BIGINT,added_files BIGINT,removed_files BIGINT,added_delete_files BIGINT,removed_delete_files BIGINT,"+
		"added_equality_deletes BIGINT,writer VARCHAR,branches JSON,tags JSON,on_main BOOLEAN,message VARCHAR", ",") {
		name, typeName, _ := strings.Cut(column, " ")
		columns = append(columns, output.Column{Name: name, Type: typeName, Numeric: typeName == "BIGINT"})
	}
	return columns
}()

// logRows gives programs the names as they are, and a terminal what is visible of them.
func logRows(log []inspect.Commit, visible, asJSON bool) output.Rows {
	number := func(n int64) *string { return new(strconv.FormatInt(n, 10)) }
	name := func(s string) *string {
		if s == "" {
			return nil
		}
		if visible {
			s = spell.Visible(s)
		}
		return &s
	}
	text := func(s string) *string {
		cell := name(s)
		if cell != nil && asJSON {
			*cell = string(jsonout.String(nil, *cell))
		}
		return cell
	}
	names := func(refs []string) *string {
		texts := []*string{}
		for _, ref := range refs {
			texts = append(texts, name(ref))
		}
		data, _ := json.Marshal(texts) // Strings always encode.
		return new(string(data))
	}
	return func() ([]*string, error) {
		if len(log) == 0 {
			return nil, io.EOF
		}
		c := log[0]
		log = log[1:]
		var parent *string
		if c.ParentID != nil {
			parent = number(*c.ParentID)
		}
		counts := make([]*string, 7)
		if n := c.Counts; n != nil {
			counts = []*string{
				number(n.Rows.Added), number(n.Rows.Removed), number(n.DataFiles.Added), number(n.DataFiles.Removed),
				number(n.DeleteFiles.Added), number(n.DeleteFiles.Removed), number(n.KeysDeleted),
			}
		}
		return slices.Concat(
			[]*string{number(c.ID), parent, number(c.Sequence), text(inspect.FormatTime(c.Time)), text(c.Operation)}, counts,
			[]*string{text(c.Writer), names(c.Branches), names(c.Tags), new(strconv.FormatBool(c.OnMain)), text(c.Message)},
		), nil
	}
}
