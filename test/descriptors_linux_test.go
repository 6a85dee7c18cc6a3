package test_test

import (
	"testing"

	"bobr/lib/testkit"
)

func TestDeepTreesNeedFewDescriptors(t *testing.T) {
	t.Parallel()
	testkit.NewShell(t).Run(`
		chain=$(seq -s / 30)
		for i in $(seq 40); do mkdir -p tree/$i/$chain; echo $i > tree/$i/$chain/file; done
		mkdir -p tree/deep/$(seq -s / 300)
		ulimit -n 64
		export GOMAXPROCS=32
		bobr-store add tree --name plain
		bobr-store add --fs-tree tree --name owned
		bobr-store checkout plain --to copy
		bobr-store diff --exit-code plain owned
		test "$(bobr-hash copy --field object_hash)" = "$(bobr-hash "$(bobr-store root owned --field path)" --field object_hash)"
		bobr-store verify
		bobr-store keep --remove plain owned
		test "$(bobr-store gc --min-age 0s --field objects)" = 2`)
}
