package store

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/durable"
	"bobr/lib/fault"
)

// stampLayout is the local time in history refs and run ids.
const stampLayout = "060102150405"

// CheckName refuses what cannot be a ref name.
func CheckName(name string) error {
	if !object.IsPlainName(name) || len(name) > object.MaxName {
		return fault.Invalid.Errorf("%.250q is not a valid name", name).
			WithHint("use at most %d letters, digits, dots, hyphens and underscores", object.MaxName)
	}
	return nil
}

// HistoryBase returns the ref that name would be a history ref of, if it has that form.
func HistoryBase(name string) (base string, ok bool) {
	for range 2 { // the stamp is last, or comes before a counter
		dot := strings.LastIndexByte(name, '.')
		last := name[dot+1:]
		if dot < 1 || last == "" || strings.Trim(last, "0123456789") != "" {
			return "", false
		}
		name = name[:dot]
		if len(last) == len(stampLayout) {
			_, err := time.Parse(stampLayout, last)
			return name, err == nil
		}
	}
	return "", false
}

// setRef points a ref at the linker's object.
func (s *Store) setRef(links *linker, hash object.Hash, area Area, name string) error {
	s.indexRef(hash, area, name)
	return links.set(s.In(area, name), func(target, path string) error {
		if err := s.saveHistory(area, name); err != nil {
			return err
		}
		return durable.Symlink(target, path)
	})
}

// saveHistory keeps the present target of a ref as a history ref, unless it has one
// already. So a name that goes back and forth has one for each result, not for each turn.
func (s *Store) saveHistory(area Area, name string) error {
	ref := disk.At(s.In(area, name))
	stat, err := ref.Stat()
	if err != nil {
		return err
	}
	if stat.Kind != object.Symlink {
		return fault.Corrupt.Errorf("the ref %q is a %s, not a symlink", ref.Path(), stat.Kind).WithHint(repairHint)
	}
	old, err := ref.Readlink()
	if err != nil {
		return err
	}
	hash, wellFormed := object.Decode[object.Hash](filepath.Base(old))
	if held, err := s.holds(s.ObjectPath(hash)); wellFormed && !held && err == nil {
		return disk.RemoveAll(s.RecordPath(hash)) // the object was lost, so nothing should name it
	}
	if s.inHistory(hash, area, name) {
		return nil
	}
	stamp := "." + time.Unix(0, stat.Mtime).Format(stampLayout)
	for n, suffix := 2, stamp; ; n, suffix = n+1, stamp+"."+strconv.Itoa(n) {
		err := disk.At(ref.Path()+suffix).MakeSymlink(disk.Form{}, old)
		if err == nil {
			s.indexHistory(hash, area, name, suffix)
		}
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}
