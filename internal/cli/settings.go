package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/output"
	"github.com/eider-lake/eider/internal/syntax"
)

// settings are the flags that commands share.
type settings struct {
	engine           engine.Options
	format           output.Format
	keepGoing, timer bool
	cluster          string   // the address of --engine
	variables        []string // each a statement that sets one
}

func (s *settings) declare(root *cobra.Command) {
	s.format = output.Table
	own := root.Flags()
	own.Func("format", "print results as `F`: "+strings.Join(output.Formats, ", ")+" (default table)", s.setFormat)
	own.Func("var", "set `NAME=TEXT` for getvariable('NAME'); it may repeat", s.setVariable)
	own.BoolVar(&s.keepGoing, "keep-going", false, "go on after a failed statement")
	own.BoolVar(&s.timer, "timer", false, "print each statement's time")

	shared := root.PersistentFlags()
	shared.StringVar(&s.engine.Lake, "lake", "", "keep tables and their catalog in `DIR` (EIDER_LAKE; default ./lake)")
	shared.StringVar(&s.engine.Catalog, "catalog", "", "use the catalog at `URI` instead: sqlite:PATH, postgres://…, http(s)://…, thrift://…, ducklake:… or glue: (EIDER_CATALOG)")
	shared.StringVar(&s.engine.Warehouse, "warehouse", "", "put new tables under `URI`: a folder or s3://bucket/prefix; for a REST catalog, its name for the warehouse (EIDER_WAREHOUSE)")
	shared.StringVar(&s.engine.Token, "token", "", "send the bearer token `T` to a REST catalog (EIDER_TOKEN)")
	shared.StringVar(&s.engine.Credential, "credential", "", "sign in to a REST catalog as `ID:SECRET`, by OAuth2 (EIDER_CREDENTIAL)")
	shared.StringVar(&s.engine.OAuth2Server, "oauth2-server", "", "get tokens from `URL`, and not from the catalog (EIDER_OAUTH2_SERVER)")
	shared.StringVar(&s.engine.OAuth2Scope, "oauth2-scope", "", "ask for tokens with the `SCOPE` (EIDER_OAUTH2_SCOPE; default PRINCIPAL_ROLE:ALL)")
	shared.Func("cache-dir", "cache remote files, and spill, in `DIR`", s.setCacheDir)
	shared.Func("cache-size", "keep the cache under `SIZE`, such as 10GB", s.setCacheSize)
	shared.StringVar(&s.engine.MemoryLimit, "memory-limit", "", "spill to disk above `SIZE` of memory, such as 4GB")
	shared.Func("threads", "run queries on `N` threads (default one for each core)", s.setThreads)
}

func (s *settings) setFormat(name string) error {
	lower := strings.ToLower(name)
	if !slices.Contains(output.Formats, lower) {
		return fmt.Errorf("unknown format %q; choose from %s", name, strings.Join(output.Formats, ", "))
	}
	s.format = output.Format(lower)
	return nil
}

func (s *settings) setVariable(text string) error {
	name, value, given := strings.Cut(text, "=")
	if !given || name == "" {
		return errors.New("give a name, an equals sign and a value, as in day=2026-01-01")
	}
	s.variables = append(s.variables, "SET VARIABLE "+syntax.ForceQuote(name)+" = "+syntax.Quote(value))
	return nil
}

func (s *settings) setCacheDir(folder string) error {
	if info, err := os.Stat(folder); err == nil && !info.IsDir() {
		return errors.New("it is a file, not a folder")
	}
	s.engine.CacheDir = folder
	return nil
}

func (s *settings) setCacheSize(text string) (err error) {
	s.engine.CacheSize, err = syntax.ParseSize(text)
	return err
}

func (s *settings) setThreads(text string) (err error) {
	if s.engine.Threads, err = strconv.Atoi(text); err != nil || s.engine.Threads < 1 || s.engine.Threads > engine.MaxThreads {
		return fmt.Errorf("give a whole number from 1 to %d", engine.MaxThreads)
	}
	return nil
}

// readEnvironment fills in the flags that were not given.
func readEnvironment(command *cobra.Command) error {
	// A flag is not read from the environment if its rival was given: the variable would overrule the rival, or stand in for it.
	rivals := map[string]string{"catalog": "lake", "token": "credential", "credential": "token"}
	for _, name := range []string{"lake", "catalog", "warehouse", "token", "credential", "oauth2-server", "oauth2-scope"} {
		switch flag := command.Flag(name); {
		case flag.Changed && flag.Value.String() == "":
			// Most likely an unset shell variable: the default would be the wrong place to write.
			return fmt.Errorf("--%s is empty", name)
		case !flag.Changed && !command.Flags().Changed(rivals[name]):
			_ = flag.Value.Set(os.Getenv("EIDER_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_")))) // It takes any text.
		}
	}
	return nil
}
