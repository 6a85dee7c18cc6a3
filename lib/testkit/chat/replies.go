package chat

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
)

// Replies holds, for each model, the reply to each question. A message that is no known
// question gets the reply to the longest one that it contains, so that prompts may add to it.
type Replies map[string]map[string]string

// Load reads JSON Lines, gzipped if the name ends in .gz. Each line has a "question", and a member
// for each model: its reply, or an object with the reply as "solution". GSM8K's published model
// solutions have this shape.
func Load(path string) (Replies, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var text io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		text, err = gzip.NewReader(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	replies := Replies{}
	for lines := json.NewDecoder(text); lines.More(); {
		var line object
		if err := lines.Decode(&line); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		replies.add(line)
	}
	return replies, nil
}

func (r Replies) add(line object) {
	question, _ := line["question"].(string)
	delete(line, "question")
	for model, value := range line {
		if nested, ok := value.(object); ok {
			value = nested["solution"]
		}
		if r[model] == nil {
			r[model] = map[string]string{}
		}
		r[model][question] = fmt.Sprint(value)
	}
}

func (r Replies) find(call Call) Response {
	if r == nil {
		return Response{Status: http.StatusOK, Text: call.Question}
	}
	known, ok := r[call.Model]
	if !ok {
		return Response{Status: http.StatusNotFound, Code: "model_not_found", Text: fmt.Sprintf("The model `%s` does not exist", call.Model)}
	}
	if reply, ok := known[call.Question]; ok {
		return Response{Status: http.StatusOK, Text: reply}
	}
	response, longest := Response{Status: http.StatusBadRequest, Text: "no reply is known for this question"}, -1
	for question, reply := range known {
		if len(question) > longest && strings.Contains(call.Question, question) {
			response, longest = Response{Status: http.StatusOK, Text: reply}, len(question)
		}
	}
	return response
}
