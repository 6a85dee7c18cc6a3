package cache

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bobr/lib/builds/object"
	"bobr/lib/builds/statcache"
	"bobr/lib/builds/trace"
)

// This file turns what the tracer saw into facts, each with its state before the command ran.

func (r *run) add(f fact, s state) { r.facts, r.states = append(r.facts, f), append(r.states, s) }

func (r *run) addSetting(kind factKind) {
	if f := (fact{kind: kind}); !slices.Contains(r.facts, f) {
		r.add(f, r.settingState(kind))
	}
}

func (r *run) deriveFacts() {
	inputs := r.relevantInputs()
	r.hashInputs(inputs)
	for _, input := range inputs {
		r.addInput(input)
	}
	r.addPrograms()
	r.addStreams()
	for path, hash := range r.declared {
		r.add(fact{kind: declaredFact, path: path}, hash)
	}
	r.checkMacros(r.flags.clockMacros, "an argument")
	if r.flags.native {
		r.addSetting(processorFact)
	}
	if r.tool != nil && !r.conventional {
		r.addSetting(environmentFact)
	}
	r.sortFacts()
}

// sortFacts makes the path set the same in whichever order the command's processes ran.
func (r *run) sortFacts() {
	order := make([]int, len(r.facts))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, k int) int {
		a, b := &r.facts[i], &r.facts[k]
		return cmp.Or(strings.Compare(a.path, b.path), cmp.Compare(a.kind, b.kind), cmp.Compare(a.arg, b.arg))
	})
	facts, states := r.facts, r.states
	r.facts, r.states = make([]fact, 0, len(facts)+2), make([]state, 0, len(facts)+2)
	for n, i := range order {
		if n == 0 || facts[i] != facts[order[n-1]] {
			r.add(facts[i], states[i])
		}
	}
}

// relevantInputs leaves out what cannot bear on the result, and gives the rest the paths that they have in a path set.
func (r *run) relevantInputs() (inputs []*trace.Input) {
	overwritten := map[*trace.Entry]bool{}
	for _, change := range r.record.Changes {
		replacesFile := change.After.Kind == object.File && (change.Stat.Kind == 0 || change.Stat.Kind == object.File)
		overwritten[change.Entry] = r.conventional && r.tool.overwrites() && replacesFile
	}
	reachedRelatively := r.reachedRelatively()
	for _, input := range r.record.Inputs {
		if overwritten[input.Entry] && input.Uses&trace.Read == 0 || r.isSurroundings(input) {
			continue
		}
		// A compiler asks realpath about the files that it opens by a relative name.
		if input.Uses == trace.Resolved && filepath.IsAbs(input.Path) && reachedRelatively[input.Real] {
			input.Path, _ = filepath.Rel(r.place.dir, input.Real) // both are absolute
		}
		inputs = append(inputs, input)
	}
	if !r.conventional {
		keyPythonSources(inputs)
	}
	if r.cmd.Relocatable {
		inputs = append(inputs, r.upwardSearches(inputs)...)
	}
	return inputs
}

// reachedRelatively returns the real paths of the relative inputs, and of their directories.
func (r *run) reachedRelatively() map[string]bool {
	reached := map[string]bool{}
	for _, input := range r.record.Inputs {
		for path := input.Real; r.place.relocatable && !filepath.IsAbs(input.Path) && !reached[path]; path = filepath.Dir(path) {
			reached[path] = true
		}
	}
	return reached
}

// isSurroundings reports whether an input is only the existence of a directory that any run has, under whatever name.
func (r *run) isSurroundings(input *trace.Input) bool {
	if input.Stat.Kind != object.Dir || input.Uses&trace.Listed != 0 || !filepath.IsAbs(input.Path) {
		return false
	}
	if r.conventional && (input.Path == r.getenv("PWD") || input.Path == filepath.Clean(r.getenv("TMPDIR"))) {
		return true
	}
	holdsRoot := slices.ContainsFunc(r.place.roots, func(root root) bool { return within(root.dir, input.Real) })
	return r.place.relocatable && input.Access == 0 && (holdsRoot || within(r.place.dir, input.Real))
}

// keyPythonSources keys the content of each module whose compiled form was read. Python
// only compares the source's time with that in the compiled file, and a trace cannot see times.
func keyPythonSources(inputs []*trace.Input) {
	sources := map[string]bool{}
	for _, input := range inputs {
		if dir, name := filepath.Split(input.Real); strings.HasSuffix(dir, "/__pycache__/") && input.Stat.Kind == object.File {
			module, _, _ := strings.Cut(name, ".")
			sources[strings.TrimSuffix(dir, "__pycache__/")+module+".py"] = true
		}
	}
	for _, input := range inputs {
		if sources[input.Real] {
			input.Uses |= trace.Read
		}
	}
}

// upwardSearches repeats, relative to the working directory, the looks for a file in
// the directories above it. Another checkout has other directories there.
func (r *run) upwardSearches(inputs []*trace.Input) (relative []*trace.Input) {
	for _, input := range inputs {
		dir := filepath.Dir(input.Real)
		if input.Stat.Kind == 0 && filepath.IsAbs(input.Path) && dir != "/" && dir != r.place.dir && within(r.place.dir, dir) {
			again := *input
			again.Path, _ = filepath.Rel(r.place.dir, input.Real) // both are absolute
			relative = append(relative, &again)
		}
	}
	return relative
}

func isContent(input *trace.Input) bool {
	return input.Uses&trace.Read != 0 && input.Stat.Kind == object.File
}

// hashInputs completes the digests, and finds the macros that tell the time.
func (r *run) hashInputs(inputs []*trace.Input) {
	changed := map[*trace.Entry]bool{}
	for _, change := range r.record.Changes {
		changed[change.Entry] = true
	}
	files := make([]statcache.File, len(inputs))
	errs := make([]error, len(inputs))
	err := r.inBatches(len(inputs), func(from, to int) error {
		for i := from; i < to; i++ {
			input := inputs[i]
			needsMarks := r.tool != nil && r.tool.kind == compiler && !changed[input.Entry]
			if isContent(input) && (input.Digest.IsZero() || needsMarks) {
				files[i], errs[i] = r.content(input.Real, input.Stat)
			}
		}
		return nil
	})
	if err != nil {
		r.refuse(trace.Interrupted, err.Error())
	}
	for i, input := range inputs {
		if errs[i] != nil {
			r.refuse(trace.InputChanged, input.Path)
		}
		if isContent(input) && input.Digest.IsZero() {
			input.Digest = files[i].Digest
		}
		r.checkMacros(files[i].Marks, input.Path)
	}
}

func (r *run) addInput(input *trace.Input) {
	f := fact{kind: typeFact, arg: uint32(typeOf(input.Entry)), path: r.portablePath(input.Path)}
	// Any program may copy a mode. A known tool does so only by setting one.
	modesMatter := !r.conventional || r.setModes
	switch {
	case isContent(input):
		f.kind = contentFact
		r.notePrivacy(input.Real, input.Stat.Mode)
	case input.Uses&trace.Examined != 0 && (input.Stat.Kind == object.File || input.Stat.Kind == object.Dir && !r.conventional):
		f.kind = sizeFact
	}
	if f.kind != typeFact && modesMatter {
		f.arg |= fullMode
	}
	r.add(f, entryState(f, input.Entry))
	if input.Uses&trace.Listed != 0 {
		r.add(fact{kind: listingFact, path: f.path}, state(input.Digest[:]))
	}
	if input.Access != 0 {
		r.add(fact{accessFact, input.Access, f.path}, numberState(uint64(input.Granted&input.Access)))
	}
	r.bound = r.bound || r.namesRoot(input, f.path)
}

// portablePath is place.portable for a path from the tracer, which has no symlinks.
func (r *run) portablePath(path string) string {
	for _, root := range r.place.roots {
		if r.realRoots == nil {
			r.realRoots = map[string]string{}
		}
		if r.realRoots[root.dir] == "" {
			r.realRoots[root.dir] = trace.RealPath(root.dir)
		}
		if real := r.realRoots[root.dir]; !root.flagOnly && within(path, real) {
			return root.mark + path[len(real):]
		}
	}
	return path
}

// namesRoot reports whether an input could have led the command into a root by its name, as
// #include "/checkout/a.h" does. In another checkout it would lead to this one all the same.
func (r *run) namesRoot(input *trace.Input, portable string) bool {
	const largestSource = 16 << 20
	switch {
	case len(r.place.roots) == 0:
		return false
	case input.Stat.Kind == object.Symlink:
		return r.place.mentionsRoot(input.Target)
	case r.place.mentionsRoot(portable): // under a root that only a flag may stand for
		return true
	case !isContent(input) || strings.HasPrefix(portable, "/usr/") || strings.HasSuffix(portable, ".pyc") || input.Stat.Size > largestSource:
		return false
	}
	text, _ := os.ReadFile(input.Real)
	return !slices.Contains(text, 0) && r.place.mentionsRoot(string(text))
}

func (r *run) addPrograms() {
	if r.searched {
		r.add(fact{kind: searchFact, path: r.args[0]}, state(r.place.portable(r.program)))
	}
	for _, search := range r.record.Searches {
		r.add(fact{kind: searchFact, path: search.Name}, state(r.place.portable(search.Found)))
	}
	if libraries := slices.Sorted(slices.Values(r.record.Libraries)); len(libraries) > 0 {
		r.add(fact{kind: loaderFact, path: strings.Join(libraries, "/")}, loaderState(libraries))
	}
}

func (r *run) addStreams() {
	switch {
	case r.record.Stdin&trace.Read != 0:
		r.add(fact{kind: stdinFact}, r.stdinState(r.stdin))
		if r.stdin.changed() {
			r.refuse(trace.InputChanged, "stdin")
		}
		r.private = r.private || r.stdin.isRegular() && r.stdin.info.Mode()&0o004 == 0
	case r.record.Stdin != 0 && !r.conventional:
		r.add(fact{kind: stdinTypeFact}, r.stdin.typeState())
	}
	stdout, stderr := len(r.record.Stdout) > 0, len(r.record.Stderr) > 0
	if stdout || stderr || !r.conventional {
		r.addSetting(terminalFact)
	}
	if (stdout || stderr) && r.tool != nil {
		r.addSetting(colourFact)
	}
	// One stream alone is the same whether or not the other goes to the same file.
	if stdout && (stderr || r.record.Merged) {
		r.addSetting(mergedFact)
	}
}
