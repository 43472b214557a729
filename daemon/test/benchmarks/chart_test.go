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
	label  string
	series series
	ours   bool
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
			{at("idgen", n), series{at("idgen", n), rate}, true}, {"bare Go echo server", series{at("echo", n), rate}, false}, {"Redis INCR", series{at("Redis", n), rate}, false},
		})
	}
	rare := panel{title: "Time of one call, made " + paces[0].name + " (shorter is better)"}
	addRare := func(language, other string) {
		trial := paces[0].of(language)
		rare.groups = append(rare.groups, []bar{
			{"idgen from " + language, series{trial, medianCall}, true}, {strings.Trim(other, "`"), series{trial, theirMedianCall}, false},
		})
	}
	addRare("Go", "bwmarrin/snowflake, in-process")
	for _, language := range otherLanguages {
		addRare(language.name, language.uuid)
	}
	return []panel{rare, {"IDs a second, one thread calling once for each", [][]bar{{
		{"idgen from Go, wide layout", series{"next wide", rate}, true},
		{"idgen from Go", series{"next", rate}, true},
		{"idgen from C", series{"C", rate}, true},
		{"idgen from Rust", series{"Rust", rate}, true},
		{"idgen from Java", series{"Java", rate}, true},
		{"idgen from Node.js", series{"Node.js", rate}, true},
		{"idgen from Python", series{"Python", rate}, true},
		{"bwmarrin/snowflake, in-process", series{"bwmarrin", rate}, false},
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
			if rounds := all[b.series]; len(rounds) > 0 {
				longest = max(longest, spreadOf(rounds).high)
			}
		}
	}
	fmt.Fprintf(svg, `<text x="8" y="%d" font-size="15" font-weight="600">%s</text>`+"\n", y+22, html.EscapeString(p.title))
	y += 36
	for _, group := range p.groups {
		for _, b := range group {
			if rounds := all[b.series]; len(rounds) > 0 {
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
	fmt.Fprintf(svg, `<text x="%.1f" y="%d">%s</text>`+"\n", high+8, y+13, b.series.figure.format(s.median))
}
