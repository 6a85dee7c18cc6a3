package main

import (
	"fmt"
	"strconv"
)

// cProject is a build that runs in a copy of its sources, once through bobr-cache and once through ccache's links.
type cProject struct {
	letter, name, source    string
	configure, build, clean string
	coldRuns                int
}

var (
	lua        = cProject{"", "Lua", "$W/projects/lua5.4", "true", "make -s -j2 linux", "make -s clean", 3}
	zlib       = cProject{"a", "zlib", "$W/projects/zlib", "./configure", "make -s -j2", "make -s clean", 3}
	cJSON      = cProject{"b", "cJSON, with ninja", "$W/projects/cjson", "cmake -G Ninja -B build", "ninja -j2 -C build", "ninja -C build clean", 3}
	googletest = cProject{"c", "googletest, with ninja", "/usr/src/googletest", "cmake -G Ninja -B build", "ninja -j2 -C build", "ninja -C build clean", 1}
	// The fresh copy is at the same path, since configure's probes use -g.
	gzipConfigure = cProject{"d", "gzip's `./configure` in a fresh copy", "$W/projects/gzip", "true", "./configure",
		`find . -mindepth 1 -delete; cp -a $W/projects/gzip/. .`, 1}
)

const (
	throughBobr   = "cd ours; bobr-cache "
	throughCcache = "cd peer; PATH=$HOME/ccache-links:$PATH "
)

func (p cProject) setUp(l *lab) {
	l.vars["CCACHE_DIR"] = l.dir + "/ccache"
	l.sh(`mkdir ccache-links; for name in cc c++ gcc g++; do ln -s "$(command -v ccache)" ccache-links/$name; done`)
	l.sh("$SOURCE/scripts/dev/projects.sh $W/projects; cp -a " + p.source + " ours; cp -a " + p.source + " peer")
	l.sh(throughBobr + "all " + p.configure)
	l.sh(throughCcache + p.configure)
	l.sh("sleep 2") // neither side remembers the hash of a file that is newer
}

func (p cProject) warm(id string, target float64, runs int) comparison {
	return comparison{
		id: id, work: p.name + ", warm cache", peerName: "`ccache`", target: target, runs: runs,
		setup: func(l *lab) {
			p.setUp(l)
			l.sh(throughBobr + p.build) // or the peak memory would be the compiler's
		},
		ours: side{"cd ours; " + p.clean, throughBobr + p.build},
		peer: side{"cd peer; " + p.clean, throughCcache + p.build},
	}
}

func (p cProject) cold(id string) comparison {
	return comparison{
		id: id, work: p.name + ", cold cache", peerName: "`ccache`", target: 1, runs: p.coldRuns,
		setup: p.setUp,
		ours:  side{"rm -rf $BOBR_HOME/store $BOBR_HOME/hashes; cd ours; " + p.clean, throughBobr + p.build},
		peer:  side{"rm -rf $CCACHE_DIR; cd peer; " + p.clean, throughCcache + p.build},
	}
}

func cacheHitRow() comparison {
	const compile = " gcc -std=gnu99 -O2 -Wall -Wextra -DLUA_COMPAT_5_3 -DLUA_USE_LINUX -c ours/src/lapi.c -o "
	return comparison{
		id: "6", work: "`bobr-cache` hit on Lua's `lapi.c`", peerName: "`ccache` hit", target: 1, runs: 201,
		setup: func(l *lab) {
			lua.setUp(l)
			l.sh("bobr-cache" + compile + "ours.o")
		},
		ours: side{run: "bobr-cache" + compile + "ours.o"}, peer: side{run: "ccache" + compile + "peer.o"},
	}
}

func cacheRows() []comparison {
	coldLua := lua.cold("24")
	coldLua.counts = func(l *lab, _ usage) string {
		kibibytes := func(paths string) float64 {
			size, _ := strconv.ParseFloat(l.sh("du -ck "+paths+" | tail -n 1 | cut -f 1"), 64)
			return size
		}
		return fmt.Sprintf("the cache takes %.2f× its outputs' disk space", kibibytes("$BOBR_HOME")/kibibytes("ours/src/*.[oa] ours/src/lua ours/src/luac"))
	}
	rows := []comparison{lua.warm("22", 2, 21)}
	for _, p := range []cProject{zlib, cJSON, googletest} {
		rows = append(rows, p.warm("23"+p.letter, 2, 11))
	}
	rows = append(rows, gzipConfigure.warm("23d", 1.3, 1), coldLua)
	for _, p := range []cProject{zlib, cJSON, googletest, gzipConfigure} {
		rows = append(rows, p.cold("24"+p.letter))
	}
	return rows
}
