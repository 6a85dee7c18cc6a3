#!/bin/sh
# Works one run from a Slurm array: sbatch array.sh RUN MODEL, in the directory of worker.sh.
# The tasks inherit BOBR_CATALOG, BOBR_STORAGE and the keys from the shell that submits them.
#
#SBATCH --job-name=bobr
#SBATCH --array=1-8
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:TERM@60
set -eu

# The journal belongs on the node's own disk.
BOBR_HOME=${TMPDIR:-/tmp}/bobr-$(id -u)
export BOBR_HOME
exec ./worker.sh "$1" "$2"
