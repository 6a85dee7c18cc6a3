package sandbox

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Between builds an init's root is a small tmpfs with /dev, /proc and these directories.
const (
	hostRoot = "/host"     // the host's file systems
	skeleton = "/skeleton" // a layer with the mount points, which hides whatever a tree has in their place
	newRoot  = "/root"     // where a build's root is put together
)

// mountBase builds that root. The thread is alone in its mount namespace.
func mountBase() error {
	// Nothing else is mounted unless this succeeds: from here on no mount reaches the host.
	if err := mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	// Any directory will do to stand on, since pivoting uncovers it again.
	if err := mountTmpfs("/dev", 0, "mode=0755"); err != nil {
		return err
	}
	dirs := []string{hostRoot, skeleton, newRoot, "/dev", "/proc"}
	for _, dir := range mountPoints() {
		dirs = append(dirs, skeleton+dir)
	}
	for _, dir := range dirs {
		if err := os.Mkdir("/dev"+dir, 0o755); err != nil {
			return err
		}
	}
	if err := unix.PivotRoot("/dev", "/dev"+hostRoot); err != nil {
		return during("pivot_root", err)
	}
	if err := unix.Chdir("/"); err != nil {
		return err
	}
	if err := mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return during(mountingProc, err)
	}
	return mountDev()
}

func mountDev() error {
	if err := mountTmpfs("/dev", unix.MS_NOEXEC, "mode=0755"); err != nil {
		return err
	}
	errs := []error{os.Mkdir("/dev/shm", 0o755)}
	for _, device := range []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"} {
		// Read-only still lets a step write to the device, but not change the host's node.
		errs = append(errs, createEmpty(device), bindReadOnly(hostRoot+device, device))
	}
	for name, target := range map[string]string{"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"} {
		errs = append(errs, os.Symlink("/proc/self/fd"+target, "/dev/"+name))
	}
	return errors.Join(append(errs, makeReadOnly("/dev", 0))...)
}

// protectProc makes all of /proc read-only that is not about a process. It belongs to uid 0, and
// both the settings and the modes of these files are the whole machine's.
func protectProc() error {
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		if name := entry.Name(); err == nil && name != "1" && entry.Type() != fs.ModeSymlink {
			err = bindReadOnly("/proc/"+name, "/proc/"+name)
		}
	}
	return err
}

func mount(source, target, kind string, flags uintptr, options string) error {
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		return &fs.PathError{Op: "mount", Path: target, Err: err}
	}
	return nil
}

func mountTmpfs(target string, flags uintptr, options string) error {
	return mount("tmpfs", target, "tmpfs", flags|unix.MS_NOSUID|unix.MS_NODEV, options)
}

func bindReadOnly(source, target string) error {
	if err := mount(source, target, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	return makeReadOnly(target, unix.AT_RECURSIVE)
}

func makeReadOnly(target string, flags uint) error {
	if err := unix.MountSetattr(unix.AT_FDCWD, target, flags, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return &fs.PathError{Op: "mount_setattr", Path: target, Err: err}
	}
	return nil
}

func createEmpty(path string) error { return os.WriteFile(path, nil, 0o644) }
