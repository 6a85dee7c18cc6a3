// Command bobr-store looks into the build store, puts things in, takes them out and keeps it healthy.
package main

import "bobr/lib/tool"

func main() {
	tool.Main(&tool.Program{
		Name:    "bobr-store",
		Summary: "inspect, fill and maintain the build store",
		Verbs: []*tool.Verb{
			lsVerb, addVerb, showVerb, catVerb, diffVerb, checkoutVerb, rootVerb,
			verifyVerb, duVerb, gcVerb, keepVerb, runsVerb, newRunVerb,
		},
	})
}
