#!/usr/bin/env bash
# Reads a server's GPUs, their processes and the user's tmux sessions. It writes no file, and decides nothing: each
# tool's output goes back between "$mark begin NAME" and "$mark exit STATUS", for core/servers/probe to read.
#
# Given: mark; window and tool_timeout, in seconds; idle_mib; reservations, the prefix of the lock folders; slurm, which
# is not empty on a login node; clusters and partition, to which its jobs go; setup, the server's set-up line; and the
# functions of server/setup.sh.

export LC_ALL=C
PATH=$PATH:/usr/lib/wsl/lib:/opt/rocm/bin
CSV=--format=csv,noheader,nounits
pids=()
has_host_info=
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

# collect DESCRIPTOR NAME [SECONDS] reports a tool's output, and leaves it in $output and its exit status in $status.
collect() {
  local left=$((${window%.*} + 2 * tool_timeout - SECONDS))
  if IFS= read -r -d '' -t "${3:-$((left < 1 ? 1 : left < tool_timeout ? left : tool_timeout))}" -u "$1" output; then
    status=${output##*$'\n'}
    output=${output%$'\n'*}
  else
    status=hung
    kill -KILL "${pids[$1]}" 2>/dev/null
  fi
  report "$2" "$output" "$status"
}

# query NAME COMMAND…
query() {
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
    [[ $rest == *"$command" ]] && ((age >= tool_timeout && age < 10 ** 9)) && report "$1" '' hung && return
  done <<<"$output"
  return 1
}

# What does not concern the cards. It is read once, while observing if there is time.
host_info() {
  [[ $has_host_info ]] && return
  has_host_info=1
  has tmux && start 3 tmux -u list-sessions -F '#{session_name}' && collect 3 tmux 2
  has busctl && start 3 busctl get-property org.freedesktop.login1 /org/freedesktop/login1 \
    org.freedesktop.login1.Manager KillUserProcesses && collect 3 logind 1
  report user "${USER:-$(id -un)}"
  report system "$(uname -sm)"
  report glibc "$(getconf GNU_LIBC_VERSION 2>/dev/null)"
  if [[ -e /.dockerenv || -e /run/.containerenv ]]; then report container ''; fi
}

# owners PATTERN looks up the processes whose ids the pattern's group finds in $output.
owners() {
  local list=
  while [[ $output =~ $1 ]]; do
    list+=,${BASH_REMATCH[1]}
    output=${output#*"${BASH_REMATCH[0]}"}
  done
  [[ -z $list ]] || query owners ps -o pid=,user:32=,etimes= -p "${list#,}"
}

# holds_unexplained CARDS PROCESSES is true if a card with no compute process has more memory in use than an idle one.
holds_unexplained() {
  local row
  while IFS= read -r row; do
    [[ $row =~ ^[0-9]+,\ ([^,]+),\ .*,\ ([0-9]+),\ [^,]+,\ [^,]+$ && $2 != *"${BASH_REMATCH[1]}"* ]] &&
      ((BASH_REMATCH[2] > idle_mib)) && return
  done <<<"$1"
  return 1
}

nvidia() {
  local tool unbuffered=() sampled= listing pmon= processes pid type
  tool=$(type -P nvidia-smi) || return
  local cards=("$tool" --query-gpu=index,uuid,name,memory.used,memory.total,utilization.gpu "$CSV")
  local sample=("$tool" --query-gpu=index,utilization.gpu,memory.used "$CSV")
  [[ $window == 0 ]] || start 6 sleep "$window"
  is_stuck nvidia.cards "${cards[@]}" && return 1
  query nvidia.cards "${cards[@]}"
  [[ $status != hung && $'\n'$output =~ $'\n'[0-9]+, ]] || return
  listing=$output
  [[ $output == *'[N/A], [N/A],'* ]] && query meminfo grep -E '^Mem(Total|Available)' /proc/meminfo

  if [[ $window != 0 ]]; then
    # The first reading opens the window, unless a slow driver has used that up.
    ((SECONDS > 1)) && start 6 sleep "$window"
    # One process that loops keeps the driver awake. A fresh one may read 100 % on an idle card.
    has stdbuf && unbuffered=(stdbuf -oL)
    start 7 "${unbuffered[@]}" "${sample[@]}" -l 1
    start 8 "${unbuffered[@]}" nvidia-smi pmon -c $((${window%.*} + 1)) -s u
  fi
  # A field that a driver does not know fails its whole query, so the newer ones go apart.
  query nvidia.modes nvidia-smi --query-gpu=index,compute_mode,mig.mode.current "$CSV"
  [[ $output == *Enabled* ]] && query nvidia.slices nvidia-smi -L
  query nvidia.driver nvidia-smi --query-gpu=driver_version "$CSV"
  host_info
  if [[ $window != 0 ]]; then
    read -r -d '' -u 6 _
    kill "${pids[7]}" "${pids[8]}" 2>/dev/null
    collect 8 nvidia.pmon 1
    pmon=$output
    collect 7 nvidia.samples 1
    [[ $'\n'$output =~ $'\n'[0-9]+, ]] && sampled=1
  fi
  [[ $sampled ]] || query nvidia.samples "${sample[@]}"
  query nvidia.processes nvidia-smi --query-compute-apps=gpu_uuid,pid,used_memory "$CSV"
  processes=$output
  # Only pmon lists a desktop's processes, and it takes a second.
  if [[ ! $pmon =~ $'\n'\ *[0-9] ]] && holds_unexplained "$listing" "$processes"; then
    query nvidia.pmon nvidia-smi pmon -c 1 -s u
    pmon=$output
  fi
  output=$processes$'\n'
  while read -r _ pid type _; do [[ $type != G ]] || output+=", $pid,"; done <<<"$pmon"
  owners ', ([0-9]+),'
  return 0
}

# observe NAME COMMAND… runs it about once a second until the window is over.
observe() {
  local end=$((SECONDS + ${window%.*}))
  while ((SECONDS < end)) && [[ $status != hung ]]; do
    sleep 1
    query "$@"
  done
}

amd_smi() {
  local metric=("$(type -P amd-smi)" metric --usage --mem-usage --json)
  has amd-smi || return
  is_stuck amd.metric "${metric[@]}" && return 0
  query amd.metric "${metric[@]}"
  [[ $status == hung ]] && return 0
  [[ $output == *'"gpu"'* ]] || return
  start 6 amd-smi list --json
  start 7 amd-smi static --asic --json
  observe amd.metric "${metric[@]}"
  collect 6 amd.list
  collect 7 amd.static
  query amd.processes amd-smi process --general --json
  owners '"pid": *([0-9]+)'
  return 0
}

rocm_smi() {
  local show=("$(type -P rocm-smi)" --showuniqueid --showuse --showbus --showmeminfo vram --showproductname --showpids --json)
  has rocm-smi || return
  is_stuck rocm "${show[@]}" && return 0
  query rocm "${show[@]}"
  [[ $output == *'"card'* ]] || return
  observe rocm "${show[@]}"
  owners '"PID([0-9]+)"'
  return 0
}

partitions() {
  local sinfo=(sinfo ${clusters:+-M "$clusters"} -h -N -O 'NodeHost:|,PartitionName:|,StateLong:|,Gres:|,GresUsed:|,NodeList:')
  local named=$partition
  # Some sites provide Slurm, or choose the cluster, with a module.
  { anneal_prepare "$setup" && eval "$setup"; } >/dev/null 2>&1
  SECONDS=0
  query slurm "${sinfo[@]}"
  # A hidden partition is shown only if it is the user's own choice, since most are closed to the user.
  [[ ! $named || $status != 0 ]] || query slurm "${sinfo[@]}" -p "$named"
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
host_info
report end ''
