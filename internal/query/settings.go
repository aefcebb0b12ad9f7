package query

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/idle"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

const (
	guessingSetting      = "unsafe_enable_version_guessing"
	formatVersionSetting = "iceberg_default_format_version"
	messageSetting       = format.MessageKey
	skippingSetting      = "eider_skipping"
)

// ownSettings holds eider's settings, with their defaults.
var ownSettings = map[string]string{guessingSetting: "false", formatVersionSetting: "2", messageSetting: "", skippingSetting: "true"}

// defaultOf also knows the settings that are accepted and do nothing.
func defaultOf(name string) (value string, known bool) {
	if value, known = ownSettings[name]; known {
		return value, true
	}
	return idle.Default(name)
}

func (s *Session) setting(name string) string {
	if value, set := s.settings[name]; set {
		return value
	}
	value, _ := defaultOf(name)
	return value
}

func isSwitch(name string) bool {
	value, _ := defaultOf(name)
	return syntax.IsBoolean(value)
}

func (s *Session) switchedOn(name string) bool { return syntax.IsTrue(s.setting(name)) }

// DefaultFormatVersion is that of a new table that names none.
func (s *Session) DefaultFormatVersion() int {
	version, _ := strconv.Atoi(s.setting(formatVersionSetting)) // SET has checked it.
	return version
}

// Constant returns the value of an expression as text. A bare word stands for itself.
func (st *Statement) Constant(value syntax.Tokens) (string, error) {
	if text, plain := (syntax.Option{Value: value}).Text(); plain {
		return text, nil
	}
	values, err := st.Evaluate([]syntax.Tokens{value})
	if err != nil || values[0] == nil {
		return "", cmp.Or(err, failure.Invalid.Errorf("a setting or option cannot be NULL"))
	}
	return *values[0], nil
}

// Evaluate returns the values of expressions as text.
func (st *Statement) Evaluate(values []syntax.Tokens) ([]*string, error) {
	query := syntax.Tokens{{Kind: syntax.Word, Text: "SELECT"}}
	for _, value := range values {
		if name, end := value.NameAt(0); name != nil && end == len(value) {
			value = syntax.SQL(AsText(value))
		}
		query = slices.Concat(query, syntax.SQL("CAST(("), value, syntax.SQL(") AS VARCHAR),"))
	}
	sql, err := st.SQL(append(query, syntax.SQL("NULL")...))
	if err != nil {
		return nil, err
	}
	run := st.Rows
	if st.resolving { // The session's connection is busy.
		run = func(sql string) ([][]any, error) { return st.DB.Table(st.Ctx, sql) }
	}
	rows, err := run(sql)
	texts := make([]*string, len(values))
	for i := 0; i < len(texts) && err == nil; i++ {
		if text, notNull := rows[0][i].(string); notNull {
			texts[i] = &text
		}
	}
	return texts, err
}

// RunSet runs SET and RESET.
func (st *Statement) RunSet(s *syntax.Set) (*Result, error) {
	_, own := defaultOf(s.Name)
	_, storage := st.Lakes.Router.Setting(s.Name)
	if !own && !storage && !slices.Contains([]string{"search_path", "schema", "cache_local_files", "disabled_optimizers"}, s.Name) {
		result, err := st.PassThrough()
		if err == nil && slices.Contains([]string{"timezone", "time", "calendar"}, s.Name) {
			st.zone, err = st.Conn.ZoneChanged(st.Ctx)
		} else if err != nil && strings.Contains(err.Error(), "unrecognized configuration parameter") {
			if near := spell.Suggest(s.Name, slices.Collect(maps.Keys(ownSettings))); near != "" { // DuckDB knows only its own.
				err = failure.KindOf(err).Errorf("there is no setting %s%s", s.Name, near)
			}
		}
		return result, err
	}
	value := ""
	if s.Value != nil {
		var err error
		if value, err = st.Constant(s.Value); err != nil {
			return nil, err
		}
	}
	switch {
	case s.Name == "cache_local_files" && syntax.IsTrue(value):
		return nil, failure.Unsupported.Errorf("cache_local_files cannot be turned on: DuckDB would cache the holes in partly fetched files")
	case s.Name == "disabled_optimizers":
		return NoResult, st.DB.DisableOptimizers(st.Ctx, value)
	case s.Name == "search_path" || s.Name == "schema":
		return NoResult, st.setSearchPath(value)
	case storage && s.Value == nil:
		st.Lakes.Router.Reset(s.Name)
	case storage:
		_, err := st.Lakes.Router.Set(s.Name, value)
		return NoResult, err
	case s.Value == nil:
		delete(st.settings, s.Name)
	case own:
		return NoResult, st.setOwn(s.Name, value)
	}
	return NoResult, nil
}

func (st *Statement) setOwn(name, value string) error {
	switch {
	case name == formatVersionSetting && !slices.Contains([]string{"1", "2", "3"}, value):
		return failure.Invalid.Errorf("%s must be 1, 2 or 3, not '%s'", name, value)
	case isSwitch(name) && !syntax.IsBoolean(value):
		return failure.Invalid.Errorf("%s must be true or false, not '%s'", name, value)
	}
	st.settings[name] = value
	return nil
}

// settingCalls answers current_setting('name') for the settings that DuckDB does not have.
func (w *rewriter) settingCalls() error {
	for _, call := range w.tree.Calls {
		argument := w.tree.Tokens.At(call.End + 1)
		if !strings.EqualFold(call.Name.Last(), "current_setting") || argument.Kind != syntax.String || !w.tree.Tokens.At(call.End+2).Is(")") {
			continue
		}
		name := strings.ToLower(argument.Value)
		value, known := w.Lakes.Router.Setting(name)
		if _, own := defaultOf(name); own {
			value, known = w.setting(name), true
		}
		if literal := syntax.Quote(value); known {
			if isSwitch(name) {
				literal = "CAST('" + strconv.FormatBool(syntax.IsTrue(value)) + "' AS BOOLEAN)"
			}
			w.edit(call.Start, call.End+3, literal)
		}
	}
	return nil
}

// GuessesVersions reports whether a table's newest metadata file may be taken for its current one.
func (s *Session) GuessesVersions() bool { return s.switchedOn(guessingSetting) }

// Message is what the session's commits say.
func (s *Session) Message() string { return s.setting(messageSetting) }

// SetMessage changes that.
func (s *Session) SetMessage(text string) { s.settings[messageSetting] = text }
