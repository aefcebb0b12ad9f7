// Command eider runs SQL on Apache Iceberg tables in a folder or a bucket.
package main

import (
	"os"

	_ "github.com/eider-lake/eider/cmd/eider/ahead"
	"github.com/eider-lake/eider/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
