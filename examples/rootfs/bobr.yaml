# A small root file system, assembled from layers and packed into an archive:
#
#   bobr-hash pin bobr.yaml | bobr-realize | bobr-store checkout --to out
#
# It needs a static /bin/busybox (Debian: busybox-static), and root or a subordinate id range.
goals: [archive]
nodes:
  # The seed is a tree that holds nothing but /busybox.
  busybox:
    tag: Source
    origin: {tag: Path, path: /bin/busybox}
  seed-files:
    tag: Bundle
    inputs: {busybox: busybox}
  seed:
    tag: FsTreeImport
    inputs: {input: seed-files}
    config:
      install:
        rules:
          - &owned-by-root
            path: "**"
            attrs: {uid: 0, gid: 0, directory_mode: 0o755, regular_file_mode: 0o644, executable_file_mode: 0o755}

  # First layer: busybox installs itself and its commands in /bin.
  commands:
    tag: SandboxInstall
    inputs: {_rootfs: seed}
    config:
      steps:
        - name: install
          run_as: root
          cwd: /
          argv: [/busybox, sh, -ec, "/busybox mkdir /bin; /busybox cp /busybox /bin; /bin/busybox --install -s /bin"]

  # Second layer: accounts, with owners and modes that no ordinary directory could carry.
  account-files:
    tag: Tree
    config:
      tree:
        entries:
          - {type: file, path: etc/passwd, executable: false, text: "root:x:0:0::/:/bin/sh\nbobr:x:1:1::/home/bobr:/bin/sh\n"}
          - {type: file, path: etc/group, executable: false, text: "root:x:0:\nbobr:x:1:\n"}
          - {type: dir, path: home/bobr}
  accounts:
    tag: FsTreeImport
    inputs: {input: account-files}
    config:
      install:
        rules:
          - *owned-by-root
          - {path: "home/bobr/**", attrs: {uid: 1, gid: 1, directory_mode: 0o700}}

  base:
    tag: TreeMerge
    inputs: {commands: commands, accounts: accounts}

  # Third layer: a program, built and checked by an ordinary user and installed by root.
  hello-source:
    tag: Source
    origin: {tag: Path, path: hello}
  hello:
    tag: SandboxInstall
    inputs: {_rootfs: base, source: hello-source}
    config:
      script_config: {version: "1.0"}
      steps:
        - name: build
          run_as: build-user
          cwd: "@{build}"
          argv: [sh, -ec, 'sed "s/%VERSION%/$(cat @{config}/version)/" @{source}/hello.in >hello']
        - name: check
          run_as: build-user
          cwd: "@{build}"
          argv: [sh, -ec, "sh hello | grep -q 1.0"]
        - name: install
          run_as: root
          cwd: "@{build}"
          argv: [sh, -ec, "mkdir -p /usr/bin; cp hello /usr/bin; chmod 755 /usr/bin/hello"]

  system:
    tag: TreeMerge
    inputs: {base: base, hello: hello}

  # The leading underscore asks for the tree itself, not its manifest. Sorting fixes the order.
  archive:
    tag: Sandbox
    inputs: {_rootfs: system, _tree: system}
    config:
      steps:
        - name: pack
          run_as: root
          cwd: "@{_tree}"
          argv: [sh, -ec, "hello >@{out}/greeting; tar -cf @{out}/rootfs.tar --no-recursion $(find . | sort)"]
