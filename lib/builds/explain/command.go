package explain

import (
	"cmp"
	"strings"

	"bobr/lib/builds/cache"
)

// OfCommand puts the causes of a cached command's run in the terms of a build's.
func OfCommand(name string, causes []cache.Cause) []Cause {
	converted := make([]Cause, len(causes))
	for i, cause := range causes {
		converted[i] = ofCommand(cause)
		converted[i].In = name
	}
	return converted
}

func ofCommand(c cache.Cause) Cause {
	verbs := map[string]string{"added": Added, "appeared": Added, "removed": Removed, "is gone": Removed}
	what := strings.TrimSpace(c.Name + " " + cmp.Or(verbs[c.Detail], c.Detail))
	switch c.Kind {
	case cache.FileChanged:
		return Cause{Text: "the input file " + what, Kind: InputFile, Subject: c.Name}
	case cache.ProgramChanged:
		return Cause{Text: "the tool " + c.Name + " changed: " + c.Detail, Kind: Tool, Subject: c.Name}
	case cache.ArgumentChanged:
		if c.Name == "" {
			return Cause{Text: "the arguments are " + what, Kind: ConfigField, Subject: "argv"}
		}
		return Cause{Text: "the argument " + what, Kind: ConfigField, Subject: "argv"}
	case cache.VariableChanged:
		return Cause{Text: "the variable " + what, Kind: Variable, Subject: c.Name}
	case cache.DirectoryChanged:
		return Cause{Text: "the working directory is " + c.Name + "; " + c.Detail, Kind: Setting, Subject: "directory"}
	case cache.SettingChanged:
		return Cause{Text: "the " + what, Kind: Setting, Subject: c.Name}
	case cache.FirstRun:
		return Cause{Text: "this is its first build", Kind: FirstBuild}
	case cache.Lost:
		return Cause{Text: c.Detail, Kind: LostContent}
	case cache.Forbidden:
		return Cause{Text: "another machine's result was refused, since it would change " + c.Name, Kind: Forbidden, Subject: c.Name}
	case cache.NotKept:
		return Cause{Text: "it could not be cached (" + c.Name + ": " + c.Detail + ")", Kind: Uncached, Subject: c.Name}
	}
	return Cause{Text: string(c.Kind) + " " + what, Kind: Kind(c.Kind), Subject: c.Name}
}
