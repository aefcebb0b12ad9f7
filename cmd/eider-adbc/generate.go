//go:build !driverlib

package main

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"text/template"
)

// edit changes what a template gives. It must match, so that a new version of the module cannot undo it unseen.
type edit struct{ file, pattern, replacement string }

var edits = []edit{
	// The templates are made for the drivers inside ADBC's own repository.
	{"driver.go", `"\.\./\.\./arrow-adbc/`, `"`}, {"utils.h", `"\.\./\.\./arrow-adbc/`, `"`},
	{"driver.go", `\t"github.com/apache/arrow-adbc/go/driver/.*\n`, ""},
	// A message is no format: it may quote a LIKE pattern.
	{"driver.go", `setErr\((\w+), (adbcError\.Msg|err\.Error\(\))\)`, `setErr($1, "%s", $2)`},
	// A cancel comes from another thread, so library.go has this type with a lock.
	{"driver.go", `(?s)type cancellableContext struct .*?\n(func checkDBAlloc)`, "$1"},
	// Nothing of eider's waits for a finalizer, and a collection at each release would take longer than a short query.
	{"driver.go", `runtime\.GC\(\)`, ""},
	{"driver.go", `(\treturn .*st\.stmt\.BindStream\()`, "\tdefer rdr.(array.RecordReader).Release()\n$1"},
	// DuckDB's arrays go straight to the caller.
	{"driver.go", `if cStream\.rdr\.Next\(\) \{\s+cdata\.ExportArrowRecordBatch.*`, "if exportNext(cStream.rdr, toCdataArray(array)) {"},

	// After a fork, a call into Go would wait for threads that the child lacks. So each goes by way of fork.h.
	{"utils.c", `#include "utils.h"`, "$0\n#include \"fork.h\""},
	{"utils.c", `(?s)ADBC_EXPORT\s+AdbcStatusCode AdbcDriverInit\(.*?\n}`, ""},
	{"utils.c", `(AdbcStatusCode Adbc\w+Release\([^)]*\) \{)`, "$1 if (eiderForked) return ADBC_STATUS_OK;"},
	{"utils.c", `(AdbcStatusCode Adbc\w+\([^)]*\) \{)\n`, "$1 if (eiderForked) return eiderRefuse(error);\n"},
	{"utils.c", `return EiderErrorFromArrayStream`, "if (eiderForked) return NULL; $0"},
	{"utils.c", `return EiderArrayStreamGet(Schema|Next)`, "if (eiderForked) return EIO; $0"},
	{"driver.go", `// void releasePartitions`, "// #include \"fork.h\"\n$0"},
	{"driver.go", `\(C\.EiderArrayStream(GetLastError|Release)\)`, "(C.eiderStream$1)"},
	{"driver.go", `(driver\.\w+ = \(\*\[0\]byte\)\(C\.)Eider`, "${1}Adbc"},
	{"driver.go", `AdbcDriverEiderInit`, "eiderFillDriver"},
}

// generate returns the files that the templates of ADBC's module give, by name.
func generate(module fs.FS) (map[string]string, error) {
	header, err := fs.ReadFile(module, "drivermgr/arrow-adbc/adbc.h")
	if err != nil {
		return nil, err
	}
	templates, err := template.ParseFS(module, "pkg/_tmpl/*.tmpl")
	if err != nil {
		return nil, err
	}
	files := map[string]string{"adbc.h": string(header)}
	for _, t := range templates.Templates() {
		var text strings.Builder
		if err := t.Execute(&text, map[string]string{"Prefix": "Eider", "PrefixUpper": "EIDER", "DriverPkg": "eider", "Driver": "newDriver"}); err != nil {
			return nil, err
		}
		files[strings.TrimSuffix(t.Name(), ".tmpl")] = text.String()
	}
	for _, e := range edits {
		pattern := regexp.MustCompile(e.pattern)
		if !pattern.MatchString(files[e.file]) {
			return nil, fmt.Errorf("ADBC's template of %s no longer has %s", e.file, e.pattern)
		}
		files[e.file] = pattern.ReplaceAllString(files[e.file], e.replacement)
	}
	return files, nil
}
