#!/usr/bin/env bash
# The batch script of an attempt under Slurm, which runs a copy of it from elsewhere.
#
#   slurm-job.sh SCRIPTS_FOLDER ATTEMPT
here=$1 attempt=$2 signalled=
# USR2 comes a little before the time limit.
trap 'signalled=limit' USR2
trap 'signalled=${signalled:-slurm}' HUP INT TERM
. "$here/common.sh"
. "$here/runner.sh"
. "$attempt/command.sh"

[[ ! -e $attempt/ended ]] || exit 1
if [[ -e $attempt/stop ]]; then
  finish "$attempt" stopped - asked
  exit 1
fi
rm -f "$attempt/exit.json" "$attempt/missed"
if [[ $CUDA_VISIBLE_DEVICES ]] && has nvidia-smi; then
  ANNEAL_GPU_NAME=$(timeout 20 nvidia-smi --query-gpu=name --format=csv,noheader 2>/dev/null | head -n 1)
  export ANNEAL_GPU_NAME
fi
printf -- '-\t%s\n' "$SLURMD_NODENAME" >"$attempt/started"
saved_before=$(cat "$milestone" 2>/dev/null)
watch_job "$attempt" || exit 1
# Slurm signals every process of a job, also the scontrol that has just queued it again, which would then seem to have
# been refused. The programs that record the end inherit this.
trap '' HUP INT TERM

if [[ $signalled && ! -e $attempt/stop ]] && ! worker_finished "$attempt"; then
  # Slurm may start a job again that it has ended. If it does not, the next poll finds that it is gone.
  [[ $signalled == limit ]] || exit 1
  if [[ $(cat "$milestone" 2>/dev/null) != "$saved_before" ]]; then
    echo "note: Slurm's time limit is near, so the run has saved, and is queued again." >>"$attempt/log.txt"
    rm -f "$attempt/started"
    # The job has the login's variables, which may lead to another cluster. A node may in turn be unable to look one up.
    first_line "$attempt/cluster" && scontrol -M "$line" requeue "$SLURM_JOB_ID" && exit 1
    [[ $line && $line != "$SLURM_CLUSTER_NAME" ]] || { scontrol requeue "$SLURM_JOB_ID" && exit 1; }
  fi
  finish "$attempt" interrupted "$status" time-limit
  exit 1
fi
record_end "$attempt"
