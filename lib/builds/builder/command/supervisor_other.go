//go:build !linux

package command

import "syscall"

func asUser(*syscall.SysProcAttr) {}

func confine(*request) (bool, error) { return false, nil }

// killLeftovers reaches the program's process group; orphans cannot be adopted here.
func killLeftovers(program int) { _ = syscall.Kill(-program, syscall.SIGKILL) }
