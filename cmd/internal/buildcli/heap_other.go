//go:build !linux

package buildcli

func adviseHugePages(int) {}
