// Command hello says so on stderr.
package main

import "greeter/greeting"

func main() { println(greeting.To("hello")) }
