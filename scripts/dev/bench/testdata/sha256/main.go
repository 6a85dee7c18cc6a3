// Command sha256 hashes 1 GiB that it need not read.
package main

import (
	"crypto/sha256"
	"fmt"
)

func main() {
	sum, block := sha256.New(), make([]byte, 64<<10)
	for range 1 << 30 / len(block) {
		sum.Write(block)
	}
	fmt.Printf("%x\n", sum.Sum(nil))
}
