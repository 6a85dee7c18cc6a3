package builder

import (
	"os"
	"strings"
)

const (
	tailBytes = 8 << 10
	tailLines = 40
)

// Tail returns the end of a log for an error message, each line indented on a line of its own.
// It is empty if the log is, or cannot be read.
func Tail(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return ""
	}
	data := make([]byte, min(info.Size(), tailBytes))
	n, _ := file.ReadAt(data, info.Size()-int64(len(data)))
	text := strings.TrimSpace(strings.ToValidUTF8(string(data[:n]), "\uFFFD"))
	if text == "" {
		return ""
	}
	lines := strings.Split(text, "\n")
	return "\n  | " + strings.Join(lines[max(0, len(lines)-tailLines):], "\n  | ")
}
