// Command yaml parses recipe.yaml into the library's syntax tree, and does nothing with it.
package main

import (
	"log"
	"os"

	"go.yaml.in/yaml/v4"
)

func main() {
	text, err := os.ReadFile("recipe.yaml")
	if err == nil {
		err = yaml.Unmarshal(text, new(yaml.Node))
	}
	if err != nil {
		log.Fatal(err)
	}
}
