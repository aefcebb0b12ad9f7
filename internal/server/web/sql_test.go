package web_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	chrome "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/eider-lake/eider/internal/server"
)

const endless = "SELECT count(*) FROM range(10000000000) WHERE hash(range::VARCHAR) % 7 = 0"

func newSQLPage(t *testing.T, s *site) *browser {
	b := newBrowser(t, s)
	b.open("/ui/sql")
	b.awaitEditor()
	return b
}

func (b *browser) awaitEditor() {
	b.t.Helper()
	b.awaitTrue(`'ready' in document.getElementById('sheet').dataset`)
}

func (b *browser) awaitTrue(condition string) {
	b.t.Helper()
	if !eventually(func() bool { return evaluate[bool](b, condition) }) {
		b.t.Fatalf("never true: %s\nthe page has: %.2000s", condition, b.text("main"))
	}
}

// shortcut presses a key with Ctrl, and any other modifiers.
func (b *browser) shortcut(key string, others ...chromedp.Modifier) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(key, chromedp.KeyModifiers(append(others, chromedp.ModifierCtrl)...)))
}

// write replaces the editor's text, as pasting would.
func (b *browser) write(text string) {
	b.t.Helper()
	b.do(chromedp.Focus(chromedp.CSS(".cm-content")))
	b.shortcut("a")
	b.do(chromedp.KeyEvent(kb.Backspace))
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	check(b.t, err)
	b.await(".cm-content", strings.Join(strings.Fields(text), " "))
}

func (b *browser) runAll(text string) {
	b.t.Helper()
	b.write(text)
	b.shortcut("\r", chromedp.ModifierShift)
	b.awaitEnd()
}

func (b *browser) awaitEnd() {
	b.t.Helper()
	b.awaitTrue(`document.getElementById('cancel').hidden`)
}

func TestSQLByMouse(t *testing.T) {
	s := newShop(t)
	b := newBrowser(t, s)
	b.open("/")
	b.click("SQL")
	b.awaitEditor()
	b.await("#tree", "default events", "sales orders recent", "!product")
	b.press("orders")
	b.await("#tree", "id INTEGER placed DATE product VARCHAR")
	b.press("Write a query")
	b.await(".cm-content", "sales.orders")
	b.press("Run")
	b.await("#grid", "product VARCHAR", "0 2026-01-30 renamed")
	b.expect("#range, #outcomes", "FROM5 rows", "!of")
	b.expect(".tok-keyword", "FROM LIMIT")
	b.photograph("sql")

	b.runAll("CREATE TABLE squares AS SELECT range AS n, n * n AS square, if(n = 0, NULL, '=1+é') AS note FROM range(250);\nFROM squares ORDER BY n")
	b.await("#outcomes, #tree, #range", "CREATE TABLE250 rows", "squares", "1–100 of 250 rows")
	b.await("#grid", "1 0 0 NULL", "100 99 9801", "!10000")
	b.press("Next")
	b.await("#grid", "101 100 10000", "!9801")
	b.press("Last")
	b.await("#grid, #range", "250 249 62001", "201–250 of 250 rows")

	folder := t.TempDir()
	_, err := chromedp.Call(b.ctx, chrome.SetDownloadBehavior, chrome.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: folder})
	check(t, err)
	for link, start := range map[string]string{"CSV for a spreadsheet": "\ufeffn,square,note\n0,0,\n1,1,'=1+é\n", "exact CSV": "n,square,note\n0,0,\n1,1,=1+é\n"} {
		var saved []byte
		b.press(link)
		eventually(func() bool {
			saved, err = os.ReadFile(filepath.Join(folder, "result.csv"))
			return err == nil && len(saved) > 0
		})
		if !strings.HasPrefix(string(saved), start) || strings.Count(string(saved), "\n") != 251 {
			t.Errorf("%s: got %.100q, %v", link, saved, err)
		}
		check(t, os.Remove(filepath.Join(folder, "result.csv")))
	}

	b.write("SELECT 'unfinished' -- a note")
	b.press("History")
	b.await("#history", "FROM squares ORDER BY n", "250 rows", "FROM sales.orders LIMIT 100", "!lake.sales")
	b.press("FROM sales.orders")
	b.await(".cm-content", "sales.orders")
	b.press("Run all")
	b.await("#outcomes, #grid", "SELECT1 row", "FROM5 rows", "renamed")
	b.open("/ui/sql")
	b.await(".cm-content", "unfinished", "sales.orders")
}

// inked tells how high a colour reaches in each run of the canvas's columns that has it.
const inked = `{
	const canvas = document.getElementById('canvas'), legend = 40, runs = [];
	const {data, width, height} = canvas.getContext('2d').getImageData(0, legend, canvas.width, canvas.height - legend);
	for (let x = 0, last = -2; x < width; x++) {
		let y = 0;
		while (y < height && data.slice(4 * (y * width + x), 4 * (y * width + x) + 4).join() != '%s,255') y++;
		if (y == height) continue;
		if (x > last + 5) runs.push([]);
		runs.at(-1).push(height - y);
		last = x;
	}
	runs }`

func TestCharts(t *testing.T) {
	b := newSQLPage(t, newSite(t))
	b.runAll("FROM (VALUES (DATE '2026-01-11', 10, 1), ('2026-01-01', 20, 2), ('2026-01-02', 40, 3)) AS v(day, sold, returned)")
	b.press("Bar chart")
	b.awaitTrue(`document.getElementById('canvas').ariaLabel == 'A bar chart of sold by day, with 3 rows'`)
	b.photograph("bars")
	if bars := evaluate[[][]int](b, fmt.Sprintf(inked, "42,146,158")); len(bars) != 3 || bars[0][0] >= bars[1][0] || bars[1][0] >= bars[2][0] {
		t.Errorf("want three rising bars, in the result's order: %v", bars)
	}
	b.press("Line chart")
	b.awaitTrue(`document.getElementById('canvas').ariaLabel.includes('line')`)
	lines := evaluate[[][]int](b, fmt.Sprintf(inked, "42,146,158"))
	if line := lines[len(lines)-1]; len(line) < 600 || line[len(line)/4] <= line[len(line)/2] || line[len(line)/2] <= line[len(line)-1] {
		t.Errorf("from the second day on, which is a tenth of the way, the line must fall: %v", lines)
	}
	b.prefer("dark")
	b.do(chromedp.Click(chromedp.CSS("#series :last-child input")))
	b.awaitTrue(`document.getElementById('canvas').ariaLabel.includes('sold, returned')`)
	b.photograph("lines")
	if len(evaluate[[][]int](b, fmt.Sprintf(inked, "224,160,90"))) == 0 {
		t.Error("the second line lacks its colour for the dark")
	}
	b.runAll("FROM range(2001)")
	b.await("#chart-note", "Only the first 2,000 rows")
	b.runAll("SELECT 'a'")
	b.await("#chart-note", "needs a column of numbers")
}

func TestSQLByKeyboard(t *testing.T) {
	s := newShop(t).run(`CREATE TABLE "Größe" AS FROM range(150) AS r("order")`)
	b := newSQLPage(t, s)
	complete := func(typed, offered string) {
		t.Helper()
		b.do(chromedp.KeyEvent(typed))
		b.await(".cm-tooltip [aria-selected] .cm-completionLabel", offered)
		time.Sleep(100 * time.Millisecond) // The list takes no key in its first moments.
		b.do(chromedp.KeyEvent("\t"))
	}
	b.do(chromedp.KeyEvent("FROM sales."))
	complete("ord", "orders")
	complete(" AS o sele", "SELECT")
	complete(" o.prod", "product")
	complete(", plac", "placed")
	complete(", greates", "greatest")
	complete("(id, 3);\rFROM Gr", "Größe")
	complete(" SELECT orde", "order")
	b.expect(".cm-content", `FROM sales.orders AS o SELECT o.product, placed, greatest(id, 3); FROM "Größe" SELECT "order"`)
	b.await(".cm-line .current", "Größe", "!sales")
	b.shortcut("\r")
	b.await("#range", "1–100 of 150 rows")
	b.tabTo("Next")
	b.do(chromedp.KeyEvent("\r"))
	b.await("#grid", "150 149")
	b.tabTo("find")
	b.do(chromedp.KeyEvent("REC"))
	b.await("#tree", "recent", "!orders", "!events")
	b.tabTo("recent")
	b.do(chromedp.KeyEvent("\r"))
	b.await("#tree", "id INTEGER")
	b.tabTo("Write a query")
	b.do(chromedp.KeyEvent("\r"))
	b.await(".cm-content", "sales.recent")
	b.shortcut("\r")
	b.await("#range", "2 rows")

	// Each number is the line, counted from the last, on whose end the cursor stands.
	for up, want := range []string{"last", "last", "last", "c;d", "c;d", "first"} {
		b.write("SELECT 'first'; -- of the first\nSELECT {'a': 'c;d'}.a AS größe /* ; */ FROM (SELECT 1) WHERE #1 = 1;\n\n-- of the last\nSELECT $$last$$;\n")
		b.do(chromedp.KeyEvent(strings.Repeat(kb.ArrowUp, up) + kb.End))
		b.shortcut("\r")
		b.awaitEnd()
		b.await("#grid td, #outcomes", "SELECT1 row", want)
	}
	for _, text := range []string{"SELECT 2 +-- was 3; DROP TABLE events\n1", "SELECT */* don't */ FROM (SELECT 3);\nDROP TABLE events"} {
		b.write(text)
		b.do(chromedp.KeyEvent(kb.ArrowUp + kb.End))
		b.shortcut("\r")
		b.awaitEnd()
		b.await("#grid td, #outcomes, #problem", "SELECT1 row", "3", "!DROP", "!rror")
	}
	b.write("SELECT 1 + 2")
	b.do(chromedp.KeyEvent(kb.Home), chromedp.KeyEvent(strings.Repeat(kb.ArrowRight, len("SELECT 1")), chromedp.KeyModifiers(chromedp.ModifierShift)))
	b.shortcut("\r")
	b.await("#grid", "1 INTEGER 1 1")
}

func TestErrorsPointAtThePlace(t *testing.T) {
	b := newSQLPage(t, newShop(t))
	for _, c := range []struct{ text, marked, message string }{
		{"SELECT '🦆';\n-- é\nSELECT '🦆', prodct FROM sales.orders; DROP TABLE events", "prodct", "Go to line 3, column 13"},
		{"SELECT 1 FROM events WHERE WHERE", "WHERE", "column 28"},
		{"SELECT n FROM evnts", "evnts", "does not exist"},
		{"UPDATE events SET n = absent + 1", "absent", "column 23"},
		{"GRANT SELECT ON TABLE events FOR ana", "FOR", "expected TO"},
		{"SELECT 1; SELECT 'open", "'open", "unterminated"},
		{"SELECT 1; SELECT 2; SELECT absent", "absent", "column 28"},
		{"CREATE USER admin", "CREATE USER admin", "on the lake itself"},
		{"SELECT 1; DROP VIEW absent", "DROP VIEW absent", "does not exist"},
	} {
		b.runAll(c.text)
		b.await("#problem", c.message, "!LINE")
		if got := b.text(".faulty"); got != c.marked {
			t.Errorf("%s: %q is marked", c.text, got)
		}
	}
	b.photograph("error")
	b.press("Go to line")
	b.do(chromedp.KeyEvent("--"))
	b.await(".cm-content", "SELECT 1; --DROP")
	b.expect(".faulty", "!DROP")
}

func TestProgressAndCancel(t *testing.T) {
	s := newSiteWith(t, func(o *server.Options, _ string) { o.SQL.Statements = 1 })
	b := newSQLPage(t, s)
	b.write(endless + "; CREATE TABLE never (n INTEGER)")
	b.press("Run all")
	b.await("#phase", "running", "%", " s")
	b.photograph("running")
	b.press("Cancel")
	b.await("#problem, #phase", "was canceled", "!running")

	b.write("SELECT range // 1000 AS n, repeat('x', 90) FROM range(100000000000) WHERE range % 1000 = 0")
	b.shortcut("\r")
	b.await("#range, #grid", "rows so far", "100 99")
	b.shortcut(".")
	b.await("#incomplete", "only the first", "did not finish")
	b.runAll("SELECT count(*) AS tables FROM (SHOW TABLES)")
	b.await("#grid, #incomplete", "tables BIGINT 1 0", "!only")
}

func TestATabHasASession(t *testing.T) {
	s := newSiteWith(t, func(o *server.Options, _ string) { o.SQL.IdleTime = 3 * time.Second }).run("CREATE SCHEMA sales", "CREATE TABLE sales.t (n INTEGER)")
	b := newSQLPage(t, s)
	b.runAll("USE sales; CREATE TEMP TABLE own AS SELECT 7 AS n")
	b.runAll("BEGIN; INSERT INTO t FROM own")
	b.await(".tools", "schema sales", "in a transaction")
	time.Sleep(4 * time.Second)
	b.runAll("INSERT INTO sales.t VALUES (8); COMMIT")
	b.await("#problem, .tools", "session has ended", "schema default", "!in a transaction:")
	b.runAll("USE sales; SELECT 1; SELECT 2; SELECT count(*) AS n FROM t")
	b.await("#grid, #problem", "n BIGINT 1 0", "!no longer")
	b.open("/ui/sql")
	b.awaitEditor()
	b.runAll("CREATE TABLE misplaced (n INTEGER)")
	b.await("#problem", "session has ended")
}

func TestSQLInLightDarkAndNarrow(t *testing.T) {
	b := newSQLPage(t, newShop(t))
	b.press("orders")
	b.runAll("SELECT *, NULL::DATE, repeat('wide ', 100) FROM sales.orders, range(30) WHERE id < 9 ORDER BY id; -- a comment\nBEGIN; SELECT absent")
	b.await("#grid, #problem, #tree", "renamed", "absent", "product")
	for _, panes := range [][2]string{{"Rows", "Tables"}, {"Bar chart", "History"}} {
		b.do(chromedp.EmulateViewport(1320, 860))
		b.press(panes[0])
		b.press(panes[1])
		b.await("aside", "sales")
		for _, scheme := range []string{"light", "dark"} {
			b.prefer(scheme)
			if got := evaluate[[2]float64](b, worstContrast); got[0] < 4.5 || (got[1] < 0.1) != (scheme == "dark") {
				t.Errorf("%s, %s: the contrast is %.1f, and the luminance %.2f", panes, scheme, got[0], got[1])
			}
		}
		b.photograph("dark-sql-" + panes[1])
		b.do(chromedp.EmulateViewport(390, 1400))
		b.awaitTrue(`document.documentElement.scrollWidth <= innerWidth`)
		b.photograph("narrow-sql-" + panes[1])
	}
}

func TestSQLUnderRules(t *testing.T) {
	const odd = `<img src=x onerror=alert(1)>`
	s := newShop(t).run(`CREATE TABLE "`+odd+`" AS SELECT '`+odd+`' || chr(8238) AS "`+odd+`"`,
		"CREATE MASKING POLICY stars AS (v VARCHAR) RETURNS VARCHAR -> '***'", "ALTER TABLE sales.orders ALTER COLUMN product SET MASKING POLICY stars")
	ana, root := s.user("ana", "SELECT ON TABLE sales.orders", `SELECT ON TABLE "`+odd+`"`), s.user("root", "ALL ON CATALOG")
	b := newBrowser(t, s)
	signIn := func(form url.Values) {
		b.do(chromedp.KeyEvent(form.Get("client_id") + "\t" + form.Get("client_secret")))
		b.enter()
	}
	b.open("/ui/sql")
	signIn(ana)
	b.awaitEditor()
	b.press("orders")
	b.await("#tree", "product VARCHAR", "!events")
	b.runAll("SELECT DISTINCT current_user, product FROM sales.orders; FROM events")
	b.await("#grid, #problem", "ana ***", "ana has no SELECT privilege")
	b.press("orders")
	b.press("onerror")
	b.await("#tree", odd+" VARCHAR")
	b.press("Write a query")
	b.await(".cm-content", "onerror")
	b.press("History")
	b.press("Run")
	b.await("#grid, #history", odd+" VARCHAR 1 "+odd+`\u202e`, `FROM default."`+odd)
	if n := evaluate[int](b, `document.querySelectorAll('main img[src=x]').length`); n > 0 {
		t.Errorf("a name has made %d elements", n)
	}

	download := evaluate[string](b, `document.getElementById('download').getAttribute('href')`)
	s.get(download).expect(401, "!onerror")
	s.get(download, s.request("POST", "/ui/sign-in", root).cookies...).expect(404, "!onerror")
	s.request("POST", "/ui/sql/run", url.Values{"DROP TABLE events --": nil}, s.request("POST", "/ui/sign-in", root).cookies...).expect(400, "application/sql")
	s.run("ALTER USER ana RESET SECRET")
	b.press("Run")
	b.await("#problem", "signed out")
	b.click("Sign in again")
	signIn(root)
	b.awaitEditor()
	b.press("History")
	b.await("#history, .cm-content", "What you run here", "!onerror")
	b.runAll("CREATE USER bo; CREATE USER cy; SELECT 1")
	if n := strings.Count(b.text("#outcomes"), "client_secret: "); n != 2 {
		t.Errorf("%d secrets are shown", n)
	}
}
