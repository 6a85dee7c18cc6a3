package planformat

import (
	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/cases/run/profile"
	"bobr/lib/fault"
)

// GateChain leads to the pages that say how many of a shard's cases each gate selects.
type GateChain struct {
	First   *ref.Ref `json:"first"`
	Pages   int      `json:"page_count"`
	Entries int      `json:"entry_count"`
}

type gatePage struct {
	document
	Shard   int         `json:"run_shard"`
	Entries []gateCount `json:"entries"`
	Next    *ref.Ref    `json:"next"`
}

type gateCount struct {
	Gate    string `json:"gate_id"`
	Planned int64  `json:"planned_count"`
}

// PutGateChain puts a shard's counts, one for each gate. It starts from the
// tail, because a page holds the digest of the next.
func PutGateChain(shard int, gates []profile.Gate, counts []int64, limits ref.Limits, put datasetformat.Put) (GateChain, error) {
	entries := make([]gateCount, len(gates))
	for i := range gates {
		entries[i] = gateCount{gates[i].ID, counts[i]}
	}
	chain, base := GateChain{Entries: len(entries)}, shard*(profile.MaxGates+1)
	for len(entries) > 0 {
		start, page, err := cutGatePage(shard, entries, chain.First, limits)
		if err != nil {
			return chain, err
		}
		reference, err := put(datasetformat.Slot{Kind: KindGates, Range: datasetformat.Range{Start: base + start, End: base + len(entries)}}, ref.GateCounts, page)
		if err != nil {
			return chain, err
		}
		chain.First, chain.Pages, entries = &reference, chain.Pages+1, entries[:start]
	}
	return chain, nil
}

// cutGatePage encodes the longest tail of entries that fits a page.
func cutGatePage(shard int, entries []gateCount, next *ref.Ref, limits ref.Limits) (start int, page []byte, err error) {
	for start = max(0, len(entries)-limits.PageEntries); start < len(entries); start++ {
		page = canon.MustMarshal(gatePage{document{Schema: ref.GateCounts}, shard, entries[start:], next})
		if int64(len(page)) <= limits.PageBytes {
			return start, page, nil
		}
	}
	return 0, nil, fault.Invalid.Errorf("a page needs %d bytes for one gate, but the dataset's page_bytes is %d", len(page), limits.PageBytes)
}

// GateCounts follows the chain of one of the manifest's shards, which must
// list exactly these gates, and returns their counts.
func (m *Manifest) GateCounts(shard Shard, gates []profile.Gate, limits ref.Limits, read func(ref.Ref) (*ref.Verified, error)) ([]int64, error) {
	counts := make([]int64, 0, len(gates))
	parent, next, pages := m.ref, shard.Gates.First, 0
	for ; next != nil; pages++ {
		if err := datasetformat.CheckLink(parent, *next, ref.GateCounts, limits); err != nil {
			return nil, err
		}
		object, err := read(*next)
		if err != nil {
			return nil, err
		}
		page, err := decode[gatePage](object, ref.GateCounts)
		object.Close()
		if err != nil {
			return nil, err
		}
		if counts, err = page.appendCounts(counts, shard, gates, limits); err != nil {
			return nil, err
		}
		parent, next = page.ref, page.Next
	}
	if pages != shard.Gates.Pages || len(counts) != shard.Gates.Entries || len(counts) != len(gates) {
		return nil, m.damaged("the gate chain of shard %d has %d entries in %d pages, for %d gates", shard.Shard, len(counts), pages, len(gates))
	}
	return counts, nil
}

func (p *gatePage) appendCounts(counts []int64, shard Shard, gates []profile.Gate, limits ref.Limits) ([]int64, error) {
	if p.Shard != shard.Shard || len(p.Entries) == 0 || len(p.Entries) > limits.PageEntries {
		return nil, p.damaged("it is not a page of 1 to %d gates of shard %d", limits.PageEntries, shard.Shard)
	}
	for _, entry := range p.Entries {
		if len(counts) == len(gates) || entry.Gate != gates[len(counts)].ID || entry.Planned < 0 || entry.Planned > int64(shard.Cases) {
			return nil, p.damaged("entry %d of its chain is not that gate of the profile with a count from 0 to %d", len(counts), shard.Cases)
		}
		counts = append(counts, entry.Planned)
	}
	return counts, nil
}
