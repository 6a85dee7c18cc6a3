package sandbox

import (
	"errors"
	"os"
	"strconv"
	"time"

	"bobr/lib/builds/object"

	"golang.org/x/sys/unix"
)

// enterRoot puts a build's root together and makes it this thread's, in a mount namespace of the build's own.
func enterRoot(req *request) error {
	if err := makeScratch(req); err != nil {
		return during(usingScratch, err)
	}
	if err := mountOverlay(hostRoot + req.Rootfs); err != nil {
		return during(mountingOverlay, err)
	}
	if err := mountPrivate(req); err != nil {
		return during(usingScratch, err)
	}
	err := errors.Join(
		mount("/proc", newRoot+"/proc", "", unix.MS_MOVE, ""),
		mount("/dev", newRoot+"/dev", "", unix.MS_MOVE, ""),
		mountTmpfs(newRoot+"/dev/shm", 0, "mode=1777"),
		mountTmpfs(newRoot+"/tmp", 0, "mode=1777"),
		mountTmpfs(newRoot+"/run", unix.MS_NOEXEC, "mode=0755"),
		unix.Chdir(newRoot),
	)
	if err != nil {
		return err
	}
	// This stacks the old root on the new one, from where it is detached.
	if err := unix.PivotRoot(".", "."); err != nil {
		return during("pivot_root", err)
	}
	return during("detaching the host's files", unix.Unmount(".", unix.MNT_DETACH))
}

// makeScratch fills the scratch directory, and leaves it the working directory.
func makeScratch(req *request) error {
	if err := os.Chdir(hostRoot + req.Scratch); err != nil {
		return err
	}
	// A store shared through a set-gid directory would hand its group down to whatever steps create.
	if err := errors.Join(os.Chown(".", 0, 0), os.Chmod(".", 0o700)); err != nil {
		return err
	}
	errs := []error{os.Mkdir(upperDir, 0o755), os.Mkdir(workDir, 0o700), os.Mkdir(buildDir, 0o755)}
	if !req.Install {
		errs = append(errs, os.Mkdir(outDir, 0o755))
	}
	if req.HasBuildUser {
		errs = append(errs, os.Chown(buildDir, buildUser, buildUser))
	}
	return errors.Join(errs...)
}

// mountOverlay names its layers by descriptor and relative path, so no option needs escaping.
//
// userxattr gives root and users the same behaviour and rules out redirects; with metacopy off
// as well, the upper layer is self-contained. volatile spares unmounting a flush of the whole
// file system: the store flushes what it keeps.
func mountOverlay(rootfs string) error {
	lower, err := unix.Open(rootfs, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(lower) }()
	return mount("overlay", newRoot, "overlay", unix.MS_NODEV,
		"lowerdir="+skeleton+":/proc/self/fd/"+strconv.Itoa(lower)+",upperdir="+upperDir+",workdir="+workDir+
			",userxattr,metacopy=off,index=off,volatile")
}

func mountPrivate(req *request) error {
	if err := mountTmpfs(newRoot+privateDir, 0, "mode=0755"); err != nil {
		return err
	}
	errs := []error{
		bindWritable(buildDir, newRoot+insideBuildDir),
		writeConfig(newRoot+insideConfigDir, req.Config),
		os.Mkdir(newRoot+insideInputsDir, 0o755),
	}
	if !req.Install {
		errs = append(errs, bindWritable(outDir, newRoot+insideOutDir))
	}
	for _, in := range req.Inputs {
		errs = append(errs, bindInput(hostRoot+in.Path, newRoot+insideInputsDir+"/"+in.Name))
	}
	return errors.Join(append(errs, stamp(newRoot+insideInputsDir), makeReadOnly(newRoot+privateDir, 0))...)
}

func bindWritable(source, target string) error {
	if err := os.Mkdir(target, 0o755); err != nil {
		return err
	}
	return mount(source, target, "", unix.MS_BIND, "")
}

func bindInput(source, target string) error {
	info, err := os.Stat(source)
	switch {
	case err != nil:
	case info.IsDir():
		err = os.Mkdir(target, 0o755)
	default:
		err = createEmpty(target)
	}
	if err != nil {
		return err
	}
	return bindReadOnly(source, target)
}

func writeConfig(dir string, entries []scriptEntry) error {
	errs := []error{os.Mkdir(dir, 0o755)}
	for _, entry := range entries {
		if entry.Dir {
			errs = append(errs, os.Mkdir(dir+"/"+entry.Path, 0o755))
		} else {
			errs = append(errs, os.WriteFile(dir+"/"+entry.Path, []byte(entry.Text), 0o644))
		}
	}
	for _, entry := range entries {
		errs = append(errs, stamp(dir+"/"+entry.Path))
	}
	return errors.Join(append(errs, stamp(dir))...)
}

// stamp gives a file the time that inputs have, so that the hour of a build does not show in it.
func stamp(path string) error {
	canonical := time.Unix(0, object.CanonicalTime)
	return os.Chtimes(path, canonical, canonical)
}
