package publisher

import (
	"cmp"
	"context"
	"errors"

	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/fault"
	"bobr/lib/objstore"
)

// Brief is the part of a Status that a scheduler needs to choose an action.
type Brief struct {
	State        string      `json:"state"` // "ready"; "empty" without a master; "missing" without a bucket
	CurrentSlots int         `json:"current_slots"`
	ActiveSlot   *ActiveSlot `json:"active_slot"`
}

// ActiveSlot describes the slot that an append extends.
type ActiveSlot struct {
	Serial       uint64 `json:"serial"`
	ContentBytes *int64 `json:"content_bytes"` // null without a scan
}

// Status describes a repository.
type Status struct {
	Brief
	MasterHash  object.Digest `json:"master_hash,omitzero"`
	KeyID       object.Digest `json:"kid,omitzero"`
	DataBaseURL string        `json:"data_base_url,omitempty"`
	Slots       []SlotStatus  `json:"slots,omitempty"`
	Storage     *Storage      `json:"storage,omitempty"`
}

// SlotStatus describes one slot. The sizes need a scan.
type SlotStatus struct {
	Serial        uint64  `json:"serial"`
	State         string  `json:"state"` // "active", "sealed", "retired" or "expired"
	RetainUntil   *uint64 `json:"retain_until"`
	BuildMappings int     `json:"build_mappings"`
	ReuseMappings int     `json:"reuse_mappings"`
	Objects       int     `json:"objects"`
	Files         int     `json:"fs_files"`

	ReferencedBytes  *int64 `json:"referenced_bytes,omitempty"`
	ExclusiveBytes   *int64 `json:"exclusive_bytes,omitempty"`
	ReclaimableBytes *int64 `json:"reclaimable_bytes_if_pruned_alone,omitempty"` // 0 for a current slot, which cannot be pruned
}

// Storage is what a scan finds.
type Storage struct {
	Usage
	Namespaces   map[repoformat.Namespace]Usage `json:"namespaces"`
	Unreferenced Usage                          `json:"unreferenced"`
	// AfterPrune is what gc could free, the unreferenced keys included, once the expired slots are dropped.
	AfterPrune int64 `json:"reclaimable_after_expired_prune_bytes"`
}

// Status reads the master and its metadata. A scan also lists the bucket, and fails if a live key is absent.
func (r *Repository) Status(ctx context.Context, scan bool) (Status, error) {
	for range 2 {
		s, err := r.read(ctx)
		switch {
		case errors.Is(err, objstore.ErrNoBucket) && r.at != nil:
			return Status{Brief: Brief{State: "missing"}}, nil
		case err != nil:
			return Status{}, err
		case s.master == nil:
			return Status{Brief: Brief{State: "empty"}}, nil
		}
		defer s.Close()
		status, err := r.describe(ctx, s)
		if !scan {
			return status, err
		}
		if err == nil {
			err = r.scan(ctx, s, &status)
		}
		if same, readErr := r.unchanged(ctx, s); same || readErr != nil {
			return status, cmp.Or(err, readErr)
		}
	}
	return Status{}, fault.Busy.Errorf("the master changed during two scans in a row").WithHint("run the command again")
}

func (r *Repository) describe(ctx context.Context, s state) (Status, error) {
	m, active := s.master, s.master.Active().Serial
	status := Status{Brief{"ready", len(m.Current()), &ActiveSlot{Serial: active}}, m.Hash, m.KeyID, m.DataBaseURL, make([]SlotStatus, len(m.Slots)), nil}
	return status, eachSlot(ctx, m.Slots, func(ctx context.Context, i int, slot repoformat.Slot) error {
		c, err := loadContents(ctx, s.Metadata, slot)
		line := SlotStatus{
			Serial: slot.Serial, State: "sealed", RetainUntil: slot.RetainUntil,
			BuildMappings: c.builds.Len(), ReuseMappings: c.reuses.Len(), Objects: c.objects.Len(), Files: c.files.Len(),
		}
		switch {
		case slot.Serial == active:
			line.State = "active"
		case slot.Expired(uint64(r.now().Unix())):
			line.State = "expired"
		case slot.Retired():
			line.State = "retired"
		}
		status.Slots[i] = line
		return err
	})
}

func (r *Repository) scan(ctx context.Context, s state, status *Status) error {
	inv, err := r.list(ctx)
	if err != nil {
		return err
	}
	if err := r.mark(ctx, inv, s); err != nil {
		return err
	}
	err = eachSlot(ctx, s.master.Slots, func(ctx context.Context, i int, slot repoformat.Slot) error {
		keys, contentBytes, err := r.live(ctx, inv, s, slot)
		if slot.Serial == status.ActiveSlot.Serial {
			status.ActiveSlot.ContentBytes = &contentBytes
		}
		status.Slots[i].measure(keys, slot.Retired())
		return err
	})
	if err != nil {
		return err
	}
	storage := new(Storage)
	storage.Usage, storage.Namespaces = inv.usage(func(stored) bool { return true })
	storage.Unreferenced, _ = inv.usage(func(key stored) bool { return key.holders == 0 })
	afterPrune, _ := inv.usage(func(key stored) bool { return !key.current })
	storage.AfterPrune, status.Storage = afterPrune.Bytes, storage
	return nil
}

func (s *SlotStatus) measure(keys []*stored, retired bool) {
	var referenced, exclusive, reclaimable int64
	for _, key := range keys {
		referenced += key.size
		if key.holders == 1 {
			exclusive += key.size
		}
	}
	if retired {
		reclaimable = exclusive
	}
	s.ReferencedBytes, s.ExclusiveBytes, s.ReclaimableBytes = &referenced, &exclusive, &reclaimable
}
