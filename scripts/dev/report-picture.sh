#!/bin/sh
# Draws docs/report.png, and leaves the pages in DIR. Needs `make`, awk and Chromium.
# The questions are generated, and the two "models" are simulated: each is right with a fixed chance for a topic.
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
cd "${1:?usage: report-picture.sh DIR}"
export BOBR_HOME="$PWD/home" PATH="$root/bin:$PATH"

awk 'function pick(low, high) { return low + int(rand() * (high - low + 1)) }
function ask(topic, question, answer) { printf "{\"topic\":\"%s\",\"question\":\"%s\",\"answer\":\"%d\"}\n", topic, question, answer }
BEGIN {
	srand(1)
	for (i = 0; i < 120; i++) {
		a = pick(3, 9); b = pick(12, 48); c = pick(2, 6)
		ask("Rates", "A pump moves " b " litres a minute. How many litres do " c " pumps move in " a " minutes?", a * b * c)
		ask("Percentages", "A bicycle costs $" b * 20 ". What does it cost after a discount of " a * 5 "%?", b * (20 - a))
		ask("Geometry", "A garden is " b " m by " a " m. A path 1 m wide runs around it. What area does the path cover?", 2 * (a + b) + 4)
		ask("Units", "A film lasts " c " hours and " b " minutes, with a break of " a " minutes more. How many minutes is that?", 60 * c + b + a)
		if (i % 2) ask("Counting", "Each of " b + a " guests greets every other guest once. How many greetings are there?", (b + a) * (b + a - 1) / 2)
	}
}' > sums.jsonl

cat > model.awk <<'END'
function member(name) { match($0, "\"" name "\":\"[^\"]*"); return substr($0, RSTART + length(name) + 4, RLENGTH - length(name) - 4) }
BEGIN { split("Rates Percentages Geometry Units Counting", topics); split(chances, list, ","); for (i in topics) chance[topics[i]] = list[i] }
{
	match($0, /"case_ordinal":[0-9]+/); ordinal = substr($0, RSTART + 15, RLENGTH - 15)
	srand(ordinal * 7919); rand(); difficulty = rand()
	srand(ordinal * 104729 + price * 1000); rand()
	right = (rand() < 0.75 ? difficulty : rand()) < chance[member("topic")]
	answer = member("expected") + (right ? 0 : 2 + 2 * int(rand() * 4))
	tokens = 90 + int(rand() * 160)
	printf "{\"case_id\":\"%s\",\"value\":%s,\"answer\":\"%d\",", member("case_id"), right ? "true" : "false", answer
	printf "\"output\":\"Taking the quantities one at a time and combining them gives %d.\\n\\nAnswer: %d\",", answer, answer
	printf "\"usage\":{\"input_tokens\":58,\"output_tokens\":%d,\"latency_ms\":%d,\"cost\":%.7f}}\n", tokens, 300 + tokens * 4 / (1.05 - rand()) ^ 0.4, (58 + 4 * tokens) * price / 1e6
}
END

bobr-ingest sums.jsonl --input question --expected answer > /dev/null
evaluate() {
	bobr-runplan create sums --name "$1" --min-score 0.7 --meta "model=simulated-$1" |
		bobr-runplan work -- awk -v price="$2" -v chances="$3" -f model.awk > /dev/null
}
evaluate baseline 0.5 0.85,0.74,0.42,0.92,0.68
evaluate candidate 1.25 0.88,0.88,0.70,0.91,0.50
bobr-runplan report candidate --by topic --format html > run.html
bobr-runplan compare baseline candidate --by topic --format html > change.html

sandbox=''
[ "$(id -u)" != 0 ] || sandbox=--no-sandbox
chromium --headless $sandbox --disable-background-networking --disable-component-update --no-first-run --user-data-dir="$PWD/browser" \
	--host-resolver-rules='MAP * ~NOTFOUND' --hide-scrollbars --window-size=1180,1034 --screenshot="$root/docs/report.png" "file://$PWD/change.html"
