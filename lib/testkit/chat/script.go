package chat

import (
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

type serverKey struct{}

// Params gives each testscript file a server of its own, in its environment, and this command:
//
//	requests N   the server must have seen N requests so far
func Params(config Config) testscript.Params {
	return testscript.Params{
		Setup: func(env *testscript.Env) error {
			server := Start(config)
			env.Defer(server.Close)
			env.Vars = append(env.Vars, server.Env()...)
			env.Values[serverKey{}] = server
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"requests": func(ts *testscript.TestScript, _ bool, args []string) {
				if got := ts.Value(serverKey{}).(*Server).Stats().Requests; strconv.Itoa(got) != strings.Join(args, " ") {
					ts.Fatalf("the server has seen %d requests", got)
				}
			},
		},
	}
}
