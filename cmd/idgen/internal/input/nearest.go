package input

import "strings"

// longestName is far beyond any name, and spares comparing a whole file with each.
const longestName = 200

// Nearest returns the name that word was most likely meant to be, or "" if none is like it. It prefers a name within a
// typo of word, and then one that contains word or is contained in it.
func Nearest(word string, names []string) string {
	if len(word) > longestName {
		return ""
	}
	if name := Misspelled(word, names); name != "" {
		return name
	}
	nearest := ""
	for _, name := range names {
		related := len(word) > 2 && strings.Contains(name, word) || len(name) > 2 && strings.Contains(word, name)
		if related && (nearest == "" || distance(word, name) < distance(word, nearest)) {
			nearest = name
		}
	}
	return nearest
}

// Misspelled returns the name that is at most two edits away from word, fewer for a short word, or "".
func Misspelled(word string, names []string) string {
	nearest, least := "", min(len(word)/3, 2)+1
	for _, name := range names {
		if edits := distance(word, name); edits < least {
			nearest, least = name, edits
		}
	}
	return nearest
}

// distance counts the insertions, deletions, replacements and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			row[j+1] = min(previous[j], previous[j+1], row[j]) + 1
			if a[i] == b[j] {
				row[j+1] = previous[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
