// Package docs_test runs the manual. The sh blocks of a page are one script, run
// in an empty directory with a home of its own, and $BOBR_SOURCE the source tree.
// A page states what else it needs in a comment:
//
//	<!-- needs: s3 postgres cc -->
//
// "s3" sets the standard AWS variables and $BUCKET, "postgres" sets $DATABASE_URL,
// "chat" sets $OPENAI_BASE_URL to a model that repeats the question,
// "sandbox" is a static busybox and a kernel that allows one, and any other word is a program.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"bobr/lib/testkit"
	"bobr/lib/testkit/chat"
)

var (
	shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```$")
	needs      = regexp.MustCompile(`<!-- needs: (.*) -->`)
	link       = regexp.MustCompile(`\]\(([^):#]+)[)#]`)
)

// pages maps the path of the README and of each page to its text.
func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("*.md")
	if err != nil {
		t.Fatal(err)
	}
	readme, _ := filepath.Glob("../README.md")
	texts := map[string]string{}
	for _, path := range append(paths, readme...) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[path] = string(text)
	}
	return texts
}

func TestManual(t *testing.T) {
	for path, text := range pages(t) {
		var script strings.Builder
		for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
			script.WriteString(block[1])
		}
		if script.Len() == 0 {
			continue
		}
		t.Run(strings.TrimSuffix(filepath.Base(path), ".md"), func(t *testing.T) {
			t.Parallel()
			shell := testkit.NewShell(t)
			shell.Env = append(shell.Env, "BOBR_SOURCE="+testkit.Root(t))
			shell.Env = append(shell.Env, provide(t, text)...)
			if r := shell.Try("set -v\n" + script.String()); r.Code != 0 {
				t.Fatalf("exit %d\n%s", r.Code, r.Stderr)
			}
		})
	}
}

func provide(t *testing.T, page string) (env []string) {
	t.Helper()
	for _, comment := range needs.FindAllStringSubmatch(page, -1) {
		for _, need := range strings.Fields(comment[1]) {
			switch need {
			case "s3":
				bucket := testkit.S3(t)
				env = append(append(env, bucket.Env()...), "BUCKET="+bucket.Name)
			case "postgres":
				env = append(env, "DATABASE_URL="+testkit.Postgres(t))
			case "chat":
				env = append(env, chat.New(t, chat.Config{}).Env()...)
			case "sandbox":
				testkit.Sandbox(t)
			default:
				testkit.Program(t, need)
			}
		}
	}
	return env
}

func TestLinksLeadSomewhere(t *testing.T) {
	for path, text := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), match[1])); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}
