package command

import "os"

// systemPaths are what the package manager and the kernel provide.
func systemPaths() []string {
	paths := []string{"/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/proc", "/sys", "/etc/resolv.conf"}
	entries, _ := os.ReadDir("/usr") // what cannot be listed stays closed
	for _, entry := range entries {
		// Containers keep the project itself in /usr/src.
		if name := entry.Name(); entry.IsDir() && name != "local" && name != "src" {
			paths = append(paths, "/usr/"+name)
		}
	}
	return paths
}
