# Two steps turn a list of questions into a table with the right answers.
goals: [answered]
nodes:
  sums:
    tag: Source
    origin: {tag: Path, path: sums.txt}

  # Comments end here, so editing one reruns this step and no other.
  cleaned:
    tag: Command
    inputs: {sums: sums}
    config:
      host: any
      argv: [sh, -c, "grep -v '^#' sums > questions"]
      outputs: [questions]

  answered:
    tag: Command
    inputs: {cleaned: cleaned}
    config:
      host: any
      argv:
        - sh
        - -c
        - |
          echo question,answer > sums.csv
          while read -r question; do
            echo "$question,$(awk "BEGIN { print $question }")"
          done < cleaned/questions >> sums.csv
      outputs: [sums.csv]
