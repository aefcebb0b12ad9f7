package web_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/eider-lake/eider/internal/testenv"
)

// browser is a real Chromium. It fails the test if a page asks for anything from elsewhere, breaks its own policy, or has a script that fails.
type browser struct {
	t    *testing.T
	ctx  context.Context
	site *site
}

// newBrowser may visit a site, and some other URLs.
func newBrowser(t *testing.T, s *site, others ...string) *browser {
	allowed := append(others, s.URL+"/", "data:") // The browser's own controls, such as a search field, draw with the last.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Chromium(t)), chromedp.DisableGPU, chromedp.StartTimeout(2*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"))
	patience, giveUp := context.WithTimeout(context.Background(), 4*time.Minute)
	allocator, stop := chromedp.NewExecAllocator(patience, options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	var (
		mutex            sync.Mutex
		requests, faults []string
	)
	t.Cleanup(func() {
		closeTab()
		stop()
		giveUp()
		mutex.Lock()
		defer mutex.Unlock()
		if len(faults) > 0 || len(requests) == 0 {
			t.Errorf("after %d requests, the browser reports %q", len(requests), faults)
		}
	})
	check(t, chromedp.Listen(ctx, func(event any) {
		mutex.Lock()
		defer mutex.Unlock()
		switch event := event.(type) {
		case *network.EventRequestWillBeSent:
			if requests = append(requests, event.Request.URL); !slices.ContainsFunc(allowed, func(start string) bool { return strings.HasPrefix(event.Request.URL, start) }) {
				faults = append(faults, "a request for "+event.Request.URL)
			}
		case *log.EventEntryAdded:
			if strings.Contains(event.Entry.Text, "Content Security Policy") {
				faults = append(faults, event.Entry.Text)
			}
		case *runtime.EventExceptionThrown:
			faults = append(faults, event.ExceptionDetails.Text+" "+event.ExceptionDetails.Exception.Description)
		case *runtime.EventConsoleAPICalled: // The editor logs the faults of its plug-ins.
			for _, argument := range event.Args {
				faults = append(faults, "logged: "+argument.Description)
			}
		case *page.EventJavascriptDialogOpening:
			faults = append(faults, "a dialog")
		}
	}))
	b := &browser{t, ctx, s}
	b.do(chromedp.EmulateViewport(1320, 860))
	b.prefer("light")
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, steps...))
}

// load takes steps that lead to another page, and returns its status.
func (b *browser) load(steps ...chromedp.Action[chromedp.Void]) int {
	b.t.Helper()
	response, err := chromedp.RunResponse(b.ctx, steps...)
	check(b.t, err)
	// A page takes its first focus when it is first drawn.
	_, err = chromedp.Run(b.ctx, chromedp.Evaluate[float64](`new Promise(requestAnimationFrame)`, chromedp.EvalAwaitPromise))
	check(b.t, err)
	return int(response.Status)
}

func (b *browser) open(path string) int {
	b.t.Helper()
	return b.load(chromedp.Navigate(b.site.URL + path))
}

// click uses the mouse on the first link or button that has the text.
func (b *browser) click(text string) int {
	b.t.Helper()
	return b.load(b.mouseOn(text))
}

// press is click for a control that leads to no other page.
func (b *browser) press(text string) {
	b.t.Helper()
	b.do(b.mouseOn(text))
}

func (b *browser) mouseOn(text string) chromedp.Action[chromedp.Void] {
	b.t.Helper()
	at := evaluate[[2]float64](b, fmt.Sprintf(`{
		const target = [...document.querySelectorAll('a, button, summary, label')].find(e => e.checkVisibility() && e.innerText.includes(%q));
		target.scrollIntoView({block: 'nearest'});
		const box = target.getBoundingClientRect();
		[box.x + box.width / 2, box.y + box.height / 2] }`, text))
	return chromedp.MouseClickXY(at[0], at[1])
}

// tabTo presses Tab until a control with the text or name has the focus, which must show.
func (b *browser) tabTo(text string) {
	b.t.Helper()
	for range 40 {
		b.do(chromedp.KeyEvent("\t"))
		if evaluate[bool](b, fmt.Sprintf(`{ const e = document.activeElement; e.matches('a, button, input, select, summary') && (e.name || e.innerText).includes(%q) }`, text)) {
			if !evaluate[bool](b, `getComputedStyle(document.activeElement).outlineStyle != 'none'`) {
				b.t.Errorf("the focus on %q does not show", text)
			}
			return
		}
	}
	b.t.Fatalf("Tab does not reach %q", text)
}

func (b *browser) enter() int {
	b.t.Helper()
	return b.load(chromedp.KeyEvent("\r"))
}

func evaluate[T any](b *browser, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	check(b.t, err)
	return value
}

// expect looks at the text that the elements show.
func (b *browser) expect(selector string, parts ...string) {
	b.t.Helper()
	expectParts(b.t, b.text(selector), parts...)
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	text := evaluate[string](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => !e.closest('[hidden]')).map(e => e.innerText ?? e.textContent).join(' ')`, selector))
	return strings.Join(strings.Fields(text), " ")
}

// await is expect for what a script is yet to show.
func (b *browser) await(selector string, parts ...string) {
	b.t.Helper()
	eventually(func() bool { return len(missing(b.text(selector), parts)) == 0 })
	if b.expect(selector, parts...); b.t.Failed() {
		b.photograph("failed")
		b.t.Fatalf("the page has: %.2000s", b.text("main"))
	}
}

func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}

func (b *browser) prefer(scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	check(b.t, err)
}

// photograph keeps a screenshot in the folder that EIDER_SCREENSHOTS names, if it is set.
func (b *browser) photograph(name string) {
	b.t.Helper()
	if folder := os.Getenv("EIDER_SCREENSHOTS"); folder != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		check(b.t, err)
		check(b.t, os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o600))
	}
}
