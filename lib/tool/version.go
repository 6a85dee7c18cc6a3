package tool

import (
	"fmt"
	"os"
	"runtime/debug"
	"runtime/pprof"
)

// Version is the release that this source tree is, or leads to.
const Version = "0.2.0"

type buildInfo struct {
	Version       string    `json:"version"`
	RequestSchema string    `json:"request_schema"`
	Provenance    *gitState `json:"provenance"` // null when built without version control
}

type gitState struct {
	Commit string `json:"git_commit"`
	Dirty  bool   `json:"git_dirty"`
}

func readBuildInfo() buildInfo {
	var git gitState
	if built, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range built.Settings {
			switch setting.Key {
			case "vcs.revision":
				git.Commit = setting.Value
			case "vcs.modified":
				git.Dirty = setting.Value == "true"
			}
		}
	}
	info := buildInfo{Version: Version, RequestSchema: "bobr-request-v6"}
	if git.Commit != "" {
		info.Provenance = &git
	}
	return info
}

// startProfile writes a CPU profile to the file that BOBR_CPUPROFILE names, until stop is called.
func startProfile() (stop func()) {
	path := os.Getenv("BOBR_CPUPROFILE")
	if path == "" {
		return func() {}
	}
	file, err := os.Create(path)
	if err == nil {
		err = pprof.StartCPUProfile(file)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "warning: BOBR_CPUPROFILE:", err)
	}
	return pprof.StopCPUProfile
}
