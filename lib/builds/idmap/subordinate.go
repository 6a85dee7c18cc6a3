package idmap

import (
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
)

// subordinateMapping is the mapping that Run's namespace gets, as seen from outside it.
func subordinateMapping() mapping {
	m := ownMapping()
	for _, program := range []string{"newuidmap", "newgidmap"} {
		if _, err := exec.LookPath(program); err != nil {
			return m
		}
	}
	uid, name := strconv.Itoa(os.Geteuid()), ""
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	// A file that cannot be read grants nothing.
	subUIDs, _ := os.ReadFile("/etc/subuid")
	subGIDs, _ := os.ReadFile("/etc/subgid")
	m.uids = append(m.uids, firstRange(string(subUIDs), name, uid)...)
	m.gids = append(m.gids, firstRange(string(subGIDs), name, uid)...)
	return m
}

// firstRange finds the user's first line in the text of /etc/subuid or /etc/subgid.
func firstRange(text, name, uid string) idMap {
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimSpace(line), ":")
		if len(fields) != 3 || fields[0] == "" || fields[0] != name && fields[0] != uid {
			continue
		}
		base, baseErr := strconv.ParseUint(fields[1], 10, 32)
		count, countErr := strconv.ParseUint(fields[2], 10, 32)
		if baseErr == nil && countErr == nil && count > 0 {
			return idMap{{1, uint32(base), uint32(count)}}
		}
	}
	return nil
}
