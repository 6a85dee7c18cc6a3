//go:build !linux

package sandbox

import "bobr/lib/fault"

func startInit() (*initProcess, error) {
	return nil, fault.Unsupported.Errorf("the sandbox needs Linux namespaces").
		WithHint("build this recipe on Linux, or fetch its result from a provider")
}
