// Package instance opens DuckDB. It imports nothing of eider's, so that a program can begin that while Go still initializes its other packages:
// the two take about as long, and each needs only one core.
package instance

import (
	"fmt"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// fixed are the settings of every instance.
var fixed = map[string]string{
	"autoinstall_known_extensions": "false", "autoload_known_extensions": "false", "allow_persistent_secrets": "false",
	"async_threads": "0", // With any, a COPY that fails or is interrupted while one of them writes can deadlock.
	// eider tries whether a statement binds, and itself ends a transaction at any error.
	"default_transaction_invalidation_policy": "SYNTACTIC_ERRORS_DO_NOT_INVALIDATE",
}

type opened struct {
	db  capi.Database
	err error
}

// ahead holds the outcome of OpenAhead, from its start until it is taken.
var ahead = make(chan chan opened, 1)

// OpenAhead begins to open an instance, which the first Open without settings will get. It is called at most once.
func OpenAhead() {
	outcome := make(chan opened, 1)
	ahead <- outcome
	go func() {
		db, err := open(nil)
		outcome <- opened{db, err}
	}()
}

// Open starts one with an empty in-memory database.
func Open(settings map[string]string) (capi.Database, error) {
	if len(settings) > 0 {
		return open(settings)
	}
	select {
	case outcome := <-ahead:
		o := <-outcome
		return o.db, o.err
	default:
		return open(nil)
	}
}

func open(settings map[string]string) (db capi.Database, err error) {
	var config capi.Config
	capi.CreateConfig(&config)
	defer capi.DestroyConfig(&config)
	for _, some := range []map[string]string{fixed, settings} {
		for name, value := range some {
			if capi.SetConfig(config, name, value) == capi.StateError {
				return db, fmt.Errorf("%q is not a valid %s", value, name)
			}
		}
	}
	var message string
	if capi.OpenExt(":memory:", &db, config, &message) == capi.StateError {
		return db, fmt.Errorf("cannot start DuckDB: %s", message)
	}
	return db, nil
}
