# Two steps turn a table of capitals into evaluation cases. See run.sh for the rest.
goals: [cases]
nodes:
  capitals:
    tag: Source
    origin: {tag: Path, path: capitals.txt}

  script:
    tag: Source
    origin: {tag: Path, path: questions.awk}

  # Comments and order end here, so editing them reruns this step and no other.
  cleaned:
    tag: Command
    inputs: {capitals: capitals}
    config:
      argv: [sh, -c, "grep -v '^#' capitals | sort > table"]
      outputs: [table]

  cases:
    tag: Command
    inputs: {cleaned: cleaned, script: script}
    config:
      argv: [sh, -c, "awk -F : -f script cleaned/table > capitals.jsonl"]
      outputs: [capitals.jsonl]
