// Command chat runs the test kit's chat server on loopback.
//
//	chat [FLAGS] CMD...   runs CMD with OPENAI_BASE_URL and OPENAI_API_KEY set, and exits as it does
//	chat [FLAGS]          prints the base URL, and serves until it is interrupted
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"bobr/lib/testkit/chat"
)

func main() {
	var config chat.Config
	flag.Func("replies", "JSON Lines `FILE` with a question and each model's reply (default: repeat the question)", func(path string) (err error) {
		config.Replies, err = chat.Load(path)
		return err
	})
	flag.StringVar(&config.Key, "key", "", "the only API key to accept")
	flag.DurationVar(&config.Latency, "latency", 0, "how long a call takes")
	flag.IntVar(&config.SlowEvery, "slow-every", 0, "make every `N`th call slow")
	flag.DurationVar(&config.SlowLatency, "slow-latency", 0, "how long a slow call takes")
	flag.IntVar(&config.MaxInFlight, "max-in-flight", 0, "answer 429 above `N` calls at once")
	flag.StringVar(&config.RetryAfter, "retry-after", "", "the Retry-After header of a 429")
	stats := flag.Bool("stats", false, "print the counts on stderr at the end")
	flag.Parse()

	server := chat.Start(config)
	code := serve(server, flag.Args())
	if *stats {
		_ = json.NewEncoder(os.Stderr).Encode(server.Stats())
	}
	os.Exit(code)
}

func serve(server *chat.Server, argv []string) (exitCode int) {
	// With a command, catching the signals lets its calls finish after Ctrl-C.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if len(argv) == 0 {
		fmt.Println(server.URL)
		<-signals
		return 0
	}
	command := exec.Command(argv[0], argv[1:]...)
	command.Env = append(os.Environ(), server.Env()...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := command.Run(); command.ProcessState == nil {
		log.Fatal(err)
	}
	return command.ProcessState.ExitCode()
}
