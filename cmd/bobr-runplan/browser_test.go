package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"bobr/lib/testkit"
)

// browser is a Chromium tab. Anything on its console, and any request but for the page, fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context

	mu         sync.Mutex
	complaints []string
}

// newBrowser starts Chromium with no way to the network.
func newBrowser(t *testing.T) *browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testkit.Program(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // its sandbox refuses root
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
	)
	ctx, stop := chromedp.NewExecAllocator(t.Context(), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	b := &browser{t: t, ctx: ctx}
	if err := chromedp.Listen(ctx, b.watch); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, complaint := range b.complaints {
			t.Error(complaint)
		}
	})
	return b
}

func (b *browser) watch(event any) {
	switch event := event.(type) {
	case *network.EventRequestWillBeSent:
		if event.Type == network.ResourceTypeDocument && strings.HasPrefix(event.Request.URL, "file:") || event.Request.URL == "data:," {
			return
		}
	case *runtime.EventConsoleAPICalled, *runtime.EventExceptionThrown, *log.EventEntryAdded:
	default:
		return
	}
	details, _ := json.Marshal(event)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.complaints = append(b.complaints, fmt.Sprintf("%T: %s", event, details))
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// open shows the page that a command writes, whatever its verdict.
func (b *browser) open(shell *testkit.Shell, command string, args ...string) {
	b.t.Helper()
	shell.Run(command+" --format html > page.html || [ $? = 1 ]", args...)
	b.do(chromedp.EmulateViewport(1200, 800), chromedp.Navigate("file://"+filepath.Join(shell.Dir, "page.html")))
}

func (b *browser) press(keys ...string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

// want compares the text of an expression once the page has handled all earlier events and drawn the result.
func (b *browser) want(expression, want string) {
	b.t.Helper()
	const settled = `new Promise((done) => setTimeout(() => requestAnimationFrame(() => setTimeout(done))))`
	got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](settled+`.then(() => String(`+expression+`))`, chromedp.EvalAwaitPromise))
	if err != nil || got != want {
		b.t.Errorf("%s\nis   %q (%v)\nwant %q", expression, got, err, want)
	}
}

// wantTexts compares the texts of the elements that a selector finds.
func (b *browser) wantTexts(selector string, want ...string) {
	b.t.Helper()
	b.want(fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.textContent).join("¦")`, selector), strings.Join(want, "¦"))
}
