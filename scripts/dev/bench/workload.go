package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"bobr/lib/durable"
)

// generate makes the workload $W/name, unless an earlier run did, and returns its path.
func (l *lab) generate(name string, create func(path string)) string {
	path := filepath.Join(*dataDir, name)
	if _, err := os.Stat(path); err != nil && l.err == nil {
		staged := filepath.Join(l.dir, "staged-"+name)
		create(staged)
		if l.err == nil {
			l.check(durable.Replace(staged, path))
		}
	}
	return path
}

// workload generates $W/name by a shell line that writes $OUT.
func (l *lab) workload(name, line string) {
	l.generate(name, func(path string) {
		l.vars["OUT"] = path
		l.sh(line)
	})
}

// stream generates the file $W/name from seeded random numbers.
func (l *lab) stream(name string, fill func(*bufio.Writer, *rand.Rand)) string {
	return l.generate(name, func(path string) {
		file, err := os.Create(path)
		l.check(err)
		if err == nil {
			w := bufio.NewWriterSize(file, 1<<20)
			fill(w, rand.New(rand.NewPCG(1, 2)))
			l.check(errors.Join(w.Flush(), file.Close()))
		}
	})
}

func (l *lab) write(name, text string) {
	l.check(os.WriteFile(filepath.Join(l.dir, name), []byte(text), 0o644))
}

// compile builds Go files of testdata into a program in the lab, as bobr's own are built.
func (l *lab) compile(program, sources string) {
	l.sh("cd $SOURCE/scripts/dev/bench/testdata; CGO_ENABLED=0 go build -o $HOME/" + program + " " + sources)
}

func (l *lab) tree() { l.workload("tree", `cp -aL "$(go env GOROOT)" $OUT`) }

// files sets $FILES to a tree of n distinct files of about size bytes, file i lying at place(i).
func (l *lab) files(name string, n, size int, place func(i int) string) {
	l.vars["FILES"] = l.generate(fmt.Sprintf("%s-%d", name, n), func(root string) {
		random := rand.New(rand.NewPCG(3, 4))
		text, made := sentence(random, size), ""
		for i := 0; i < n && l.err == nil; i++ {
			path := filepath.Join(root, place(i))
			if dir := filepath.Dir(path); dir != made {
				made = dir
				l.check(os.MkdirAll(dir, 0o755))
			}
			l.check(os.WriteFile(path, fmt.Appendf(nil, "%d %s\n", i, text), 0o644))
		}
	})
}

func inFolders(i int) string { return fmt.Sprintf("d%d/d%d/f%d", i/1000, i/50, i) }

// scorer writes ./score, which passes every case.
func (l *lab) scorer() {
	l.write("score", "#!/bin/sh\nexec awk -F'\"' '{ print \"{\\\"case_id\\\":\\\"\" $8 \"\\\",\\\"value\\\":1}\" }'\n")
	l.sh("chmod +x score")
}

var words = strings.Fields(`the of a train leaves station at noon and travels miles per hour how many apples does she have
	left after giving half to her brother explain your reasoning step by step total cost is each week café naïve 東京 über
	answer because therefore remaining twice number students class garden water minutes price dollars, first. "quoted"`)

// sentence is about size bytes of prose, with quotes, line breaks and some text beyond ASCII.
func sentence(random *rand.Rand, size int) string {
	var b strings.Builder
	for b.Len() < size {
		b.WriteString(words[random.IntN(len(words))])
		if random.IntN(25) == 0 {
			b.WriteByte('\n')
		} else {
			b.WriteByte(' ')
		}
	}
	return b.String()
}
