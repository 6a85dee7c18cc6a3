package catalog

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
	"modernc.org/sqlite"

	"bobr/lib/fault"
)

const (
	sqliteSettings = "_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)&_pragma=secure_delete(1)"

	// The bytes of a database file on which SQLite takes its shared lock.
	sharedLockStart, sharedLockLength = 0x40000002, 510
)

// sqliteFile connects to the embedded catalog.
//
// SQLite creates a log and its index beside the file, even to read. Those of another user
// would lock the catalog's owner out, and a full or read-only disk has no place for them.
// So in those cases the connections are read-only and create nothing, until the first write.
type sqliteFile struct {
	path string // "" for a catalog in memory
	db   *sql.DB

	readOnly atomic.Bool
	mu       sync.Mutex
	shared   *os.File // holds the shared lock while readOnly is set
}

func (f *sqliteFile) Driver() driver.Driver { return &sqlite.Driver{} }

func (f *sqliteFile) Connect(context.Context) (driver.Conn, error) {
	return f.Driver().Open(f.source())
}

func (f *sqliteFile) source() string {
	file := (&url.URL{Scheme: "file", Path: f.path}).String()
	switch {
	case f.path == "":
		return ":memory:?" + sqliteSettings
	case !f.readOnly.Load():
		return file + "?" + sqliteSettings
	case f.hasLog():
		return file + "?mode=ro&readonly_shm=1&_pragma=busy_timeout(30000)"
	}
	return file + "?immutable=1"
}

func (f *sqliteFile) hasLog() bool {
	info, err := os.Stat(f.path + "-wal")
	return err == nil && info.Size() > 0
}

// isOursToWrite reports whether the file is absent, or this user's and writable.
func (f *sqliteFile) isOursToWrite() bool {
	info, err := os.Stat(f.path)
	if err != nil {
		return true
	}
	user := os.Geteuid()
	// SQLite gives what root creates to the owner of the database.
	return (user == 0 || user == int(info.Sys().(*syscall.Stat_t).Uid)) && f.obstacle() == nil
}

// obstacle returns what the system says stands in the way of writing, or nil.
func (f *sqliteFile) obstacle() error {
	dir := filepath.Dir(f.path)
	for _, path := range []string{f.path, f.path + "-wal", f.path + "-shm", dir} {
		if err := unix.Access(path, unix.W_OK); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fault.Local.Errorf("%s cannot be written: %w", path, err).
				WithHint("run the command as the catalog's owner and on a writable disk, or on a copy of the catalog")
		}
	}
	return nil
}

// isDiskFull reports whether there is too little room even for SQLite's log and its index.
func (f *sqliteFile) isDiskFull() bool {
	const needed = 256 << 10
	var disk unix.Statfs_t
	err := unix.Statfs(filepath.Dir(f.path), &disk)
	return err == nil && (disk.Bavail*uint64(disk.Bsize) < needed || disk.Files > 0 && disk.Ffree < 3)
}

// startReadOnly takes SQLite's shared lock, which keeps a writer that ends from
// moving its log into the file and deleting it while we read.
func (f *sqliteFile) startReadOnly(ctx context.Context) error {
	shared, err := os.Open(f.path)
	if err != nil {
		return fault.Local.Errorf("open the catalog: %w", err)
	}
	f.shared = shared
	f.readOnly.Store(true)
	// Each statement connects anew, and so sees a log that has appeared since the last.
	f.db.SetMaxIdleConns(0)
	return awaitLock(ctx, func() error { return f.lockShared(unix.F_RDLCK) })
}

func (f *sqliteFile) lockShared(kind int16) error {
	return unix.FcntlFlock(f.shared.Fd(), setDescriptionLock, &unix.Flock_t{Type: kind, Start: sharedLockStart, Len: sharedLockLength})
}

// beforeWrite leaves the read-only mode, if the file can be written.
func (f *sqliteFile) beforeWrite() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.readOnly.Load() {
		return nil
	}
	if err := f.obstacle(); err != nil {
		return err
	}
	// Holding the only connection waits out any read, and keeps a read-only one from being pooled.
	conn, err := f.db.Conn(context.Background())
	if err != nil {
		return err
	}
	f.readOnly.Store(false)
	_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	f.db.SetMaxIdleConns(1)
	return f.lockShared(unix.F_UNLCK)
}

// watch returns a check for the end of a read. Without a log there is no index in which to
// announce a reader, so a writer that starts meanwhile and fills its log may change the file.
func (f *sqliteFile) watch() (check func() error) {
	if !f.readOnly.Load() || f.hasLog() {
		return func() error { return nil }
	}
	before, err := os.Stat(f.path)
	return func() error {
		after, afterErr := os.Stat(f.path)
		if err != nil || afterErr != nil || !after.ModTime().Equal(before.ModTime()) {
			return fault.Busy.Errorf("catalog %s changed while it was read", f.path).WithHint("run the same command again")
		}
		return nil
	}
}

// close comes after that of the connections: closing any descriptor of the file drops their locks.
func (f *sqliteFile) close() error {
	if f.shared == nil {
		return nil
	}
	return f.shared.Close()
}
