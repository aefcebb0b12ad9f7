package eider

import (
	"database/sql/driver"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

func (c *conn) CheckNamedValue(arg *driver.NamedValue) (err error) {
	arg.Value, err = plainValue(arg.Value)
	return failure.Classify(err)
}

// plainValue goes beyond database/sql's own conversion, which would make a
// number of a duration, and refuses slices and the upper half of uint64.
func plainValue(value any) (any, error) {
	v := reflect.ValueOf(value)
	isNil := (v.Kind() == reflect.Pointer || v.Kind() == reflect.Slice) && v.IsNil()
	switch value.(type) {
	case driver.Valuer:
		return driver.DefaultParameterConverter.ConvertValue(value)
	case time.Duration, *big.Int, float32:
		if !isNil {
			return value, nil
		}
	}
	switch {
	case isNil:
		return nil, nil
	case v.Kind() == reflect.Pointer:
		return plainValue(v.Elem().Interface())
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		return plainList(v)
	case v.Kind() == reflect.Uint64 || v.Kind() == reflect.Uint:
		return v.Uint(), nil
	}
	return driver.DefaultParameterConverter.ConvertValue(value)
}

func plainList(slice reflect.Value) (list []any, err error) {
	list = make([]any, slice.Len())
	for i := range list {
		if list[i], err = plainValue(slice.Index(i).Interface()); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// shareArguments gives each statement the named values that it mentions, and
// as many of the others, in order, as it has further parameters. A mismatch
// is found here, before the first statement has committed.
func shareArguments(statements []string, values []driver.NamedValue) ([][]engine.Arg, error) {
	all := make([]engine.Arg, len(values))
	for i, value := range values {
		all[i] = engine.Arg{Name: value.Name, Value: value.Value}
	}
	if len(statements) == 1 {
		return [][]engine.Arg{all}, nil
	}
	positional := slices.DeleteFunc(slices.Clone(all), func(arg engine.Arg) bool { return arg.Name != "" })
	shares, used, wanted := make([][]engine.Arg, len(statements)), map[string]bool{"": true}, 0
	for i, statement := range statements {
		shares[i] = namedIn(statement, all)
		for _, arg := range shares[i] {
			used[arg.Name] = true
		}
		count := max(0, engine.CountParameters(statement)-len(shares[i]))
		if wanted += count; wanted <= len(positional) {
			shares[i] = append(shares[i], positional[wanted-count:wanted]...)
		}
	}
	if i := slices.IndexFunc(all, func(arg engine.Arg) bool { return !used[arg.Name] }); i >= 0 {
		return nil, failure.Invalid.Errorf("no statement has the parameter $%s", all[i].Name)
	}
	if wanted != len(positional) {
		return nil, failure.Invalid.Errorf("wrong number of arguments: the statements need %d, and got %d",
			wanted+len(all)-len(positional), len(all))
	}
	return shares, nil
}

func namedIn(statement string, args []engine.Arg) []engine.Arg {
	tokens, _ := syntax.Tokenize(statement) // Running the statement reports its errors.
	return slices.DeleteFunc(slices.Clone(args), func(arg engine.Arg) bool {
		return arg.Name == "" || !slices.ContainsFunc(tokens, func(t syntax.Token) bool {
			return t.Kind == syntax.Parameter && strings.EqualFold(t.Value, arg.Name)
		})
	})
}
