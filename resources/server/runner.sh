# Runs one attempt and watches over it: it passes on a stop, ends whatever the job leaves behind, and records how
# it ended. Descriptor 9, if open, is its reservation, which the job inherits in case this process is killed.

# How long a job has to end once its folder is deleted, and how long its end waits for a folder that cannot be read.
DELETED_GRACE_SEC=5
UNREADABLE_SEC=3600

# is_deleted ATTEMPT, whose folder is open as descriptor 7. A local disk tells at once that a folder has no name left.
is_deleted() {
  is_gone "$1" "$device" || [[ ! -e $1/command.sh && $(stat -L -c %h /proc/self/fd/7 2>/dev/null) == 0 ]]
}

# await_folder ATTEMPT fails if there is nowhere to record the end.
await_folder() {
  local until=$((SECONDS + UNREADABLE_SEC))
  until [[ -e $1/command.sh ]]; do
    ! is_deleted "$1" && ((SECONDS < until)) || return
    show_alive "$1"
    sleep 0.5
  done
}

# watch_job ATTEMPT leaves the job's exit status in $status. It fails if the attempt's folder is gone.
watch_job() {
  local output=$1/log.txt job asked_at= deleted= device
  [[ ! $worker ]] || output=$1/stderr.txt
  : >>"$1/log.txt"
  exec 7<"$1"
  device=$(device_of "$1")
  ANNEAL_ATTEMPT=$(mark_of "$1") setsid bash "$here/job.sh" "$1" >>"$output" 2>&1 </dev/null 7<&- &
  job=$!
  # For whoever attaches to the tmux session.
  if [[ -t 1 ]]; then tail -f --pid="$job" "$1/log.txt" 9<&- & fi
  # A stop ends the shell of a typed line at once, while the programs that it started may be saving.
  while read_process "$job" || [[ $asked_at && $typed_line && $(members "$1" "$job") ]]; do
    if [[ ! $deleted ]] && is_deleted "$1"; then deleted=1 signalled=deleted grace=$DELETED_GRACE_SEC; fi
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
  # Whoever reads that the job has ended finds its GPU free.
  flock -u 9 2>/dev/null
  [[ ! $deleted ]] && await_folder "$1" || return
  # Readers of a log wait for whole lines.
  [[ ! $(tail -c 1 "$1/log.txt") ]] || echo >>"$1/log.txt"
  return 0
}

# record_end ATTEMPT records the end, and fails unless the job is done.
record_end() {
  local state=failed reason=exit
  if [[ $worker ]] && worker_state "$1"; then
    state=$line reason=worker
    [[ $state != stopped || -e $1/stop ]] || state=interrupted reason=signalled
  elif [[ -e $1/stop ]]; then
    state=stopped reason=asked
  elif [[ $signalled ]]; then
    state=interrupted reason=signalled
  elif first_line "$1/fault"; then
    reason=$line
  elif ((status == 0)) && [[ ! $worker || -e $1/exit.json ]]; then
    # A worker whose record is damaged has still told by its status that it finished.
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
      unset CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL HIP_VISIBLE_DEVICES
      if ! HIP_VISIBLE_DEVICES=$(hip_number "${card[0]}"); then
        HIP_VISIBLE_DEVICES=${card[0]}
        echo "warning: this ROCm does not tell how HIP numbers its GPUs, so the job may get another than GPU ${card[0]}." >>"$1/log.txt"
      fi
      export HIP_VISIBLE_DEVICES
    else
      # Some frameworks crash on a UUID here. In this order, CUDA's numbers are the driver's.
      export CUDA_VISIBLE_DEVICES=${card[0]} CUDA_DEVICE_ORDER=PCI_BUS_ID
    fi
    export ANNEAL_GPU_NAME=${card[2]}
  fi
  printf '%s\t%s\n' "${card[0]:--}" "${card[2]:-}" >"$1/started"
  watch_job "$1" && record_end "$1"
}
