# Runs one attempt and watches over it: it passes on a stop, ends whatever the job leaves behind, and records how
# it ended. Descriptor 9, if open, is its reservation, which the job inherits in case this process is killed.

# watch_job ATTEMPT leaves the job's exit status in $status.
watch_job() {
  local output=$1/log.txt job asked_at=
  [[ ! $worker ]] || output=$1/stderr.txt
  : >>"$1/log.txt"
  ANNEAL_ATTEMPT=$(mark_of "$1") setsid bash "$here/job.sh" "$1" >>"$output" 2>&1 </dev/null &
  job=$!
  # For whoever attaches to the tmux session.
  if [[ -t 1 ]]; then tail -f --pid="$job" "$1/log.txt" 9<&- & fi
  while read_process "$job"; do
    if [[ ! $asked_at && ($signalled || -e $1/stop) ]]; then
      asked_at=$SECONDS
      # A worker saves before it ends, and sees a stop for itself.
      if [[ ! $worker ]]; then signal_members TERM "$1" "$job"; elif [[ $signalled ]]; then kill -TERM -- "-$job"; fi
    fi
    if [[ -e $1/kill ]] || { [[ $asked_at ]] && ((SECONDS - asked_at >= grace)); }; then kill_members "$1" "$job"; fi
    sleep 0.25 9<&-
  done 2>/dev/null
  wait "$job" 2>/dev/null
  status=$?
  if signal_members TERM "$1" "$job"; then
    sleep 1 9<&-
    kill_members "$1" "$job"
  fi
  # Readers of a log wait for whole lines.
  [[ ! $(tail -c 1 "$1/log.txt") ]] || echo >>"$1/log.txt"
}

# record_end ATTEMPT records the end, and fails unless the job is done.
record_end() {
  local state=failed reason=exit
  if [[ $worker && -s $1/exit.json ]]; then
    state=$(sed -n 's/^  "state": "\(.*\)".*/\1/p' "$1/exit.json") reason=worker
    [[ $state != stopped || -e $1/stop ]] || state=interrupted reason=signalled
  elif [[ -e $1/stop ]]; then
    state=stopped reason=asked
  elif [[ $signalled ]]; then
    state=interrupted reason=signalled
  elif first_line "$1/fault"; then
    reason=$line
  elif ((status == 0)) && [[ ! $worker ]]; then
    state=done
  fi
  finish "$1" "$state" "$status" "$reason"
  [[ $state == done ]]
}

# run_attempt ATTEMPT, on $card, which is empty for a job on the CPU.
run_attempt() {
  local me=$BASHPID signalled=
  trap 'signalled=1' HUP INT TERM
  identify "$me" >"$1/runner"
  if ((${#card[@]} > 0)); then
    if [[ $vendor == amd ]]; then
      export HIP_VISIBLE_DEVICES=${card[0]}
      unset CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES
    else
      # Some frameworks crash on a UUID here. In this order, CUDA's numbers are the driver's.
      export CUDA_VISIBLE_DEVICES=${card[0]} CUDA_DEVICE_ORDER=PCI_BUS_ID
    fi
    export ANNEAL_GPU_NAME=${card[2]}
  fi
  printf '%s\t%s\n' "${card[0]:--}" "${card[2]:-}" >"$1/started"
  watch_job "$1"
  # Whoever reads that the job has ended finds its GPU free.
  flock -u 9 2>/dev/null
  record_end "$1"
}
