package cli

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/eider-lake/eider/internal/cli/output"
	"github.com/eider-lake/eider/internal/engine"
)

// settings are the flags that commands share.
type settings struct {
	engine           engine.Options
	format           output.Format
	keepGoing, timer bool
	cluster          string // the address of --engine
}

func (s *settings) declare(root *cobra.Command) {
	s.format = output.Table
	own := root.Flags()
	own.Func("format", "print results as `F`: "+strings.Join(output.Formats, ", ")+" (default table)", s.setFormat)
	own.BoolVar(&s.keepGoing, "keep-going", false, "go on after a failed statement")
	own.BoolVar(&s.timer, "timer", false, "print each statement's time")

	shared := root.PersistentFlags()
	shared.StringVar(&s.engine.Lake, "lake", "", "keep tables and their catalog in `DIR` (EIDER_LAKE; default ./lake)")
	shared.StringVar(&s.engine.Catalog, "catalog", "", "use the catalog at `URI` instead, such as sqlite:PATH (EIDER_CATALOG)")
	shared.StringVar(&s.engine.Warehouse, "warehouse", "", "put new tables under `URI`: a folder or s3://bucket/prefix (EIDER_WAREHOUSE)")
	shared.StringVar(&s.engine.CacheDir, "cache-dir", "", "cache remote files, and spill, in `DIR`")
	shared.Func("cache-size", "keep the cache under `SIZE`, such as 10GB", s.setCacheSize)
	shared.StringVar(&s.engine.MemoryLimit, "memory-limit", "", "spill to disk above `SIZE` of memory, such as 4GB")
	shared.Func("threads", "run queries on `N` threads (default one for each core)", s.setThreads)
}

func (s *settings) setFormat(name string) error {
	format, err := output.ParseFormat(name)
	if err == nil {
		s.format = format
	}
	return err
}

func (s *settings) setCacheSize(text string) (err error) {
	if s.engine.CacheSize, err = engine.ParseSize(text); err == nil && s.engine.CacheSize <= 0 {
		return errors.New("the size must be more than zero")
	}
	return err
}

func (s *settings) setThreads(text string) (err error) {
	if s.engine.Threads, err = strconv.Atoi(text); err != nil || s.engine.Threads < 1 {
		return errors.New("give a whole number, 1 or more")
	}
	return nil
}

// readEnvironment fills in the flags that were not given.
func (s *settings) readEnvironment(command *cobra.Command) error {
	for _, flag := range []struct {
		name  string
		value *string
	}{{"lake", &s.engine.Lake}, {"catalog", &s.engine.Catalog}, {"warehouse", &s.engine.Warehouse}} {
		if !command.Flags().Changed(flag.name) {
			*flag.value = os.Getenv("EIDER_" + strings.ToUpper(flag.name))
		} else if *flag.value == "" {
			// Most likely an unset shell variable: the default would be the wrong place to write.
			return fmt.Errorf("--%s is empty", flag.name)
		}
	}
	// A catalog takes the place of the lake's, so the variable would overrule the flag.
	if command.Flags().Changed("lake") && !command.Flags().Changed("catalog") {
		s.engine.Catalog = ""
	}
	return nil
}
