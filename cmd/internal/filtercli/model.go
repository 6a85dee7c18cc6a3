package filtercli

import (
	"errors"
	"math"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"bobr/lib/canon"
	"bobr/lib/cases/model"
	"bobr/lib/cases/run/journal"
	"bobr/lib/fault"
	"bobr/lib/fdlimit"
	"bobr/lib/observe"
	"bobr/lib/tool"
)

const (
	maxJobs          = 1024
	maxTimeout       = 24 * time.Hour
	maxTemplateBytes = 1 << 20
)

// ModelFlags are the flags of a verb that calls a model.
var ModelFlags = []cli.Flag{
	&cli.StringFlag{Name: "model", Usage: "the `NAME` of the model (required)"},
	&cli.StringFlag{Name: "base-url", Usage: "the `URL` of an OpenAI-compatible server (default: $OPENAI_BASE_URL, then OpenAI's if $OPENAI_API_KEY is set)"},
	&cli.StringFlag{Name: "prompt", Usage: "the user's message, a Go `TEMPLATE` over the case, such as 'Solve: {{.input}}'"},
	&cli.StringFlag{Name: "prompt-file", Usage: "read --prompt from `FILE`"},
	&cli.StringFlag{Name: "system", Usage: "the system message, a `TEMPLATE` too"},
	&cli.StringFlag{Name: "system-file", Usage: "read --system from `FILE`"},
	&cli.StringSliceFlag{Name: "param", Usage: "a member of the request as `NAME=JSON`, such as temperature=0; repeatable"},
	&cli.IntFlag{Name: "jobs", Aliases: []string{"j"}, Value: 64, Usage: "at most `N` calls at once"},
	&cli.IntFlag{Name: "rpm", Usage: "at most `N` requests a minute", DefaultText: "no limit"},
	&cli.IntFlag{Name: "tpm", Usage: "at most `N` tokens a minute", DefaultText: "no limit"},
	&cli.IntFlag{Name: "retries", Value: 6, Usage: "try a failed call `N` more times; throttling does not count"},
	&cli.DurationFlag{Name: "timeout", Value: 10 * time.Minute, Usage: "give a try up after `DURATION`"},
	&cli.StringFlag{Name: "price", Usage: "dollars for a million tokens, as `IN,OUT` or IN,OUT,CACHED"},
	&cli.Float64Flag{Name: "max-cost", Usage: "stop when `DOLLARS` are spent; needs --price", DefaultText: "no limit"},
	&cli.BoolFlag{Name: "dry-run", Usage: "print the requests, and send nothing"},
}

// Model is what ModelFlags say.
type Model struct {
	Prompt model.Prompt
	Client *model.Client // nil with --dry-run
	Jobs   int
}

// ReadModel checks ModelFlags and the environment. It connects to nothing.
// Under a worker, all the starts of a program with the same model share one --max-cost.
func ReadModel(c *tool.Call, program string) (*Model, error) {
	prompt, err := readPrompt(c)
	if err != nil {
		return nil, err
	}
	limits, err := readLimits(c)
	if err != nil {
		return nil, err
	}
	if start := journal.CurrentStart(); start != nil && limits.MaxCost > 0 {
		limits.Ledger, err = start.OpenLedger(program + " " + prompt.Model)
		if err != nil {
			return nil, fault.Local.Errorf("--max-cost cannot be kept: %w", err)
		}
	}
	m := &Model{Prompt: prompt, Jobs: limits.Jobs}
	baseURL := c.String("base-url")
	if !c.IsSet("base-url") {
		baseURL = os.Getenv("OPENAI_BASE_URL")
	} else if strings.TrimSpace(baseURL) == "" { // an unset shell variable must not send the cases to OpenAI
		return nil, fault.Usage.Errorf("--base-url is empty")
	}
	server, err := model.NewServer(baseURL, os.Getenv("OPENAI_API_KEY"))
	switch dry := c.Bool("dry-run"); {
	case dry && errors.Is(err, model.ErrNoServer):
	case err != nil:
		return nil, err
	case dry:
		observe.Infof(c.Ctx, "these requests would go to %s", server.URL())
	default:
		m.Client = model.NewClient(server, limits)
	}
	return m, nil
}

func readPrompt(c *tool.Call) (prompt model.Prompt, err error) {
	prompt.Model = c.String("model")
	if prompt.Model == "" {
		return prompt, fault.Usage.Errorf("--model is required")
	}
	prompt.User, err = ReadTemplate(c, "prompt")
	if err != nil {
		return prompt, err
	}
	prompt.System, err = ReadTemplate(c, "system")
	if err != nil {
		return prompt, err
	}
	prompt.Params, err = model.ParseParams(c.StringSlice("param"))
	if err != nil {
		return prompt, err
	}
	return prompt, prompt.Check(c.Ctx)
}

// ReadTemplate returns the template of --NAME or --NAME-file, or nil if neither is given.
func ReadTemplate(c *tool.Call, name string) (*model.Template, error) {
	label, text, path := "--"+name, c.String(name), c.String(name+"-file")
	switch {
	case c.IsSet(name) && c.IsSet(name+"-file"):
		return nil, fault.Usage.Errorf("--%s and --%[1]s-file cannot be combined", name)
	case c.IsSet(name + "-file"):
		var err error
		label = path
		text, err = readTemplateFile(path)
		if err != nil {
			return nil, fault.Invalid.Errorf("--%s-file: %w", name, err)
		}
	case !c.IsSet(name):
		return nil, nil
	}
	if strings.TrimSpace(text) == "" {
		return nil, fault.Invalid.Errorf("%s is empty", label)
	}
	return model.ParseTemplate(label, text)
}

// readTemplateFile gives the same text whichever editor saved the file.
func readTemplateFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := canon.ReadText(file, path, maxTemplateBytes)
	return strings.TrimSuffix(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n"), err
}

func readLimits(c *tool.Call) (limits model.Limits, err error) {
	limits = model.Limits{
		Jobs: c.Int("jobs"), RPM: c.Int("rpm"), TPM: c.Int("tpm"),
		Retries: c.Int("retries"), Timeout: c.Duration("timeout"), MaxCost: c.Float64("max-cost"),
	}
	switch {
	case limits.Jobs < 1 || limits.Jobs > maxJobs:
		return limits, fault.Usage.Errorf("--jobs must be from 1 to %d", maxJobs)
	case limits.RPM < 0 || limits.TPM < 0 || limits.Retries < 0:
		return limits, fault.Usage.Errorf("--rpm, --tpm and --retries cannot be negative")
	case limits.Timeout <= 0 || limits.Timeout > maxTimeout:
		return limits, fault.Usage.Errorf("--timeout must be above 0 and at most 24h")
	case c.IsSet("max-cost") && (limits.MaxCost <= 0 || math.IsNaN(limits.MaxCost)):
		return limits, fault.Usage.Errorf("--max-cost must be above 0")
	case c.IsSet("max-cost") && !c.IsSet("price"):
		return limits, fault.Usage.Errorf("--max-cost needs --price")
	case c.IsSet("price"):
		limits.Price, err = model.ParsePrice(c.String("price"))
	}
	limits.Jobs = fdlimit.Tasks(limits.Jobs, 1) // a connection each
	return limits, err
}
