package main

import (
	"bufio"
	"io"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"bobr/lib/testkit"
)

// worker builds or imports round after round, mostly what it or others have made before.
const worker = `id=$1
for round in $(seq "$2"); do
	text=text$((round % 2)).$((id % 3))
	if [ $((id % 4)) -eq 0 ]; then
		bobr-import --from other --all > /dev/null
		continue
	fi
	cat > recipe$id.yaml <<END
goals: [export]
nodes:
  dir: {tag: Tree, config: {tree: {entries: [{type: file, path: a/f, text: $text, executable: false}]}}}
  tree:
    tag: FsTreeImport
    inputs: {input: dir}
    config: {install: {rules: [{path: "**", attrs: {uid: 0, gid: 0, directory_mode: 493, regular_file_mode: 420}}]}}
  export: {tag: FsTreeExport, inputs: {input: tree}, config: {copies: [{from: a/f, to: f}]}}
END
	if [ $((id % 2)) -eq 0 ]; then
		bobr-hash pin recipe$id.yaml | bobr-realize --quiet > /dev/null
	else
		bobr-build.sh recipe$id.yaml --quiet > /dev/null
	fi
	echo $text > in$id
	bobr-realize exec --quiet --host any --in in$id --out out$id -- cp in$id out$id > /dev/null
	cmp in$id out$id
done`

// Collection that takes all it can, in a loop and killed at random, fails nobody.
func TestCollectionBesideSixteenProcesses(t *testing.T) {
	sh := newShell(t, "bobr-realize", "bobr-import")
	sh.Run(makeTree + `bobr-store add --store other tree; bobr-store add --store other --fs-tree tree
		bobr-store add --fs-tree tree/sub --name kept`)
	rounds := "4"
	if testkit.Soak() {
		rounds = "100"
	}
	var workers sync.WaitGroup
	for id := range 16 {
		workers.Go(func() {
			if output, err := sh.Command(worker, strconv.Itoa(id), rounds).CombinedOutput(); err != nil {
				t.Errorf("worker %d: %v\n%s", id, err, output)
			}
		})
	}
	finished := make(chan struct{})
	go func() { workers.Wait(); close(finished) }()

	random, completed, killed := rand.New(rand.NewPCG(8, 8)), 0, 0
	for running := true; running; {
		select {
		case <-finished:
			running = false
		default:
		}
		if collectUnlessKilled(t, sh, time.Millisecond<<random.IntN(13)) {
			completed++
		} else {
			killed++
		}
	}
	t.Logf("%d collections completed and %d were killed", completed, killed)
	expect(sh, "bobr-store verify; bobr-store gc --min-age 0 --older-than 0 > /dev/null; bobr-store du --field objects; bobr-store cat kept/b", "1\nb")
}

func collectUnlessKilled(t *testing.T, sh *testkit.Shell, after time.Duration) bool {
	var stderr strings.Builder
	gc := sh.Command("exec bobr-store gc --min-age 0 --older-than 0")
	gc.Stderr = &stderr
	if err := gc.Start(); err != nil {
		t.Error(err)
		return false
	}
	defer time.AfterFunc(after, func() { _ = gc.Process.Kill() }).Stop()
	if err := gc.Wait(); err != nil && gc.ProcessState.Exited() {
		t.Errorf("gc: %v\n%s", err, &stderr)
	}
	return gc.ProcessState.Success()
}

// Collection says that it waits for a user of the store, and a killed user protects nothing.
func TestCollectionWaitsUntilAUserDies(t *testing.T) {
	sh := newShell(t)
	hash := sh.Run("head -c 1000000 /dev/zero > big; bobr-store add big | bobr-store keep --remove --field object_hash")
	user := sh.Command("exec bobr-store cat " + hash) // holds the store while nobody reads its output
	firstByte(t, user, user.StdoutPipe)
	gc := sh.Command("exec bobr-store gc --min-age 0")
	if said, _ := firstByte(t, gc, gc.StderrPipe).ReadString('\n'); !strings.Contains(said, "waiting") {
		t.Errorf("gc said %q", said)
	}
	sh.Run("bobr-store show " + hash) // newcomers are let in, in spells
	_, _ = user.Process.Kill(), user.Wait()
	if err := gc.Wait(); err != nil {
		t.Fatal(err)
	}
	expect(sh, "bobr-store ls", "")
}

// firstByte starts cmd and returns one of its streams, once something has come on it.
func firstByte(t *testing.T, cmd *exec.Cmd, pipe func() (io.ReadCloser, error)) *bufio.Reader {
	stream, err := pipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	r := bufio.NewReader(stream)
	if _, err := r.Peek(1); err != nil {
		t.Fatal(err)
	}
	return r
}
