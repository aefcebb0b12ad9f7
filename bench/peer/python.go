package peer

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// python starts one of the workers in the folder of that name.
func (h Host) python(ctx context.Context, name, interpreter string) (*Process, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	script := filepath.Join(root, "bench/peer/python", strings.ToLower(name)+"_worker.py")
	p, err := start(name, h.With("DO_NOT_TRACK=1").Command(ctx, interpreter, "-B", "-W", "ignore", script), ping)
	if err == nil {
		p.sqlIsCall = true
	}
	return p, err
}

// Pyiceberg starts pyiceberg with the settings that eider connect prints for the flags.
func (h Host) Pyiceberg(ctx context.Context, python string, flags ...string) (*Process, error) {
	settings, err := h.Connect(ctx, "pyiceberg", flags...)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(h.Home, ".pyiceberg.yaml"), []byte(settings), 0o600); err != nil {
		return nil, err
	}
	return h.python(ctx, "pyiceberg", python)
}

// DuckDB starts DuckDB with its own extensions.
func (h Host) DuckDB(ctx context.Context, python string) (*Process, error) {
	return h.python(ctx, "DuckDB", python)
}

// ADBC starts a process that has the call fetch.
func (h Host) ADBC(ctx context.Context, python string) (*Process, error) {
	return h.python(ctx, "ADBC", python)
}

// Package starts a process that has eider's Python package and the duckdb module.
func (h Host) Package(ctx context.Context, python string) (*Process, error) {
	return h.python(ctx, "package", python)
}

// Readers starts a process that has the calls clickhouse, daft and polars, and some for Delta Lake and Hudi.
func (h Host) Readers(ctx context.Context, python string) (*Process, error) {
	return h.With("DAFT_ANALYTICS_ENABLED=0", "SCARF_NO_ANALYTICS=true", "DAFT_PROGRESS_BAR=0").python(ctx, "readers", python)
}

const localSpark = `
spark.master=local[2]
spark.driver.host=127.0.0.1
spark.driver.bindAddress=127.0.0.1
spark.driver.memory=3g
spark.ui.enabled=false
spark.ui.showConsoleProgress=false
spark.sql.shuffle.partitions=2
spark.sql.session.timeZone=UTC
`

// Spark starts Spark on this machine, with a folder of jars and the lines of a spark-defaults.conf.
func (h Host) Spark(ctx context.Context, python, jars, settings string) (*Process, error) {
	conf, err := os.MkdirTemp(h.Home, "spark-")
	settings += localSpark + "spark.driver.extraClassPath=" + filepath.Join(jars, "*") + "\nspark.local.dir=" + conf + "\n"
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(conf, "spark-defaults.conf"), []byte(settings), 0o600); err != nil {
		return nil, err
	}
	return h.With("SPARK_CONF_DIR="+conf, "SPARK_LOCAL_IP=127.0.0.1", "PYSPARK_PYTHON="+python, "LC_ALL=C.UTF-8").python(ctx, "Spark", python)
}
