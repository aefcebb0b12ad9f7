package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func demoLakes(t *testing.T) []string {
	t.Helper()
	lakes, err := filepath.Glob(filepath.Join(os.TempDir(), "eider-demo-*"))
	check(t, err)
	return lakes
}

func TestDemo(t *testing.T) {
	isolate(t)
	t.Setenv("EIDER_CATALOG", "sqlite:mine.db")
	t.Setenv("EIDER_WAREHOUSE", "warehouse")
	o := eider("", "demo", "--scale", "0.01", "--lake", "mine")
	lakes := demoLakes(t)
	if o.status != 0 || o.stderr != "" || len(lakes) != 1 || !strings.Contains(o.stdout, "--lake "+lakes[0]) {
		t.Fatalf("got %+v and the lakes %v", o, lakes)
	}
	if !regexp.MustCompile(`open http://127.0.0.1:8181/ui/sql\n\n.* --lake \S+ serve\n$`).MatchString(o.stdout) {
		t.Errorf("the demo must end with the way to the SQL page:\n%s", o.stdout[len(o.stdout)-300:])
	}
	if touched, _ := os.ReadDir("."); len(touched) > 0 {
		t.Errorf("the demo made %v", touched)
	}

	var totals []string
	for _, match := range regexp.MustCompile(`(\d+) │ +(\d+) │\n`).FindAllStringSubmatch(o.stdout, -1) {
		totals = append(totals, match[1]+" "+match[2])
	}
	const created, inserted, updated = "9119 232294", "13513 345481", "13513 458668"
	if want := []string{created, inserted, updated, created, inserted, updated, created, inserted}; !slices.Equal(totals, want) {
		t.Errorf("got the totals %q, want %q", totals, want)
	}
	var files []string
	for _, match := range regexp.MustCompile(`([-+=]) data \S+\.parquet  \(([\d,]+) rows`).FindAllStringSubmatch(o.stdout, -1) {
		files = append(files, match[1]+match[2])
	}
	if want := []string{"+9,119", "+4,394", "=9,119", "+4,394", "-4,394", "=9,119"}; !slices.Equal(files, want) {
		t.Errorf("the three trees show the files %q, want %q:\n%s", files, want, o.stdout)
	}
	eider("SELECT count(*) || ' ' || sum(total_quantity) AS totals FROM order_summary", "--format=csv", "--lake", lakes[0]).
		expect(t, 0, "totals\n"+updated+"\n")
}

func TestFailedDemoLeavesNoLake(t *testing.T) {
	isolate(t)
	var stderr strings.Builder
	failsAfterCreating := writerFunc(func(p []byte) (int, error) {
		if strings.Contains(string(p), "3. Insert") {
			return 0, syscall.ENOSPC
		}
		return len(p), nil
	})
	status := Main([]string{"demo", "--scale", "0.001"}, nil, failsAfterCreating, &stderr)
	outcome{status: status, stderr: stderr.String()}.expect(t, 1, "", "no space left")
	for _, scale := range []string{"0", "-1", "nan", "inf", "big"} {
		eider("", "demo", "--scale", scale).expect(t, 2, "", "--scale")
	}
	if lakes := demoLakes(t); len(lakes) > 0 {
		t.Errorf("left behind: %v", lakes)
	}
}
