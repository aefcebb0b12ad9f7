package postgres

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/server"
	"github.com/eider-lake/eider/internal/syntax"
)

// settings are those of PostgreSQL's that clients set or ask for. The others are the session's.
type settings struct {
	values, reported map[string]string // by their names in lower case
	given            map[string]string // at the start
	zone             *time.Location
}

// setting has a default, and either takes any value, or only those that start with one of some words.
type setting struct {
	value string
	only  []string
}

// release is the one of PostgreSQL whose catalog is imitated.
const release = "14.0"

var (
	fixed  = []string{}
	onOff  = []string{"on", "off", "true", "false"}
	levels = []string{"serializable", "repeatable read", "read committed", "read uncommitted"}
	known  = map[string]setting{
		"server_version": {release + " (eider " + engine.Version + ")", fixed}, "server_version_num": {"140000", fixed}, "server_encoding": {"UTF8", fixed},
		"integer_datetimes": {"on", fixed}, "is_superuser": {"off", fixed}, "in_hot_standby": {"off", fixed}, "max_identifier_length": {"255", fixed}, "max_index_keys": {"32", fixed},
		"client_encoding": {"UTF8", []string{"utf8", "utf-8", "unicode", "sql_ascii"}}, "datestyle": {"ISO, MDY", []string{"iso"}}, "intervalstyle": {"postgres", []string{"postgres"}},
		"standard_conforming_strings": {"on", []string{"on", "true"}}, "bytea_output": {"hex", []string{"hex"}},
		"application_name": {}, "extra_float_digits": {value: "1"}, "client_min_messages": {value: "notice"}, "lock_timeout": {value: "0"},
		"statement_timeout": {value: "0"}, "timezone": {value: "UTC"}, "search_path": {value: table.DefaultNamespace},
		"default_transaction_isolation": {"serializable", levels}, "default_transaction_read_only": {"off", onOff},
	}
	// announced are sent whenever they change, under these spellings.
	announced = []string{
		"server_version", "server_encoding", "client_encoding", "DateStyle", "IntervalStyle", "TimeZone", "integer_datetimes",
		"standard_conforming_strings", "application_name", "is_superuser", "in_hot_standby", "default_transaction_read_only",
	}
)

func (s settings) get(name string) string {
	if name == "transaction_isolation" || name == "transaction_read_only" {
		name = "default_" + name
	}
	return cmp.Or(s.values[name], known[name].value)
}

func isKnown(name string) bool {
	_, is := known[name]
	return is || name == "transaction_isolation" || name == "transaction_read_only"
}

func (s settings) readOnly() bool { return syntax.IsTrue(s.get("default_transaction_read_only")) }

// modes completes those of a BEGIN.
func (s settings) modes(given string) string {
	if upper := strings.ToUpper(given); !strings.Contains(upper, "ISOLATION") && s.values["default_transaction_isolation"] != "" {
		given += " ISOLATION LEVEL " + s.get("default_transaction_isolation")
	}
	if s.readOnly() && !strings.Contains(strings.ToUpper(given), "WRITE") {
		given += " READ ONLY"
	}
	return given
}

// setUp applies the startup message's settings, which may also come as -c options.
func (c *conn) setUp(given map[string]string) error {
	c.settings = settings{values: map[string]string{}, reported: c.reported, given: given, zone: time.UTC}
	c.session.TimeLimit, given = 0, maps.Clone(given)
	for option := range strings.FieldsSeq(given["options"]) {
		if name, value, is := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(option, "-c"), "--"), "="); is {
			given[strings.ReplaceAll(name, "-", "_")] = value
		}
	}
	for name, value := range given {
		if slices.Contains([]string{"user", "database", "options"}, name) || strings.HasPrefix(name, "_pq_.") {
			continue
		}
		if name = strings.ToLower(name); value == c.get(name) {
			continue
		} else if err := c.set(name, &value); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) reportSettings() {
	if c.reported == nil {
		c.reported = map[string]string{}
	}
	for _, name := range announced {
		if was, sent := c.reported[name]; !sent || was != c.get(strings.ToLower(name)) {
			c.reported[name] = c.get(strings.ToLower(name))
			c.send(&pgproto3.ParameterStatus{Name: name, Value: c.reported[name]})
		}
	}
}

// set takes nil for the default.
func (c *conn) set(name string, given *string) (err error) {
	s, isPostgreSQLs := known[name]
	value := *cmp.Or(given, &s.value)
	takes := func(word string) bool {
		return strings.EqualFold(strings.TrimSpace(strings.Split(value, ",")[0]), word)
	}
	switch {
	case !isPostgreSQLs:
		return c.do(server.Statement{Text: "SET " + syntax.ForceQuote(name) + " = " + syntax.Quote(value)})
	case s.only != nil && given != nil && !slices.ContainsFunc(s.only, takes):
		return coded("0A000", "%s cannot be '%s' here; it is %s", name, value, c.get(name))
	case name == "client_encoding" && !takes("sql_ascii"), name == "datestyle", name == "standard_conforming_strings":
		value = s.value
	case name == "statement_timeout":
		c.session.TimeLimit, err = parseTimeout(value)
	case name == "search_path":
		err = c.setPath(value)
	case name == "timezone":
		if err = c.do(server.Statement{Text: "SET TimeZone = " + syntax.Quote(value)}); err == nil {
			value = c.session.Habits().Zone()
			if c.zone, _ = time.LoadLocation(value); c.zone == nil { // Each value carries its offset, so it stays exact.
				c.zone = time.UTC
			}
		}
	}
	if err == nil {
		c.values[name] = value
	}
	return err
}

// setPath leaves out the schemas that only PostgreSQL has.
func (c *conn) setPath(path string) error {
	entries := strings.Split(path, ",")
	if kept := slices.DeleteFunc(slices.Clone(entries), func(entry string) bool {
		return slices.Contains([]string{"$user", "pg_catalog", "pg_temp", "public"}, strings.Trim(entry, ` "`))
	}); len(entries) > 1 {
		entries = kept
	}
	return c.do(server.Statement{Text: "SET search_path = " + syntax.Quote(strings.Join(entries, ","))})
}

func parseTimeout(text string) (time.Duration, error) {
	spelled := strings.NewReplacer(" ", "", "min", "m").Replace(text)
	if _, err := strconv.Atoi(spelled); err == nil {
		spelled += "ms"
	}
	limit, err := time.ParseDuration(spelled)
	if err != nil || limit < 0 {
		return 0, coded("22023", "statement_timeout takes milliseconds, or a time such as '30s' or '5min', not '%s'", text)
	}
	return limit, nil
}

// settingOf reads SET, RESET or SHOW. The name is "" unless the setting is one of PostgreSQL's.
func settingOf(tokens syntax.Tokens) (name string, value *string) {
	if !tokens.At(0).Is("SET", "RESET", "SHOW") {
		return "", nil
	}
	rest := tokens[1:]
	if rest.At(0).Is("SESSION") && !rest.At(1).Is("AUTHORIZATION") {
		rest = rest[1:]
	}
	name, skipped := strings.ToLower(rest.At(0).Value), 1
	for words, meant := range map[string]string{
		"TIME ZONE": "timezone", "NAMES": "client_encoding", "TRANSACTION ISOLATION LEVEL": "transaction_isolation",
		"CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL": "default_transaction_isolation", "CHARACTERISTICS AS TRANSACTION READ": "default_transaction_read_only",
	} {
		if rest.HasPrefix(strings.Fields(words)...) {
			name, skipped = meant, len(strings.Fields(words))
		}
	}
	if _, settable := known[name]; !settable && (!isKnown(name) || !tokens[0].Is("SHOW")) {
		return "", nil
	}
	if rest = rest[skipped:]; rest.At(0).Is("=", "TO") {
		rest = rest[1:]
	}
	if !tokens[0].Is("SET") || len(rest) == 1 && rest[0].Is("DEFAULT", "LOCAL") {
		return name, nil
	}
	text := rest.String()
	if len(rest) == 1 && rest[0].Kind == syntax.String {
		text = rest[0].Value
	} else if name == "search_path" {
		text = strings.ReplaceAll(text, "'", `"`)
	}
	return name, new(cmp.Or(map[string]string{"default_transaction_read_only only": "on", "default_transaction_read_only write": "off"}[name+" "+strings.ToLower(text)], text))
}
