//go:build linux

package sandbox_test

import (
	"regexp"
	"strings"
	"testing"

	"bobr/lib/testkit"
)

func TestInstallYieldsOnlyAdditions(t *testing.T) {
	eachBench(t, func(t *testing.T, b bench) {
		manifest := b.build(install(root(`test -z "${BOBR_OUT_DIR-}"; test ! -e /__bobr/out
			mkdir -p /new/empty /moved; chmod 1777 /new/empty; echo x >/etc/added; chmod 4711 /etc/added; ln -s /etc/added /new/link
			rmdir /moved; touch /bin/gone /etc/empty; rm /bin/gone; chmod 755 /etc
			touch /tmp/x /run/x /dev/shm/x @{build}/x`)))
		b.equal(regexp.MustCompile(`[0-9a-f]{64}`).ReplaceAllString(b.Run(`cat "$1"`, manifest), "HEX"), `{"schema":"bobr-fs-tree-manifest"}
{"p":"","t":"d","u":0,"g":0,"m":493}
{"p":"etc","t":"d","u":0,"g":0,"m":493}
{"p":"etc/added","t":"f","h":"HEX"}
{"p":"new","t":"d","u":0,"g":0,"m":493}
{"p":"new/empty","t":"d","u":0,"g":0,"m":1023}
{"p":"new/link","t":"l","u":0,"g":0,"x":"/etc/added"}`)
		b.equal(b.Run(`stat -c %a "$(bobr-store root n0 --field path)/etc/added"`), "4711")
		b.equal(b.Run(`tail -n +2 "$1"`, b.build(install(root("true")))), `{"p":"","t":"d","u":0,"g":0,"m":493}`)
	})
}

func TestInstallRefusesEveryChange(t *testing.T) {
	eachBench(t, func(t *testing.T, b bench) {
		changes := map[string]string{
			"rm /etc/conf":                        `deleted or moved "/etc/conf"`,
			"mv /etc/link /etc/other":             `deleted or moved "/etc/link"`,
			"mv /etc/empty /other":                `deleted or moved "/etc/empty"`,
			"rmdir /etc/empty; mkdir /etc/empty":  `deleted and made again "/etc/empty"`,
			"rmdir /etc/empty; touch /etc/empty":  `replaced "/etc/empty"`,
			"rm /etc/conf; mkdir /etc/conf":       `replaced "/etc/conf"`,
			"echo original >/etc/conf":            `touched or replaced "/etc/conf"`,
			"touch /etc/conf":                     `touched or replaced "/etc/conf"`,
			"ln /etc/conf /second":                `touched or replaced "/etc/conf"`,
			"rm /etc/link; ln -s conf /etc/link":  `touched or replaced "/etc/link"`,
			"chmod 700 /etc/empty":                `changed the owner or mode of "/etc/empty"`,
			"mkdir /new; mkfifo /new/pipe":        "new/pipe",
			`touch "/$(printf 'line\nbreak')"`:    "no fs-tree can hold",
			"chown 5 /etc/empty; touch /etc/more": `changed the owner or mode of "/etc/empty"`,
		}
		for script, want := range changes {
			if b.account == testkit.Rangeless && strings.HasPrefix(script, "chown") {
				want = "exited with status 1"
			}
			b.refuses(install(root(script)), want)
		}
	})
}

func TestExampleGivesOneResultInEveryStore(t *testing.T) {
	t.Parallel()
	var results []string
	for _, account := range []testkit.Account{testkit.Self, testkit.Self, testkit.Ranged} {
		b := newBench(t, account)
		if b.account == testkit.Rangeless {
			t.Skip("the example needs root or a subordinate id range")
		}
		if output, err := testkit.NewShell(t, "bobr-hash").Command(`cp -R "$1"/examples/rootfs/. "$2"; chmod -R a+rX "$2"`, testkit.Root(t), b.Dir).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		b.Run("bobr-hash pin bobr.yaml | bobr-realize | bobr-store checkout --to out")
		b.equal(b.Run(`cat out/greeting; /bin/busybox tar -tvf out/rootfs.tar | grep -E 'home/bobr|bin/hello' | cut -d' ' -f1,2`),
			"hello 1.0 from bobr\ndrwx------ bobr/bobr\n-rwxr-xr-x root/root")
		results = append(results, b.Run(`cd "$BOBR_HOME/store/object-refs"; readlink commands accounts hello system archive`))
		b.equal(results[len(results)-1], results[0])
	}
}
