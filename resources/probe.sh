#!/usr/bin/env bash
# Reads a server's GPUs, their processes and the user's tmux sessions. It writes no file, and judges nothing: each
# tool's words go back between "$mark begin NAME" and "$mark exit STATUS", for core/cluster/probe to read.
#
# Given: mark; window and patience, in seconds; reservations, the prefix of the lock folders; slurm, which is not
# empty on a login node; setup, the server's set-up line.

export LC_ALL=C
PATH=$PATH:/usr/lib/wsl/lib:/opt/rocm/bin
CSV=--format=csv,noheader,nounits
pids=()
surveyed=
SECONDS=0

has() { type -P "$1" >/dev/null; }
report() { printf '%s begin %s\n%s\n%s exit %s\n' "$mark" "$1" "$2" "$mark" "${3:-0}"; }

# A tool can hang beyond any kill, so none is ever waited for: it writes to a pipe, which is read with a deadline.
piped() {
  exec 2>/dev/null
  (
    echo "$BASHPID"
    "$@" 2>&1
  )
  printf '\n%s\0' "$?"
}

# start DESCRIPTOR COMMAND…
start() {
  local descriptor=$1
  shift
  has "$1" && set -- exec "$@"
  eval "exec $descriptor< <(piped \"\$@\")"
  read -r -u "$descriptor" "pids[$descriptor]"
}

# collect DESCRIPTOR NAME [SECONDS] reports a tool's words, and leaves them in $said and its exit status in $status.
collect() {
  local left=$((${window%.*} + 2 * patience - SECONDS))
  if IFS= read -r -d '' -t "${3:-$((left < 1 ? 1 : left < patience ? left : patience))}" -u "$1" said; then
    status=${said##*$'\n'}
    said=${said%$'\n'*}
  else
    status=hung
    kill -KILL "${pids[$1]}" 2>/dev/null
  fi
  report "$2" "$said" "$status"
}

# ask NAME COMMAND…
ask() {
  start 5 "${@:2}"
  collect 5 "$1"
}

running() { ps -ww -u "$UID" -o etimes=,args= | grep -F -- "$1"; }

# is_stuck NAME TOOL ARGUMENT… reports a command that still hangs from an earlier probe, so that none is added to it.
is_stuck() {
  local command="$2 ${*:3}" age rest
  start 5 running "$command"
  collect 5 ps >/dev/null
  while read -r age rest; do
    # For a process that is a few milliseconds old, ps may give an age of 130 years.
    [[ $rest == *"$command" ]] && ((age >= patience && age < 10 ** 9)) && report "$1" '' hung && return
  done <<<"$said"
  return 1
}

# What does not concern the cards. It is asked once, while observing if there is time.
surroundings() {
  [[ $surveyed ]] && return
  surveyed=1
  has tmux && start 3 tmux -u list-sessions -F '#{session_name}' && collect 3 tmux 2
  has busctl && start 3 busctl get-property org.freedesktop.login1 /org/freedesktop/login1 \
    org.freedesktop.login1.Manager KillUserProcesses && collect 3 logind 1
  report user "${USER:-$(id -un)}"
  report system "$(uname -sm)"
  if [[ -e /.dockerenv || -e /run/.containerenv ]]; then report container ''; fi
}

# owners PATTERN looks up the processes whose ids the pattern's group finds in $said.
owners() {
  local list=
  while [[ $said =~ $1 ]]; do
    list+=,${BASH_REMATCH[1]}
    said=${said#*"${BASH_REMATCH[0]}"}
  done
  [[ -z $list ]] || ask owners ps -o pid=,user:32=,etimes= -p "${list#,}"
}

nvidia() {
  local tool unbuffered=() sampled=
  tool=$(type -P nvidia-smi) || return
  local cards=("$tool" --query-gpu=index,uuid,name,memory.used,memory.total,utilization.gpu "$CSV")
  local sample=("$tool" --query-gpu=index,utilization.gpu,memory.used "$CSV")
  [[ $window == 0 ]] || start 6 sleep "$window"
  is_stuck nvidia.cards "${cards[@]}" && return 1
  ask nvidia.cards "${cards[@]}"
  [[ $status != hung && $'\n'$said =~ $'\n'[0-9]+, ]] || return
  [[ $said == *'[N/A], [N/A],'* ]] && ask meminfo grep -E '^Mem(Total|Available)' /proc/meminfo

  if [[ $window != 0 ]]; then
    # The first reading opens the window, unless a slow driver has used that up.
    ((SECONDS > 1)) && start 6 sleep "$window"
    # One process that loops keeps the driver awake. A fresh one may read 100 % on an idle card.
    has stdbuf && unbuffered=(stdbuf -oL)
    start 7 "${unbuffered[@]}" "${sample[@]}" -l 1
    start 8 "${unbuffered[@]}" nvidia-smi pmon -c $((${window%.*} + 1)) -s u
  fi
  # A field that a driver does not know fails its whole query, so the newer ones go apart.
  ask nvidia.modes nvidia-smi --query-gpu=index,compute_mode,mig.mode.current "$CSV"
  [[ $said == *Enabled* ]] && ask nvidia.slices nvidia-smi -L
  ask nvidia.driver nvidia-smi --query-gpu=driver_version "$CSV"
  surroundings
  if [[ $window != 0 ]]; then
    read -r -d '' -u 6 _
    kill "${pids[7]}" "${pids[8]}" 2>/dev/null
    collect 8 nvidia.pmon 1
    collect 7 nvidia.samples 1
    [[ $'\n'$said =~ $'\n'[0-9]+, ]] && sampled=1
  fi
  [[ $sampled ]] || ask nvidia.samples "${sample[@]}"
  ask nvidia.processes nvidia-smi --query-compute-apps=gpu_uuid,pid,used_memory "$CSV"
  owners ', ([0-9]+),'
  return 0
}

# observe NAME COMMAND… asks about once a second until the window is over.
observe() {
  local end=$((SECONDS + ${window%.*}))
  while ((SECONDS < end)) && [[ $status != hung ]]; do
    sleep 1
    ask "$@"
  done
}

amd_smi() {
  local metric=("$(type -P amd-smi)" metric --usage --mem-usage --json)
  has amd-smi || return
  is_stuck amd.metric "${metric[@]}" && return 0
  ask amd.metric "${metric[@]}"
  [[ $status == hung ]] && return 0
  [[ $said == *'"gpu"'* ]] || return
  start 6 amd-smi list --json
  start 7 amd-smi static --asic --json
  observe amd.metric "${metric[@]}"
  collect 6 amd.list
  collect 7 amd.static
  ask amd.processes amd-smi process --general --json
  owners '"pid": *([0-9]+)'
  return 0
}

rocm_smi() {
  local show=("$(type -P rocm-smi)" --showuniqueid --showuse --showbus --showmeminfo vram --showproductname --showpids --json)
  has rocm-smi || return
  is_stuck rocm "${show[@]}" && return 0
  ask rocm "${show[@]}"
  [[ $said == *'"card'* ]] || return
  observe rocm "${show[@]}"
  owners '"PID([0-9]+)"'
  return 0
}

partitions() {
  # Some sites put Slurm on the PATH with a module.
  has sinfo || eval "$setup" >/dev/null 2>&1
  ask slurm sinfo -h -N -O 'NodeHost:|,PartitionName:|,StateLong:|,Gres:|,GresUsed:'
}

is_slurm_client() {
  has sinfo && [[ $SLURM_CONF || -e /etc/slurm/slurm.conf || -e /etc/slurm-llnl/slurm.conf || -e /run/slurm/conf ]]
}

reserved() {
  local folder held=
  for folder in "$reservations"*; do
    [[ -r $folder ]] || continue
    flock -n -s -E 75 9 2>/dev/null 9<"$folder"
    (($? == 75)) && held+=${folder#"$reservations"}$'\n'
  done
  report reserved "$held"
}

if [[ $slurm ]]; then
  partitions
elif nvidia || amd_smi || rocm_smi; then
  if has flock; then reserved; fi
elif is_slurm_client; then
  partitions
fi
surroundings
report end ''
