# What every script on a server knows about an attempt's folder. Its state is in small files:
#
#   command.sh   what to run, and what it needs         stop, kill   the user's requests
#   owner        the queue that holds it, or            note         why it waits
#   slurm        its id in Slurm                        runner       the process that watches it run
#   cluster      its cluster, or an empty line          ended        "STATE STATUS REASON", written last
#   started      "INDEX,…<tab>MODEL" of its GPUs        ended.copy   the same, in case that is damaged
#
# "spare" is disk space that is set aside for "ended". Jobs that older versions started have no "cluster"
# and no "ended.copy".
# Whoever renames "unclaimed" may start the attempt or end it unstarted, so that only one of the two happens.

has() { type -P "$1" >/dev/null; }

# first_line FILE sets $line, without a fork.
first_line() {
  line=
  [[ -s $1 ]] && IFS= read -r line <"$1"
  [[ $line ]]
}

# read_process PID sets $process to the fields that follow the command's name, which may hold anything.
read_process() {
  local text
  IFS= read -r -d '' text 2>/dev/null <"/proc/$1/stat"
  [[ $text ]] || return
  # shellcheck disable=SC2206
  process=(${text##*) })
  [[ ${process[0]} != Z ]]
}

read -r boot 2>/dev/null </proc/sys/kernel/random/boot_id

# A pid alone would also name whichever process gets it next.
identify() { read_process "$1" && echo "$HOSTNAME ${boot:--} $1 ${process[19]}"; }

# is_alive FILE gives 2 for a process on another machine that shares this folder, and leaves its name in $host.
is_alive() {
  local booted pid since
  read -r host booted pid since 2>/dev/null <"$1" || return 1
  [[ $host == "$HOSTNAME" ]] || return 2
  [[ $booted == "${boot:--}" ]] && read_process "$pid" && [[ ${process[19]} == "$since" ]]
}

# A reservation is a locked folder, open as one of the descriptors from 100 up. They have no gaps.
held=()

# hold FOLDER SECONDS reserves it, and waits that long for whoever has it.
hold() {
  local descriptor=$((100 + ${#held[@]}))
  mkdir -m 755 "$1" 2>/dev/null
  [[ -r $1 ]] && eval "exec $descriptor<\"\$1\"" || return
  flock -w "$2" "$descriptor" && held+=("$descriptor") && return
  eval "exec $descriptor<&-"
  return 1
}

# close_held leaves the reservations to the other processes that have them open.
close_held() {
  local descriptor
  for descriptor in "${held[@]}"; do eval "exec $descriptor<&-"; done
  held=()
}

# release_held ends them, whoever has them open.
release_held() {
  local descriptor
  for descriptor in "${held[@]}"; do flock -u "$descriptor"; done
  close_held
}

# apart COMMAND… runs a program that may outlive the reservations, and so must not keep them.
apart() (
  close_held
  exec "$@" 6<&- 7<&-
)

claim() { mv "$1/unclaimed" "$1/claimed" 2>/dev/null; }

# finish ATTEMPT STATE STATUS REASON. It writes into space that was set aside, in case the disk is full.
finish() {
  [[ ! -e $1/ended ]] || return 0
  echo "$2 $3 $4" 1<>"$1/spare" && mv "$1/spare" "$1/ended" || return
  cp "$1/ended" "$1/ended.copy" 2>/dev/null
  return 0
}

is_end() { first_line "$1" && [[ $line =~ ^(done|failed|stopped|interrupted)\  ]]; }

# worker_state ATTEMPT sets $line to the state in the worker's own exit record.
worker_state() {
  line=$(sed -n 's/^  "state": "\(.*\)".*/\1/p' "$1/exit.json" 2>/dev/null)
  [[ $line ]]
}

worker_finished() { worker_state "$1" && [[ $line == done || $line == failed ]]; }

# repair_end ATTEMPT writes a damaged "ended" again from what else tells how the attempt ended.
repair_end() {
  [[ -e $1/ended ]] && ! is_end "$1/ended" && cat "$1/ended" &>/dev/null || return 0
  if is_end "$1/ended.copy"; then
    echo "$line" >"$1/ended"
  elif worker_finished "$1"; then
    echo "$line - worker" >"$1/ended"
  elif [[ -e $1/slurm ]]; then
    # The next poll asks Slurm, and need not wait for a network disk.
    touch -d '1 hour ago' "$1/missed" && rm -f "$1/ended"
  elif [[ -e $1/stop ]]; then
    echo 'stopped - asked' >"$1/ended"
  else
    echo 'interrupted - unrecorded' >"$1/ended"
  fi
}

# A path that cannot be read, as on a network disk in trouble, is not absent.
is_absent() { [[ $(LC_ALL=C stat -- "$1" 2>&1 >/dev/null) == *': No such file or directory' ]]; }

device_of() { stat -L -c %d -- "$1" 2>/dev/null; }

# How long an attempt's folder may be absent before the attempt is given up. core/launch/monitor/poll.ts waits longer.
ABSENT_SEC=15
declare -A absent_since=()

# is_gone ATTEMPT DEVICE is asked again and again. With its disk unmounted, the nearest folder is on another device.
is_gone() {
  local above=$1
  if [[ ! -e $1/command.sh ]] && is_absent "$1/command.sh"; then
    while [[ $above && ! -d $above ]]; do above=${above%/*}; done
    if [[ $(device_of "$above/") == "$2" ]]; then
      ((SECONDS - ${absent_since[$1]:=$SECONDS} >= ABSENT_SEC))
      return
    fi
  fi
  absent_since[$1]=
  return 1
}

# Without the folder, a poll can tell only by a process with the attempt's mark that someone still waits for it.
show_alive() { (ANNEAL_ATTEMPT=$(mark_of "$1") apart sleep 2 &); }

# members ATTEMPT [SESSIONS] prints the attempt's processes: those that carry its mark or are in one of its sessions,
# and all that descend from them.
members() {
  local file pid grew=1 ours=() parents=()
  for file in $(grep -lszxF -- "ANNEAL_ATTEMPT=$(mark_of "$1")" /proc/[0-9]*/environ); do ours[${file//[!0-9]/}]=1; done
  for file in /proc/[0-9]*; do
    pid=${file#/proc/}
    [[ -O $file ]] && read_process "$pid" || continue
    parents[pid]=${process[1]}
    [[ " ${2:-} " != *" ${process[3]} "* ]] || ours[pid]=1
  done
  while [[ $grew ]]; do
    grew=
    for pid in "${!parents[@]}"; do
      if [[ ! ${ours[pid]:-} && ${ours[parents[pid]]:-} ]]; then ours[pid]=1 grew=1; fi
    done
  done
  echo "${!ours[@]}"
}

mark_of() { printf %s "$1" | cksum | tr ' ' -; }

# signal_members SIGNAL ATTEMPT [SESSIONS] fails if there are none.
signal_members() {
  local pids
  pids=$(members "$2" "${3:-}")
  [[ $pids ]] || return
  # shellcheck disable=SC2086
  kill "-$1" $pids 2>/dev/null
  return 0
}

kill_members() {
  local round
  for ((round = 0; round < 50; round++)); do signal_members KILL "$@" && sleep 0.1 || return 0; done
}

# reap ATTEMPT ends an attempt that nothing else would end: one that was stopped while it waited, or whose
# watcher has died. It gives 2 if that watcher is on another machine.
reap() {
  local watcher=$1/owner
  repair_end "$1"
  [[ ! -e $1/ended && ! -e $1/slurm ]] || return 0
  if [[ -e $1/stop ]] && claim "$1"; then finish "$1" stopped - asked; fi
  [[ ! -s $1/runner ]] || watcher=$1/runner
  is_alive "$watcher"
  case $? in
    0) return 0 ;;
    2) [[ -e $1/kill ]] || return 2 ;;
  esac
  if [[ -e $1/stop ]]; then
    kill_members "$1"
    finish "$1" stopped - asked
  elif [[ $watcher == "$1/runner" || ! -s $1/runner ]] && [[ ! $(members "$1") ]]; then
    if worker_finished "$1"; then finish "$1" "$line" - worker; else finish "$1" interrupted - vanished; fi
  fi
}

# check_needs sets $needs_state to ready, waiting or blocked, and $blocker to the job at fault. $needs has three words
# for each: "done" or "ended", a file in the other attempt that is as good as its end, and that attempt.
check_needs() {
  local at other
  needs_state=ready
  for ((at = 0; at < ${#needs[@]}; at += 3)); do
    other=${needs[at + 2]}
    [[ ${needs[at + 1]} && -e $other/${needs[at + 1]} ]] && continue
    blocker=${other%/attempts/*}
    blocker=${blocker##*/}
    repair_end "$other"
    if ! first_line "$other/ended" && { [[ -d $other ]] || ! is_absent "$other"; }; then
      needs_state=waiting
    elif [[ ${needs[at]} == done && $line != done\ * ]]; then
      needs_state=blocked
      return
    fi
  done
}
