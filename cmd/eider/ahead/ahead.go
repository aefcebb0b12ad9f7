// Package ahead, by being imported, has DuckDB open while the program starts.
package ahead

import "github.com/eider-lake/eider/internal/duck/instance"

func init() { instance.OpenAhead() }
