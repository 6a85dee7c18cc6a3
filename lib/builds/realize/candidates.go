package realize

import (
	"errors"
	"fmt"
	"slices"

	"bobr/lib/builds/object"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/runlog"
)

// maxCombinations bounds the reuse keys tried for one node, whose number grows
// exponentially when providers disagree. Execution checks the true key again.
const maxCombinations = 4096

// offer is the hashes that a node may have, found without any content.
type offer struct {
	hashes  []object.Hash
	outcome Outcome // of taking one of them
	// keys is the candidate key set, and hits says which of them gave which hash.
	keys []object.ReuseKey
	hits []reuseHit
	// settled is set if the node had to be executed: hashes[0] is complete and published.
	settled bool
}

type reuseHit struct {
	key  object.ReuseKey
	hash object.Hash
}

func (r *run) findCandidates(t *task) error {
	if t.node.IsSource() {
		// No mapping is read, so none can replace pinned content.
		t.offer = offer{hashes: []object.Hash{t.node.Declared()}, outcome: Source}
		return nil
	}
	hashes, err := r.exactAnswers(t.node.Key)
	t.offer = (offer{hashes: hashes, outcome: Exact})
	if err != nil || len(hashes) > 0 {
		return err
	}
	inputs := r.inputTasks(t.node)
	if err := r.awaitCandidates(inputs...); err != nil {
		return err
	}
	keys := r.candidateKeys(t.node, inputs)
	if t.offer, err = r.reuseOffer(keys); err != nil || len(t.offer.hashes) > 0 {
		return err
	}
	done, err := r.execute(t)
	t.offer = offer{hashes: []object.Hash{done.hash}, outcome: done.outcome, settled: true}
	return err
}

// exactAnswers asks providers only if the working store has no answer.
func (r *run) exactAnswers(key object.BuildKey) ([]object.Hash, error) {
	hash, found, err := r.store.Build(key)
	if err != nil || found {
		return []object.Hash{hash}, err
	}
	hashes, err := r.providers.BuildAnswers(r.ctx, key)
	// A Source whose content is a build fingerprint maps that key to itself; it is no answer.
	return slices.DeleteFunc(hashes, func(hash object.Hash) bool { return hash == object.Hash(key) }), err
}

// candidateKeys forms the reuse key of every combination of the inputs' candidates, the last input varying fastest.
func (r *run) candidateKeys(node *recipe.Node, inputs []*task) []object.ReuseKey {
	choices, picked := make([][]object.Hash, len(inputs)), make([]int, len(inputs))
	for i, input := range inputs {
		choices[i] = input.offer.hashes
		if input.local.succeeded() && !slices.Contains(choices[i], input.result.hash) {
			choices[i] = append(slices.Clip(choices[i]), input.result.hash)
		}
	}
	var keys []object.ReuseKey
	for hashes := make([]object.Hash, len(inputs)); len(keys) < maxCombinations; {
		for i := range hashes {
			hashes[i] = choices[i][picked[i]]
		}
		keys = append(keys, node.ReuseKey(hashes))
		i := len(picked) - 1
		for ; i >= 0 && picked[i] == len(choices[i])-1; i-- {
			picked[i] = 0
		}
		if i < 0 {
			return keys
		}
		picked[i]++
	}
	r.log.Log(r.ctx, runlog.Event{Level: runlog.Warn, Subject: subjectOf(node),
		Message: fmt.Sprintf("providers disagree about so many inputs that only %d combinations are tried", maxCombinations)})
	return keys
}

// reuseOffer asks providers only if the working store answers none of the keys.
func (r *run) reuseOffer(keys []object.ReuseKey) (offer, error) {
	o := offer{outcome: Reuse, keys: keys}
	err := o.collect(r.storedReuse, keys...)
	if err == nil && len(o.hits) == 0 {
		err = o.collect(r.providedReuse, keys...)
	}
	return o, err
}

func (o *offer) collect(answers func(object.ReuseKey) ([]object.Hash, error), keys ...object.ReuseKey) error {
	for _, key := range keys {
		hashes, err := answers(key)
		if err != nil {
			return err
		}
		for _, hash := range hashes {
			o.hits = append(o.hits, reuseHit{key, hash})
			if !slices.Contains(o.hashes, hash) {
				o.hashes = append(o.hashes, hash)
			}
		}
	}
	return nil
}

func (r *run) storedReuse(key object.ReuseKey) ([]object.Hash, error) {
	hash, found, err := r.store.Reuse(key)
	if !found {
		return nil, err
	}
	return []object.Hash{hash}, nil
}

func (r *run) providedReuse(key object.ReuseKey) ([]object.Hash, error) {
	return r.providers.ReuseAnswers(r.ctx, key)
}

// keysFor returns the keys that gave hash, and every other candidate key that the store or a provider maps to it.
func (r *run) keysFor(o offer, hash object.Hash) ([]object.ReuseKey, error) {
	others := slices.DeleteFunc(slices.Clone(o.keys), func(key object.ReuseKey) bool {
		return slices.Contains(o.hits, reuseHit{key, hash})
	})
	all := offer{hits: slices.Clone(o.hits)}
	if err := errors.Join(all.collect(r.storedReuse, others...), all.collect(r.providedReuse, others...)); err != nil {
		return nil, err
	}
	var keys []object.ReuseKey
	for _, hit := range all.hits {
		if hit.hash == hash && !slices.Contains(keys, hit.key) {
			keys = append(keys, hit.key)
		}
	}
	return keys, nil
}
