package peer

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// BuildJava compiles the program that calls Iceberg's Java library into the folder bin.
func BuildJava(bin, jars string) error {
	root, err := Root()
	if err != nil {
		return err
	}
	sources, _ := filepath.Glob(filepath.Join(root, "bench/peer/java/*.java")) // The pattern is well-formed.
	options := []string{"-proc:none", "-Xlint:deprecation,unchecked", "-Werror", "-d", bin, "-cp", filepath.Join(jars, "*")}
	if output, err := exec.Command("javac", append(options, sources...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("build the Java peer: %w\n%s", err, output)
	}
	return nil
}

// Java starts Iceberg's Java library.
func (h Host) Java(ctx context.Context, jars string) (*Process, error) {
	return start("Java", h.JVM(ctx, []string{h.Bin, filepath.Join(jars, "*")}, "Worker"), ping)
}

// JVM prepares a short run of a Java program.
func (h Host) JVM(ctx context.Context, classPath []string, args ...string) *exec.Cmd {
	java, err := exec.LookPath("java")
	options := []string{"-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8", "-Dslf4j.internal.verbosity=ERROR"}
	cmd := h.Command(ctx, java, slices.Concat(options, []string{"-cp", strings.Join(classPath, string(os.PathListSeparator))}, args)...)
	cmd.Err = err
	return cmd
}
