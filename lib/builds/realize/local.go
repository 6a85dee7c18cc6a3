package realize

import (
	"bobr/lib/builds/object"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/runlog"
	"bobr/lib/builds/store"
	"bobr/lib/observe"
)

// makeLocal takes the first candidate whose content can be had, and otherwise produces the object.
func (r *run) makeLocal(t *task) (err error) {
	if err := r.awaitCandidates(t); err != nil {
		return err
	}
	if t.offer.settled {
		t.result = result{t.offer.hashes[0], t.offer.outcome}
		return nil
	}
	var taken bool
	if t.result, taken, err = r.take(t.node, t.offer); taken || err != nil {
		return err
	}
	if t.node.IsSource() {
		t.result = result{t.node.Declared(), Source}
		return r.fetch(t.node)
	}
	t.result, err = r.execute(t)
	return err
}

// take publishes the first hash of the offer that is complete in the store, or that providers can complete.
func (r *run) take(node *recipe.Node, o offer) (result, bool, error) {
	for _, hash := range o.hashes {
		present, err := r.store.Usable(r.ctx, hash)
		imported := false
		if !present && err == nil {
			imported, err = r.providers.Obtain(r.ctx, hash)
		}
		if err != nil {
			return result{}, false, err
		}
		if present || imported {
			return result{hash, o.outcome}, true, r.publishHit(node, o, hash, imported)
		}
	}
	return result{}, false, nil
}

func (r *run) publishHit(node *recipe.Node, o offer, hash object.Hash, imported bool) error {
	keys, err := r.keysFor(o, hash)
	if err == nil {
		err = r.publish(node, store.Publication{Hash: hash, Reuses: keys, Optional: r.logOnDemand})
	}
	if err != nil {
		return err
	}
	event := runlog.Event{Status: runlog.CacheHit, Op: "realize", Subject: subjectOf(node), Message: string(o.outcome) + " hit"}
	event.Subject.Hash = hash
	switch counter := runlog.AlreadyPresent; {
	case !node.IsSource():
		r.log.Count(runlog.CacheHits)
		observe.Infof(r.ctx, "%s: %s", node.Name, event.Message)
	case imported:
		counter = runlog.Secondary
		fallthrough
	default:
		r.log.Count(counter)
		event.Details = runlog.Details{"source_outcome": counter}
	}
	r.log.Log(r.ctx, event)
	r.progress.Add(1, 0)
	return nil
}

// publish gives a complete object the node's build key and names.
func (r *run) publish(node *recipe.Node, p store.Publication) error {
	if r.checking {
		return nil
	}
	p.Build, p.Refs, p.RunID = node.Key, node.Names(), r.log.Dirs().ID
	return r.store.Publish(r.ctx, p)
}
