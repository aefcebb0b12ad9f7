package load

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// snowflakeNames gives COPY's name for each of Snowflake's options that means the same.
var snowflakeNames = map[string]string{
	"field_delimiter": "delimiter", "date_format": "dateformat", "timestamp_format": "timestampformat", "encoding": "encoding",
	"field_optionally_enclosed_by": "quote", "escape": "escape", "compression": "compression", "null_if": "null",
}

// fromFileFormat turns a FILE_FORMAT into a format, which may be "", and options of COPY. It takes those by their own names too.
func fromFileFormat(given []syntax.Option) (format string, options []syntax.Option, err error) {
	add := func(name, value string) {
		options = append(options, syntax.Option{Name: name, Value: syntax.Words(value)})
	}
	for _, option := range given {
		if option.Name == "null_if" {
			if option.Value = option.Value.Unwrap(); len(option.Value.Split(",")) > 1 {
				return "", nil, failure.Unsupported.Errorf("NULL_IF takes one text; an empty cell is always NULL")
			}
		}
		text, _ := option.Text()
		switch name, word := option.Name, strings.ToLower(text); {
		case name == "type" || name == "format":
			if format = word; !slices.Contains(copiedFormats, format) {
				return "", nil, failure.Unsupported.Errorf("COPY INTO reads CSV, JSON, PARQUET, AVRO and XLSX, not %s", text)
			}
		case name == "skip_header":
			lines, err := strconv.ParseUint(text, 10, 31)
			if err != nil {
				return "", nil, failure.Invalid.Errorf("SKIP_HEADER must be a number of lines, not %s", text)
			} else if add("header", strconv.FormatBool(lines > 0)); lines > 1 {
				add("skip", fmt.Sprint(lines-1))
			}
		case name == "parse_header":
			add("header", strconv.FormatBool(syntax.IsTrue(text)))
		case name == "format_name":
			return "", nil, failure.Unsupported.Errorf("there are no named file formats; give the options themselves, as in FILE_FORMAT = (TYPE = CSV)")
		case name == "ignore_errors" || name == "store_rejects":
			return "", nil, failure.Unsupported.Errorf("COPY INTO leaves bad rows out with ON_ERROR = CONTINUE, which keeps a record of them")
		case isAsAlways(name, word):
		case name == "error_on_column_count_mismatch":
			add("null_padding", "true")
		case strings.HasSuffix(name, "_format") && snowflakeNames[name] != "" && !strings.Contains(text, "%"):
			spelled, err := query.Strftime(text)
			if add(snowflakeNames[name], syntax.Quote(spelled)); err != nil {
				return "", nil, err
			}
		case snowflakeNames[name] != "":
			options = append(options, syntax.Option{Name: snowflakeNames[name], Value: option.Value})
		case slices.Contains(layoutOptions["csv"], name) || slices.Contains(spellingOptions, name):
			options = append(options, option)
		default:
			return "", nil, failure.Unsupported.Errorf("the FILE_FORMAT option %s = %s is not supported", strings.ToUpper(name), option.Value)
		}
	}
	return format, options, nil
}

var spellingOptions = []string{"delimiter", "null", "dateformat", "timestampformat", "decimal_separator", "thousands", "keep_empty_rows", "sheet"}

// isAsAlways reports whether an option of Snowflake's asks for what every load does.
func isAsAlways(name, value string) bool {
	switch name {
	case "strip_outer_array", "skip_blank_lines", "empty_field_as_null", "skip_byte_order_mark", "error_on_column_count_mismatch", "use_logical_type":
		return syntax.IsTrue(value)
	case "trim_space", "replace_invalid_characters":
		return !syntax.IsTrue(value)
	case "field_optionally_enclosed_by":
		return value == `"`
	}
	return snowflakeNames[name] != "" && (value == "auto" || value == "" || value == "none" && name == "escape")
}
