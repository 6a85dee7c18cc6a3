{ printf "{\"country\":\"%s\",\"question\":\"What is the capital of %s?\",\"answer\":\"%s\"}\n", $1, $1, $2 }
