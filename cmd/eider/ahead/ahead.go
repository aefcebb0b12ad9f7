// Package ahead has DuckDB open while the program starts, just by being imported.
package ahead

import "github.com/eider-lake/eider/internal/duck/instance"

func init() { instance.OpenAhead() }
