package adbc

import (
	"strconv"

	spec "github.com/apache/arrow-adbc/go/adbc"

	"github.com/eider-lake/eider/internal/failure"
)

// eider's own options, of a statement.
const (
	// OptionRegister, when set to a name, has the statement make its bound rows a temporary view of that name; or, with none bound, drop it.
	OptionRegister = "eider.register"
	// OptionIsQuery is true if the text is one statement that only reads.
	OptionIsQuery = "eider.is_query"
	// OptionPhase says what the statement is doing, as the standard's option for progress says how far it is.
	OptionPhase = "eider.phase"
	// OptionNotices has a line for each thing that a user should know of the last run.
	OptionNotices = "eider.notices"
	// OptionErrorCode is the code of the error that ended the last result's rows. Other errors have it as a detail of this name.
	OptionErrorCode = "eider.error_code"
)

// options gives ADBC's eight ways to set and get an option, all by way of text.
type options map[string]option

// option lacks get or set if that cannot be done.
type option struct {
	get func() (string, error)
	set func(string) error
}

func text(field *string) option {
	return option{func() (string, error) { return *field, nil }, func(value string) error { *field = value; return nil }}
}

func flag(field *bool) option {
	return flagWith(field, func(on bool) error { *field = on; return nil })
}

func flagWith(field *bool, set func(bool) error) option {
	return option{func() (string, error) { return strconv.FormatBool(*field), nil }, func(value string) error {
		if value != spec.OptionValueEnabled && value != spec.OptionValueDisabled {
			return failure.Invalid.Errorf("the option takes true or false, not %q", value)
		}
		return set(value == spec.OptionValueEnabled)
	}}
}

func (o options) SetOption(name, value string) error {
	if o[name].set == nil {
		return reported(failure.Unsupported.Errorf("there is no option %s that can be set here", name))
	}
	return reported(o[name].set(value))
}

func (o options) GetOption(name string) (string, error) {
	if o[name].get == nil {
		return "", reported(failure.NotFound.Errorf("there is no option %s that can be read here", name))
	}
	value, err := o[name].get()
	return value, reported(err)
}

func (o options) SetOptionBytes(name string, value []byte) error {
	return o.SetOption(name, string(value))
}

func (o options) SetOptionInt(name string, value int64) error {
	return o.SetOption(name, strconv.FormatInt(value, 10))
}

func (o options) SetOptionDouble(name string, value float64) error {
	return o.SetOption(name, formatNumber(value))
}

func formatNumber(value float64) string { return strconv.FormatFloat(value, 'g', -1, 64) }

func (o options) GetOptionBytes(name string) ([]byte, error) {
	value, err := o.GetOption(name)
	return []byte(value), err
}

func (o options) GetOptionInt(name string) (int64, error) {
	value, err := o.GetOptionDouble(name)
	return int64(value), err
}

func (o options) GetOptionDouble(name string) (float64, error) {
	value, err := o.GetOption(name)
	if err != nil {
		return 0, err
	}
	number, err := strconv.ParseFloat(value, 64)
	if err != nil {
		return 0, reported(failure.NotFound.Errorf("the option %s is not a number", name))
	}
	return number, nil
}
