// Command manual copies docs/ into a folder that stands alone, for the archives and packages.
// Whatever the pages link to elsewhere in the repository is copied under source/, and the links are changed to match.
// Run it at the top of a git clone.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// codeOrLink matches a code block, a code span or the target of a link. Code is matched so that nothing in it passes for a link.
var codeOrLink = regexp.MustCompile("(?s:```.*?```)|`[^`\n]*`|" + `\]\([^)#:\s]+[)#]`)

type manual struct {
	folder string
	files  []string        // of the repository, without those that git ignores
	copied map[string]bool // by path in the repository
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: manual FOLDER")
	}
	list, err := exec.Command("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").Output()
	if err != nil {
		log.Fatalf("cannot list the repository's files: %v", err)
	}
	m := manual{folder: os.Args[1], files: strings.Split(string(list), "\x00"), copied: map[string]bool{}}
	if err := m.include("docs"); err != nil {
		log.Fatal(err)
	}
}

// place returns where a path of the repository lies in the manual.
func place(source string) string {
	if rest, found := strings.CutPrefix(source+"/", "docs/"); found {
		return path.Clean(rest)
	}
	return path.Join("source", source)
}

// include copies a file, or all files below a folder.
func (m manual) include(source string) error {
	found := false
	for _, file := range m.files {
		if file != source && !strings.HasPrefix(file, source+"/") {
			continue
		}
		found = true
		if err := m.copyOnce(file); err != nil {
			return err
		}
	}
	if !found {
		return fmt.Errorf("the repository has no %s; mend the link", source)
	}
	return nil
}

func (m manual) copyOnce(file string) error {
	if m.copied[file] {
		return nil
	}
	m.copied[file] = true
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if path.Ext(file) == ".md" {
		content, err = m.followLinks(file, content)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	copyPath := filepath.Join(m.folder, place(file))
	if err := os.MkdirAll(filepath.Dir(copyPath), 0o755); err != nil {
		return err
	}
	return os.WriteFile(copyPath, content, 0o644)
}

// followLinks includes all that a page links to, and returns the page with its links leading to the copies.
func (m manual) followLinks(page string, content []byte) ([]byte, error) {
	var failures error
	content = codeOrLink.ReplaceAllFunc(content, func(match []byte) []byte {
		if match[0] == '`' {
			return match
		}
		last := len(match) - 1
		target := path.Join(path.Dir(page), string(match[len("]("):last]))
		link, err := filepath.Rel(path.Dir(place(page)), place(target))
		failures = errors.Join(failures, err, m.include(target))
		return fmt.Appendf(nil, "](%s%c", link, match[last])
	})
	return content, failures
}
