#!/bin/sh
# An evaluator: reads cases on stdin, and prints a result for each.
# The "model" under test is a calculator that knows only whole numbers.
exec awk '
# text returns a string member of the line. That is enough for plain values;
# an evaluator of real data should use a JSON parser.
function text(name) {
	match($0, "\"" name "\":\"[^\"]*")
	return substr($0, RSTART + length(name) + 4, RLENGTH - length(name) - 4)
}

function calculate(question, word) {
	split(question, word, " ")
	if (word[2] == "+") return word[1] + word[3]
	if (word[2] == "-") return word[1] - word[3]
	if (word[2] == "*") return word[1] * word[3]
	if (word[2] == "/") return int(word[1] / word[3])
	return "unknown"
}

{
	answer = calculate(text("input")) ""
	printf "{\"case_id\":\"%s\",\"value\":%s,\"output\":\"%s\"}\n",
		text("case_id"), (answer == text("expected") ? "true" : "false"), answer
	fflush() # what is printed is kept, even if the command dies later
}'
