// Package docs checks the manual against the repository: its links resolve, its lists of reasons, metrics
// and chart values match the code, and the examples have every field. The tutorial's commands run in test/integration.
package docs

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

var repository = os.DirFS("../..")

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	codeSpan  = regexp.MustCompile("`[^`\n]*`")
	link      = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.+)$`)
	// GitHub drops these characters when it turns a heading into an anchor.
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
	// pageMention is how a comment or a message names a page.
	pageMention = regexp.MustCompile(`[ (](docs/[\w/-]+\.md(?:#[\w-]+)?)`)
	// codeLink is a link from the name of a function, method or type to its file.
	codeLink = regexp.MustCompile("\\[`(?:(\\w+)\\.)?(\\w+)`\\]\\(([^)]+\\.go)\\)")
)

func read(g Gomega, file string) string {
	data, err := fs.ReadFile(repository, file)
	g.Expect(err).NotTo(HaveOccurred())
	return string(data)
}

// filesUnder returns the files that have one of the extensions. It skips hidden directories and build output.
func filesUnder(g Gomega, root string, extensions ...string) []string {
	var files []string
	g.Expect(fs.WalkDir(repository, root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isHidden := file != root && strings.HasPrefix(entry.Name(), ".")
		isOutput := file == "bin" || file == "dist"
		if entry.IsDir() && (isHidden || isOutput) {
			return fs.SkipDir
		}
		if slices.Contains(extensions, path.Ext(file)) {
			files = append(files, file)
		}
		return nil
	})).To(Succeed())
	g.Expect(files).NotTo(BeEmpty())
	return files
}

// captures returns the first group of each match.
func captures(pattern *regexp.Regexp, text string) []string {
	var found []string
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// linksOf returns a page's relative links, as paths from the repository's root with their anchors.
func linksOf(g Gomega, page string) []string {
	prose := codeSpan.ReplaceAllString(codeBlock.ReplaceAllString(read(g, page), ""), "")
	var targets []string
	for _, target := range captures(link, prose) {
		if strings.HasPrefix(target, "#") {
			targets = append(targets, page+target)
		} else if !strings.Contains(target, "://") {
			targets = append(targets, path.Join(path.Dir(page), target))
		}
	}
	return targets
}

func anchorsOf(g Gomega, page string) []string {
	var anchors []string
	repeats := map[string]int{}
	for _, title := range captures(heading, codeBlock.ReplaceAllString(read(g, page), "")) {
		anchor := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
		if repeats[anchor] == 0 {
			anchors = append(anchors, anchor)
		} else {
			anchors = append(anchors, fmt.Sprintf("%s-%d", anchor, repeats[anchor]))
		}
		repeats[anchor]++
	}
	return anchors
}

func resolves(g Gomega, target string) bool {
	file, anchor, hasAnchor := strings.Cut(target, "#")
	if _, err := fs.Stat(repository, file); err != nil {
		return false
	}
	return !hasAnchor || slices.Contains(anchorsOf(g, file), anchor)
}

func TestLinksResolve(t *testing.T) {
	g := NewWithT(t)
	for _, page := range filesUnder(g, ".", ".md") {
		for _, target := range linksOf(g, page) {
			if !resolves(g, target) {
				t.Errorf("%s links to %s, which does not exist", page, target)
			}
		}
	}
}

func TestLinkedFilesDeclareTheNamesThatLinkToThem(t *testing.T) {
	g := NewWithT(t)
	for _, page := range filesUnder(g, "docs", ".md") {
		for _, match := range codeLink.FindAllStringSubmatch(read(g, page), -1) {
			receiver, name, file := match[1], match[2], path.Join(path.Dir(page), match[3])
			declaration := `(?m)^(func|type) ` + name + `\b`
			if receiver != "" {
				declaration = `(?m)^func \(\w+ \*?` + receiver + `\) ` + name + `\(`
			}
			if !regexp.MustCompile(declaration).MatchString(read(g, file)) {
				t.Errorf("%s has the link %s, but that file declares no such name", page, match[0])
			}
		}
	}
}

func TestPagesThatCodeMentionsExist(t *testing.T) {
	g := NewWithT(t)
	for _, file := range filesUnder(g, ".", ".go", ".mk", ".sh", ".txt", ".yaml") {
		for _, target := range captures(pageMention, read(g, file)) {
			if !resolves(g, target) {
				t.Errorf("%s mentions %s, which does not exist", file, target)
			}
		}
	}
}

func TestTheIndexLinksToEveryPage(t *testing.T) {
	g := NewWithT(t)
	const index = "docs/README.md"
	linked := linksOf(g, index)
	for _, page := range filesUnder(g, "docs", ".md") {
		if page != index && !slices.Contains(linked, page) {
			t.Errorf("%s has no link to %s", index, page)
		}
	}
}
