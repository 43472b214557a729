package benchmarks

import (
	"fmt"
	"html"
	"strings"
)

// The background is left clear, so each colour has to stand out from both white and near-black.
const (
	inkColour    = "#747d88"
	oursColour   = "#2f81f7"
	theirsColour = "#9aa3ad"

	chartWidth = 760
	barsLeft   = 250
	barsWidth  = 420
	lineHeight = 22
)

type bar struct {
	label, trial string
	ours         bool
}

// panel is groups of bars on one scale, which starts at zero.
type panel struct {
	title  string
	groups [][]bar
}

func panels() []panel {
	trips := panel{title: "Round trips a second, one ID each"}
	for _, n := range tripConnections {
		trips.groups = append(trips.groups, []bar{
			{at("idgen", n), at("idgen", n), true}, {"bare Go echo server", at("echo", n), false}, {"Redis INCR", at("Redis", n), false},
		})
	}
	return []panel{{"IDs a second, one thread calling once for each", [][]bar{{
		{"idgen from Go, wide layout", "next wide", true},
		{"idgen from Go", "next", true},
		{"idgen from C", "C", true},
		{"idgen from Rust", "Rust", true},
		{"idgen from Java", "Java", true},
		{"idgen from Node.js", "Node.js", true},
		{"idgen from Python", "Python", true},
		{"bwmarrin/snowflake, in-process", "bwmarrin", false},
	}}}, trips}
}

// chart draws medians as bars and quartiles as whiskers, in SVG.
func chart(all results) string {
	var body strings.Builder
	y := 0
	for _, p := range panels() {
		y = p.draw(&body, all, y)
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" `+
		`font-family="system-ui, Helvetica, Arial, sans-serif" font-size="13" fill="%[3]s">`+
		"\n<title>The speed of idgen beside the alternatives</title>\n%[4]s</svg>\n", chartWidth, y, inkColour, &body)
}

// draw starts at the height y, and returns the height at which it ends.
func (p panel) draw(svg *strings.Builder, all results, y int) int {
	var longest float64
	for _, group := range p.groups {
		for _, b := range group {
			if rounds := all[series{b.trial, rate}]; len(rounds) > 0 {
				longest = max(longest, spreadOf(rounds).high)
			}
		}
	}
	fmt.Fprintf(svg, `<text x="8" y="%d" font-size="15" font-weight="600">%s</text>`+"\n", y+22, html.EscapeString(p.title))
	y += 36
	for _, group := range p.groups {
		for _, b := range group {
			if rounds := all[series{b.trial, rate}]; len(rounds) > 0 {
				b.draw(svg, spreadOf(rounds), barsWidth/longest, y)
				y += lineHeight
			}
		}
		y += lineHeight / 2
	}
	return y
}

func (b bar) draw(svg *strings.Builder, s spread, scale float64, y int) {
	colour := theirsColour
	if b.ours {
		colour = oursColour
	}
	low, high := barsLeft+s.low*scale, barsLeft+s.high*scale
	fmt.Fprintf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, barsLeft-10, y+13, html.EscapeString(b.label))
	fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%.1f" height="16" rx="2" fill="%s"/>`, barsLeft, y, s.median*scale, colour)
	fmt.Fprintf(svg, `<path d="M%.1f %dv8m0-4H%.1fm0-4v8" fill="none" stroke="#66707b" stroke-width="1.5"/>`, low, y+4, high)
	fmt.Fprintf(svg, `<text x="%.1f" y="%d">%s</text>`+"\n", high+8, y+13, rate.format(s.median))
}
