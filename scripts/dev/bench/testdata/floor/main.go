// Command floor links libraries and calls none of them, to show what their start-up
// alone costs. It is built from this file and one more for each library.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"
	"go.yaml.in/yaml/v4"
)

// calls keeps the linker from dropping what a real program would use.
var calls = []func(context.Context){func(ctx context.Context) {
	fmt.Println(cli.NewContext(nil, nil, nil).String(""), yaml.Unmarshal(nil, ctx))
}}

func main() {
	if len(os.Args) > 1 {
		for _, call := range calls {
			call(context.Background())
		}
	}
}
