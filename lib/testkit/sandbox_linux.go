package testkit

import (
	"debug/elf"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// Sandbox returns the path of a static busybox, and skips unless the kernel lets this user
// make the namespaces and mounts of a sandbox.
func Sandbox(t testing.TB) (busybox string) {
	t.Helper()
	busybox = "/bin/busybox"
	program, err := elf.Open(busybox)
	if err != nil {
		t.Skipf("busybox is not installed: %v", err)
	}
	defer program.Close()
	if libraries, _ := program.ImportedLibraries(); len(libraries) > 0 {
		t.Skip("the installed busybox is not static")
	}
	probe := exec.Command(busybox, "sh", "-euc", `$0 mkdir p l u w m; $0 mount -t proc proc p
		$0 mount -t overlay -o lowerdir=l,upperdir=u,workdir=w,userxattr,volatile overlay m; $0 chmod -R u+rwx w`, busybox)
	probe.Dir = t.TempDir()
	// With Unshareflags, Go makes every mount private before the program starts.
	probe.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNET, Unshareflags: syscall.CLONE_NEWNS}
	if os.Geteuid() != 0 {
		AsNamespaceRoot(probe.SysProcAttr)
	}
	if output, err := probe.CombinedOutput(); err != nil {
		t.Skipf("the kernel refuses a sandbox: %v %s", err, output)
	}
	return busybox
}

// AsNamespaceRoot makes a command root of a new user namespace that has only this user in it.
func AsNamespaceRoot(attr *syscall.SysProcAttr) {
	attr.Cloneflags |= syscall.CLONE_NEWUSER
	attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
}
