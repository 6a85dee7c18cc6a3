package main

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// chart draws each comparison as a bar from "equal", on a logarithmic scale, with its target as a tick.
func (r *results) chart() string {
	const width, rowHeight, top, equal, perDoubling = 1100, 20, 44, 740, 60
	x := func(speedUp float64) float64 { return equal + perDoubling*math.Log2(speedUp) }
	plain := strings.NewReplacer("`", "", "**", "").Replace
	var bars strings.Builder
	y := top
	for _, c := range comparisons() {
		if _, measured := r.Rows[c.id]; !measured || c.target == 0 {
			continue
		}
		speedUp, colour := r.Rows[c.id].speedUp(), "#2f7d4f"
		if speedUp < c.target {
			colour = "#c4552d"
		}
		label := html.EscapeString(plain(fmt.Sprintf("%s  %s · %s", c.id, c.work, c.peerName)))
		fmt.Fprintf(&bars, `<text x="8" y="%d">%s</text>`, y+11, label)
		fmt.Fprintf(&bars, `<rect x="%.0f" y="%d" width="%.0f" height="14" fill="%s"/>`, min(equal, x(speedUp)), y, math.Abs(x(speedUp)-equal)+1, colour)
		fmt.Fprintf(&bars, `<path d="M%.0f %dv18" stroke="#000" stroke-width="2"/>`, x(c.target), y-2)
		fmt.Fprintf(&bars, `<text x="%.0f" y="%d">%s</text>`+"\n", max(equal, x(speedUp), x(c.target))+8, y+11, ratio(speedUp))
		y += rowHeight
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12">
<rect width="%[1]d" height="%[2]d" fill="#fff"/>
<text x="8" y="22" font-size="14" font-weight="bold">Speed against each peer. Right is faster, a tick is the target, and orange misses it.</text>
<path d="M%[3]d %[4]dV%[2]d" stroke="#999"/>
%[5]s</svg>
`, width, y+8, equal, top-8, bars.String())
}
