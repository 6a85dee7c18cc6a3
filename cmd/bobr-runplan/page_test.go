package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"bobr/lib/testkit"
)

const markup = `</script><!--<script>console.log(1)</script><img src=x.png>"'&amp;{{.}}`

func TestPages(t *testing.T) {
	t.Parallel()
	b, shell := newBrowser(t), testkit.NewShell(t, programs...)
	texts := []string{"Apple pie", "apple (tart)", "plum", markup, "pear " + strings.Repeat("w", 300), "unanswered"}
	runOfTexts(t, shell, "a", texts, 0, 1, 1, 1, 0.75)
	runOfTexts(t, shell, markup, texts, 1, 0.25, 0, 1, 0.5)

	// The report, by keyboard alone.
	b.open(shell, `bobr-runplan report "$1" --by tag`, markup)
	b.wantTexts("#verdict strong", "FAIL")
	b.wantTexts(".figure", "0.550 ± 0.200 stderr", "3 of 6 passed")
	b.wantTexts(".ordinal", "#2", "#1", "#5", "#4", "#0", "#3")
	b.press("/", kb.Backspace, "APPLE") // chromedp types the slash even though the page has cancelled its key
	b.wantTexts(".preview mark", "apple", "Apple")
	b.press(" (t")
	b.wantTexts("#count", "1 of 6")
	b.press(kb.ArrowDown, kb.Enter)
	b.wantTexts("[open] .text", "apple (tart)", "apple (tart)", markup+":apple (tart)")
	b.press(kb.ArrowUp, kb.Escape, kb.Tab, kb.ArrowDown)
	b.wantTexts(".badge", "failed", "failed")
	b.press(kb.Home, kb.Tab, kb.Tab, kb.End)
	b.wantTexts(".ordinal", "#0", "#3", "#4", "#1", "#2", "#5")
	b.press(kb.Tab, kb.ArrowDown, kb.Enter)
	b.wantTexts("[open] .text, [open] .message, h1, .labels bdi", markup, markup, markup, markup, markup+":"+markup, markup)
	b.want(`[document.scripts.length, document.images.length]`, "2,0")

	// A group of the chart leads to its cases.
	b.do(chromedp.Click(chromedp.CSS(".chart button")))
	b.wantTexts(".preview", "plum")

	// The comparison, by mouse.
	b.open(shell, `bobr-runplan compare a "$1" --by tag`, markup)
	b.wantTexts("#verdict strong", "NO CLEAR CHANGE")
	b.wantTexts(".badge", "regressed", "regressed", "fixed", "changed", "unchanged", "unchanged")
	b.wantTexts("[open] .text, [open] .score", "1.00 → 0.00", "plum", "plum", "a:plum", markup+":plum")
	b.do(chromedp.Click(chromedp.CSS("summary")), chromedp.Click(chromedp.CSS("details:nth-child(3) summary")))
	b.wantTexts("[open] .text, [open] .score", "0.00 → 1.00", "Apple pie", "Apple pie", "a:Apple pie", markup+":Apple pie")

	// Nothing is wider than a phone.
	b.do(chromedp.EmulateViewport(360, 700))
	b.want(`document.querySelectorAll("details").forEach((row) => { row.open = true }) ?? ""`, "")
	b.want(`document.documentElement.scrollWidth <= innerWidth`, "true")

	// A long list comes in parts, and one that is too long keeps the failures.
	many := make([]string, 250)
	for i := range many {
		many[i] = fmt.Sprint("case ", i)
	}
	runOfTexts(t, shell, "many", many, append(slices.Repeat([]float64{1}, 248), 0, 0)...)
	b.open(shell, `bobr-runplan report many --max-cases 120`)
	b.wantTexts("#left-out", "To stay small, this list holds 120 cases, and leaves out 130 passed. The figures above cover every case.")
	b.wantTexts("details:nth-child(-n+3) .preview, #more", "case 248", "case 249", "case 0", "Show more (20 left)")
	b.do(chromedp.Click(chromedp.CSS("#more")))
	b.want(`[document.querySelectorAll("details").length, document.activeElement.querySelector(".preview").textContent]`, "120,case 98")
}
