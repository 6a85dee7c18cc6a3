package cache

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
)

// A command whose first key no provider knows finds no path set to be compared with. So a push also
// publishes a sketch of each new first key, all in one object, to which a key for each of their files maps.

const (
	sketchesHeader   = "bobr-command-sketches-v1\n"
	maxSketchesBytes = 64 << 20
	maxSketchedFiles = 4
	// maxSketchObjects is how many of the latest pushes that made a file are searched.
	maxSketchObjects = 16
)

// sketch is a line of that object. It has only a fingerprint of each argument and value, which may be a secret.
type sketch struct {
	Files []string `json:"files"` // from the working directory
	Args  []string `json:"args"`
	Parts []part   `json:"parts"`
}

// fingerprint has 16 bits: enough to tell two texts apart, and too few to confirm a guess.
func fingerprint(text string) string { return fmt.Sprintf("%.2x", sha256.Sum256([]byte(text))) }

func sketchKey(file string) object.ReuseKey { return sha256.Sum256([]byte(sketchesHeader + file)) }

func (n *note) sketch() sketch {
	s := sketch{Args: n.Fingerprints, Parts: slices.Clone(n.Parts)}
	for i, p := range s.Parts {
		s.Parts[i].Value = fingerprint(p.Value)
	}
	for _, file := range n.Files {
		if relative, err := filepath.Rel(n.Dir, file); err == nil && len(s.Files) < maxSketchedFiles && !slices.Contains(s.Files, relative) {
			s.Files = append(s.Files, relative)
		}
	}
	return s
}

// Sketches returns the object that describes the wanted first keys, as far as the journal
// has them, and the reuse keys that are to map to it. Without keys there is nothing to publish.
func (c *Cache) Sketches(wanted func(object.BuildKey) bool) (content []byte, keys []object.ReuseKey) {
	content = []byte(sketchesHeader)
	done := map[object.BuildKey]bool{}
	for line := range c.Store.Notes() {
		var n note
		if json.Unmarshal(line, &n) != nil || len(n.Files) == 0 || done[n.Key] || !wanted(n.Key) {
			continue
		}
		done[n.Key] = true
		s := n.sketch()
		line, _ := json.Marshal(s) // it has only strings
		content = append(append(content, line...), '\n')
		for _, file := range s.Files {
			keys = append(keys, sketchKey(file))
		}
	}
	return content, keys
}

// againstProviders returns how a run differs from the most similar command that made its first file elsewhere.
func (c *Cache) againstProviders(ctx context.Context, run *note) (fewest []Cause) {
	ours, searched := run.sketch(), 0
	if len(ours.Files) == 0 {
		return nil
	}
	for hash := range c.FromProviders(ctx, store.Reuses, sketchKey(ours.Files[0])) {
		content, _ := c.Store.Read(hash, maxSketchesBytes) // it was verified as it arrived
		for line := range bytes.Lines(content) {
			var theirs sketch
			if json.Unmarshal(line, &theirs) != nil || !slices.Contains(theirs.Files, ours.Files[0]) {
				continue
			}
			causes := append(sketchedArgumentCauses(theirs.Args, run), partCauses(
				&note{Dir: "another on the provider's machine", Parts: theirs.Parts}, &note{Dir: run.Dir, Parts: ours.Parts})...)
			if len(causes) > 0 && (fewest == nil || len(causes) < len(fewest)) {
				fewest = causes
			}
		}
		searched++
		if searched == maxSketchObjects {
			break
		}
	}
	return fewest[:min(len(fewest), maxCauses)]
}

// sketchedArgumentCauses can name only the arguments that this run has.
func sketchedArgumentCauses(theirs []string, run *note) (causes []Cause) {
	removed := 0
	for _, cause := range argumentCauses(theirs, run.Fingerprints) {
		if cause.Detail == "removed" {
			removed++
			continue
		}
		if at := slices.Index(run.Fingerprints, cause.Name); at >= 0 && at < len(run.Args) {
			cause.Name = run.Args[at]
		}
		causes = append(causes, cause)
	}
	if removed > 0 {
		causes = append(causes, Cause{Kind: ArgumentChanged, Detail: fmt.Sprintf("without %d that the provider's entry has", removed)})
	}
	return causes
}
