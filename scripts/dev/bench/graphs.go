package main

import (
	"fmt"
	"strings"
)

func request(nodes ...string) string {
	return `{"schema":"bobr-request-v6","goals":["all"],"nodes":{` + strings.Join(nodes, ",") + `}}`
}

func node(id, tag, config, inputs string) string {
	return fmt.Sprintf(`%q:{"name":%[1]q,"tag":%q,"config":{%s},"inputs":{%s}}`, id, tag, config, inputs)
}

func fileNode(id string) string {
	return node(id, "Tree", fmt.Sprintf(`"tree":{"entries":[{"type":"file","path":"out","text":"%s\n","executable":false}]}`, id), "")
}

func nth(i int) string { return fmt.Sprint("n", i) }

func groupOf(n int) string {
	return node("all", "Group", "", join(n, func(i int) string { return fmt.Sprintf("%q:%[1]q", nth(i)) }))
}

func wideGraph(n int) string {
	return request(join(n, func(i int) string { return fileNode(nth(i)) }), groupOf(n))
}

// layeredGraph has layers of width nodes, each of which takes the whole layer
// below and a file of its own, so that no two nodes share a result.
func layeredGraph(n, width int) string {
	step := func(id string, layer int) string {
		inputs := fmt.Sprintf(`"own":"file-%s"`, id)
		if layer > 0 {
			inputs += "," + join(width, func(j int) string { return fmt.Sprintf(`"in%d":%q`, j, nth((layer-1)*width+j)) })
		}
		return fileNode("file-"+id) + "," + node(id, "Group", "", inputs)
	}
	return request(join(n, func(i int) string { return step(nth(i), i/width) }), step("all", n/width))
}

func ninjaGraph(n int) string {
	var b strings.Builder
	b.WriteString("rule echo\n  command = echo $out > $out\n")
	for i := range n {
		fmt.Fprintf(&b, "build out/%s: echo\n", nth(i))
	}
	return b.String()
}

// sandboxGraph writes sandbox.json: n builds on a root file system that holds only busybox.
func (l *lab) sandboxGraph(n int) {
	l.sh(`mkdir -p rootfs/bin; cp "$(command -v busybox)" rootfs/bin/sh`)
	l.write("sandbox-recipe.json", strings.Replace(request(
		`"files":{"tag":"Source","origin":{"tag":"Path","path":"rootfs"}}`,
		node("rootfs", "FsTreeImport", `"install":{"rules":[{"path":"**","attrs":{"uid":0,"gid":0,"directory_mode":493,"regular_file_mode":420,"executable_file_mode":493}}]}`, `"input":"files"`),
		join(n, func(i int) string {
			return node(nth(i), "Sandbox", fmt.Sprintf(`"steps":[{"name":"echo","run_as":"root","cwd":"/","argv":["/bin/sh","-c","echo %d > @{out}/file"]}]`, i), `"_rootfs":"rootfs"`)
		}),
		groupOf(n),
	), `"schema":"bobr-request-v6",`, "", 1))
	l.sh("bobr-hash pin sandbox-recipe.json > sandbox.json")
}

func nixGraph(n int) string {
	return fmt.Sprintf(`builtins.genList (i: derivation {
  name = "n${toString i}"; system = builtins.currentSystem;
  builder = "${./rootfs}/bin/sh"; args = ["-c" "echo ${toString i} > $out"];
}) %d
`, n)
}
