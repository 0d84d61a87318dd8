# Runs one attempt and watches over it: it passes on a stop, ends whatever the job leaves behind, and records how
# it ended. The job inherits the reservations in $held, in case this process is killed.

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

# sessions_of PID… prints the sessions that these processes lead, as each rank of torchrun does. A rank may have written
# over its mark, and would be known by nothing else once torchrun is gone.
sessions_of() {
  local pid
  for pid; do read_process "$pid" && [[ ${process[3]} == "$pid" ]] && printf ' %s' "$pid"; done
}

# ask_to_end ATTEMPT SESSIONS, and end_elsewhere. Under Slurm they also reach the job's other nodes.
ask_to_end() { signal_members TERM "$@"; }
end_elsewhere() { :; }

is_port_used() { grep -qsE "^ *[0-9]+: [0-9A-F]+:$(printf %04X "$1") " /proc/net/tcp /proc/net/tcp6; }

# export_rendezvous ADDRESS PORT tells PyTorch where the ranks meet. torchrun takes its flags' defaults from PET_…
export_rendezvous() { export MASTER_ADDR=$1 MASTER_PORT=$2 PET_MASTER_ADDR=$1 PET_MASTER_PORT=$2; }

# PyTorch's default port is the same for every job. A job binds its own only later, so that is reserved as a card is.
reserve_port() {
  local port
  for ((port = 24500; port < 24800; port++)); do
    ! is_port_used "$port" && hold "${reservations%gpu-}port-$port" 0 && export_rendezvous 127.0.0.1 "$port" && return
  done
}

# watch_job ATTEMPT leaves the job's exit status in $status. It fails if the attempt's folder is gone.
watch_job() {
  local output=$1/log.txt job sessions asked_at= deleted= device patient=
  [[ ! $worker ]] || output=$1/stderr.txt
  : >>"$1/log.txt"
  exec 7<"$1"
  device=$(device_of "$1")
  ANNEAL_ATTEMPT=$(mark_of "$1") setsid bash "$here/job.sh" "$1" >>"$output" 2>&1 </dev/null 7<&- &
  job=$! sessions=$!
  if ((gpu_count > 0)); then apart bash "$here/record-gpus.sh" "$1" "$job" &>/dev/null </dev/null & fi
  # For whoever attaches to the tmux session.
  if [[ -t 1 ]]; then apart tail -f --pid="$job" "$1/log.txt" & fi
  # A stop ends the shell of a typed line, or a script that starts ranks, at once, while their programs may be saving.
  if [[ $typed_line ]] || { [[ ! $worker ]] && ((gpu_count > 1 || ANNEAL_NODE_COUNT > 1)); }; then patient=1; fi
  while read_process "$job" || [[ $asked_at && $patient && $(members "$1" "$sessions") ]]; do
    if [[ ! $deleted ]] && is_deleted "$1"; then deleted=1 signalled=deleted grace=$DELETED_GRACE_SEC; fi
    if [[ ! $asked_at && ($signalled || -e $1/stop) ]]; then
      asked_at=$SECONDS
      # shellcheck disable=SC2046
      sessions+=$(sessions_of $(members "$1" "$job"))
      # A worker saves before it ends, and sees a stop for itself.
      if [[ ! $worker ]]; then ask_to_end "$1" "$sessions"; elif [[ $signalled ]]; then kill -TERM -- "-$job"; fi
    fi
    if [[ -e $1/kill ]] || { [[ $asked_at ]] && ((SECONDS - asked_at >= grace)); }; then kill_members "$1" "$sessions"; fi
    sleep 0.25
  done 2>/dev/null
  wait "$job" 2>/dev/null
  status=$?
  if signal_members TERM "$1" "$sessions"; then
    sleep 1
    kill_members "$1" "$sessions"
  fi
  end_elsewhere
  # Whoever reads that the job has ended finds its GPUs free.
  release_held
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

# export_cards ATTEMPT shows the job only the cards in $card, and sets $models.
export_cards() {
  local at number indices= hip=
  for ((at = 0; at < ${#card[@]}; at += 3)); do
    indices+=${indices:+,}${card[at]}
    [[ ", $models, " == *", ${card[at + 2]}, "* ]] || models+=${models:+, }${card[at + 2]}
    [[ $vendor == amd ]] || continue
    if ! number=$(hip_number "${card[at]}"); then
      number=${card[at]}
      echo "warning: this ROCm does not tell how HIP numbers its GPUs, so the job may get another than GPU ${card[at]}." >>"$1/log.txt"
    fi
    hip+=${hip:+,}$number
  done
  if [[ $vendor == amd ]]; then
    unset CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL
    export HIP_VISIBLE_DEVICES=$hip
  else
    # Some frameworks crash on a UUID here. In this order, CUDA's numbers are the driver's.
    export CUDA_VISIBLE_DEVICES=$indices CUDA_DEVICE_ORDER=PCI_BUS_ID
  fi
  export ANNEAL_GPU_INDICES=$indices ANNEAL_GPU_NAME=${card[2]}
  [[ $models == "${card[2]}" ]] || echo "warning: the job's GPUs are of different models: $models." >>"$1/log.txt"
}

# run_attempt ATTEMPT, on $card, which is empty for a job on the CPU.
run_attempt() {
  local me=$BASHPID signalled= models=
  trap 'signalled=1' HUP INT TERM
  identify "$me" >"$1/runner"
  export ANNEAL_GPU_INDICES= ANNEAL_GPU_COUNT=$gpu_count ANNEAL_NODE_COUNT=1
  ((${#card[@]} == 0)) || export_cards "$1"
  reserve_port
  printf '%s\t%s\n' "${ANNEAL_GPU_INDICES:--}" "$models" >"$1/started"
  watch_job "$1" && record_end "$1"
}
