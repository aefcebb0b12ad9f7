package main

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"time"
)

// report is the rows of the table.
type report [][]string

func (r result) String() string {
	switch {
	case r.err != nil:
		message, _, _ := strings.Cut(r.err.Error(), "\n")
		return fmt.Sprintf("failed: %.120s", strings.ReplaceAll(message, "|", " "))
	case r.median >= time.Second:
		return fmt.Sprintf("%.2f s", r.median.Seconds())
	}
	return fmt.Sprintf("%.1f ms", r.median.Seconds()*1000)
}

func (r *report) add(work, ours, against, ratio, target string, holds bool) {
	*r = append(*r, []string{work, ours, against, ratio, target, map[bool]string{true: "yes", false: "**no**"}[holds]})
}

// note adds a figure that has no target.
func (r *report) note(work, ours string) { *r = append(*r, []string{work, ours, "", "", "", ""}) }

// atMost adds a row whose target is a limit on our time, as a multiple of the other's.
func (r *report) atMost(work string, ours, other result, limit float64) {
	ratio := ours.median.Seconds() / other.median.Seconds()
	r.add(work, ours.String(), other.name+": "+other.String(), fmt.Sprintf("%.2f ×", ratio), fmt.Sprintf("at most %g ×", limit), ratio <= limit)
}

// faster adds a row whose target is a lead over a rival, if that rival has run. A lead of 0 is no target.
func (r *report) faster(work string, ours, rival result, lead float64) {
	target := fmt.Sprintf("at least %g × faster", lead)
	if lead <= 1 {
		target = map[float64]string{1: "ahead"}[lead]
	}
	switch ratio := rival.median.Seconds() / ours.median.Seconds(); {
	case rival.err != nil:
		*r = append(*r, []string{work, ours.String(), rival.name + " " + rival.String(), "", target, "not known"})
	case rival.name == "":
	case lead == 0:
		*r = append(*r, []string{work, ours.String(), rival.name + ": " + rival.String(), leadOf(ratio), "", ""})
	default:
		r.add(work, ours.String(), rival.name+": "+rival.String(), leadOf(ratio), target, ratio >= lead)
	}
}

func leadOf(ratio float64) string {
	if ratio < 1 {
		return fmt.Sprintf("%.2f × slower", 1/ratio)
	}
	return fmt.Sprintf("%.1f × faster", ratio)
}

func (r report) print(w io.Writer, o options) {
	if len(r) == 0 {
		return
	}
	fmt.Fprintln(w, "| Work | eider | Against | Ratio | Target | Holds |\n|---|--:|---|--:|---|---|")
	for _, row := range r {
		fmt.Fprintf(w, "| %s |\n", strings.Join(row, " | "))
	}
	fmt.Fprintf(w, "\nTimed rounds: %d, after one to warm up; times are medians. %s/%s, %d cores.\n", o.rounds, runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
}
