package store

import (
	"errors"
	"io/fs"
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

// replaceRef points a ref elsewhere, after saving its old target as a history ref.
func replaceRef(target, path string) error {
	stat, err := disk.At(path).Stat()
	if err != nil {
		return err
	}
	if stat.Kind != disk.Symlink {
		return fault.Corrupt.Errorf("the ref %q is a %s, not a symlink", path, stat.Kind).WithHint(repairHint)
	}
	old, err := disk.At(path).Readlink()
	if err != nil || old == target {
		return err
	}
	stamped := path + "." + time.Unix(0, stat.Mtime).Format(stampLayout)
	err = disk.At(stamped).MakeSymlink(disk.Form{}, old)
	for n := 2; errors.Is(err, fs.ErrExist); n++ {
		err = disk.At(stamped+"."+strconv.Itoa(n)).MakeSymlink(disk.Form{}, old)
	}
	if err != nil {
		return err
	}
	return durable.Symlink(target, path)
}
