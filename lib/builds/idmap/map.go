// Package idmap relates the logical owners of fs-trees to the ids on disk.
//
// For root they are the same. Anyone else does such work as root of a user namespace (see Run),
// in which logical 0 is the user and logical n is the nth id of the user's subordinate range.
// Without a range there is only logical 0.
package idmap

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"bobr/lib/fault"
)

// An extent is a run of logical ids and the id on disk at which it starts.
type extent struct{ logical, disk, count uint32 }

type idMap []extent

func (m idMap) toDisk(logical uint32) (uint32, bool) {
	for _, e := range m {
		if logical >= e.logical && logical-e.logical < e.count {
			return e.disk + logical - e.logical, true
		}
	}
	return 0, false
}

func (m idMap) fromDisk(disk uint32) (uint32, bool) {
	for _, e := range m {
		if disk >= e.disk && disk-e.disk < e.count {
			return e.logical + disk - e.disk, true
		}
	}
	return 0, false
}

type mapping struct{ uids, gids idMap }

var current = sync.OnceValue(func() mapping {
	if os.Geteuid() != 0 {
		return ownMapping()
	}
	return mapping{rootMap("uid_map"), rootMap("gid_map")}
})

// ownMapping has logical 0 alone.
func ownMapping() mapping {
	return mapping{idMap{{0, uint32(os.Geteuid()), 1}}, idMap{{0, uint32(os.Getegid()), 1}}}
}

// rootMap maps each id that exists in this process's user namespace to itself.
func rootMap(name string) idMap {
	ids := kernelMap(name)
	for i := range ids {
		ids[i].disk = ids[i].logical
	}
	return ids
}

// kernelMap reads how this process's user namespace lies in the one around it.
func kernelMap(name string) (ids idMap) {
	text, err := os.ReadFile("/proc/self/" + name)
	if err != nil {
		return idMap{{0, 0, math.MaxUint32}} // a system without user namespaces
	}
	for line := range strings.Lines(string(text)) {
		var e extent
		if _, err := fmt.Sscan(line, &e.logical, &e.disk, &e.count); err == nil {
			ids = append(ids, e)
		}
	}
	return ids
}

// ToDisk returns the ids to give chown for a logical owner.
func ToDisk(uid, gid uint32) (diskUID, diskGID int, err error) {
	m := current()
	u, knownUser := m.uids.toDisk(uid)
	g, knownGroup := m.gids.toDisk(gid)
	if !knownUser || !knownGroup {
		return 0, 0, fault.Unsupported.Errorf("logical owner %d:%d is not available: %s", uid, gid, m.extentText()).
			WithHint(rangeHint)
	}
	return int(u), int(g), nil
}

// FromDisk returns the logical owner for the ids that stat reported.
func FromDisk(diskUID, diskGID uint32) (uid, gid uint32, err error) {
	return current().fromDisk(diskUID, diskGID)
}

func (m mapping) fromDisk(diskUID, diskGID uint32) (uid, gid uint32, err error) {
	uid, knownUser := m.uids.fromDisk(diskUID)
	gid, knownGroup := m.gids.fromDisk(diskGID)
	if !knownUser || !knownGroup {
		return 0, 0, fault.Unsupported.Errorf("owner %d:%d on disk has no logical owner: %s", diskUID, diskGID, m.extentText()).
			WithHint("use a copy that belongs to you and your primary group, or %s", rangeHint)
	}
	return uid, gid, nil
}

const rangeHint = "run as root, or install newuidmap and newgidmap (package uidmap) and get a large enough range: " +
	"usermod --add-subuids 100000-165535 --add-subgids 100000-165535 USER"

func (m mapping) extentText() string {
	count := func(ids idMap) (n uint64) {
		for _, e := range ids {
			n += uint64(e.count)
		}
		return n
	}
	if count(m.uids) == 1 && count(m.gids) == 1 {
		return "without a subordinate id range there is only logical 0:0, the user running bobr"
	}
	return fmt.Sprintf("this user has %d user ids and %d group ids", count(m.uids), count(m.gids))
}

// CheckTree refuses a user's tree that holds an owner outside the user's ranges. Call it before
// Run: in the namespace the kernel shows every such owner as 65534, which is a valid logical id.
func CheckTree(root string) error {
	if os.Geteuid() == 0 {
		return nil
	}
	m := subordinateMapping()
	return filepath.WalkDir(root+"/.", func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if errors.Is(err, fs.ErrPermission) {
			return nil // closed to the user, but perhaps not to root of the namespace
		} else if err != nil {
			return err
		}
		if st, ok := info.Sys().(*syscall.Stat_t); ok {
			if _, _, err := m.fromDisk(st.Uid, st.Gid); err != nil {
				return fmt.Errorf("%s: %w", filepath.Clean(path), err)
			}
		}
		return nil
	})
}
