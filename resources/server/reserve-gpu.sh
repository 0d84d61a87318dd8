# Reserves a GPU for a waiting job, while no workstation need be connected. It repeats the rules of
# core/servers/probe/availability.ts.
#
# From command.sh: cards, three words for each that the job may use (index, UUID, name); vendor; need_mib; the
# thresholds max_mib, max_percent and idle_mib; window, in seconds; named and force; reservations.

tool() { LC_ALL=C PATH=$PATH:/usr/lib/wsl/lib:/opt/rocm/bin timeout -s KILL 30 "$@" 2>&1 9<&- </dev/null; }

read_nvidia() {
  local csv=--format=csv,noheader,nounits output row index uuid memory ids=()
  output=$(tool nvidia-smi --query-gpu=index,uuid,name,memory.used,memory.total,utilization.gpu "$csv")
  # With a card gone, CUDA's numbers may no longer be the driver's.
  [[ $named || ($output != *'Unable to determine'* && $output != *'GPU is lost'*) ]] || return
  while IFS= read -r row; do
    [[ $row =~ ^([0-9]+),\ ([^,]+),\ .*,\ ([^,]+),\ ([^,]+),\ ([0-9]+)$ ]] || continue
    index=${BASH_REMATCH[1]}
    ids[index]=${BASH_REMATCH[2]} used[index]=${BASH_REMATCH[3]} total[index]=${BASH_REMATCH[4]}
    percent[index]=${BASH_REMATCH[5]}
    # A card that shares the machine's memory gives no figure, and its processes are added up below.
    [[ ${used[index]} =~ ^[0-9]+$ && ${total[index]} =~ ^[0-9]+$ ]] || used[index]=0 total[index]=
  done <<<"$output"
  while IFS=', ' read -r uuid _ memory; do
    for index in "${!ids[@]}"; do
      [[ ${ids[index]} == "$uuid" ]] || continue
      has_process[index]=1
      [[ ${total[index]} || ! $memory =~ ^[0-9]+$ ]] || ((used[index] += memory))
    done
  done <<<"$(tool nvidia-smi --query-compute-apps=gpu_uuid,pid,used_memory "$csv")"
  while IFS=', ' read -r index row; do
    [[ $index =~ ^[0-9]+$ ]] || continue
    [[ $row == Prohibited* || $row == *Enabled || ($row == Exclusive* && ${has_process[index]:-}) ]] && unset "used[index]"
  done <<<"$(tool nvidia-smi --query-gpu=index,compute_mode,mig.mode.current "$csv")"
}

# number_after KEY finds the first number after that key in $rest.
number_after() { [[ $rest =~ \"$1\"[^0-9,]*([0-9]+) ]] && echo "${BASH_REMATCH[1]}"; }

read_amd() {
  local output rest index bytes
  output=$(tool amd-smi metric --usage --mem-usage --json)
  while [[ $output =~ \"gpu\":\ *([0-9]+) ]]; do
    index=${BASH_REMATCH[1]} output=${output#*"${BASH_REMATCH[0]}"} rest=${output%%\"gpu\"*}
    percent[index]=$(number_after gfx_activity) && total[index]=$(number_after total_vram) &&
      used[index]=$(number_after used_vram)
  done
  ((${#used[@]} == 0)) || return 0
  output=$(tool rocm-smi --showuse --showmeminfo vram --json)
  while [[ $output =~ \"card([0-9]+)\" ]]; do
    index=${BASH_REMATCH[1]} output=${output#*"${BASH_REMATCH[0]}"} rest=${output%%\}*}
    bytes=$(number_after 'VRAM Total Memory \(B\)') && total[index]=$((bytes >> 20))
    percent[index]=$(number_after 'GPU use \(%\)') && bytes=$(number_after 'VRAM Total Used Memory \(B\)') &&
      used[index]=$((bytes >> 20))
  done
}

# numbers_by_card KEY COMMAND… sets $numbers from the JSON of amd-smi or rocm-smi, and $listed to the count of cards.
numbers_by_card() {
  local output rest index number start='"(gpu": *|card)([0-9]+)'
  output=$(tool "${@:2}")
  numbers=() listed=0
  while [[ $output =~ $start ]]; do
    index=${BASH_REMATCH[2]} output=${output#*"${BASH_REMATCH[0]}"} rest=${output%%\}*}
    # amd-smi's own "card": "card1" names a file in /dev/dri.
    [[ $1 == 'Node ID' || ${BASH_REMATCH[1]} != card ]] || continue
    ((++listed))
    number=$(number_after "$1") && numbers[index]=$number
  done
  ((listed > 0 && ${#numbers[@]} == listed))
}

# hip_number INDEX prints HIP's number for that card. HIP counts in the order of the kernel's KFD nodes, which need not
# be the tools' order. Those before ROCm 6.4 tell only the node.
hip_number() {
  local numbers listed node before=0
  numbers_by_card hip_id amd-smi list -e --json && echo "${numbers[$1]}" && return
  if numbers_by_card node_id amd-smi list --json || numbers_by_card 'Node ID' rocm-smi --showproductname --json; then
    for node in "${numbers[@]}"; do ((node >= numbers[$1] || ++before)); done
    echo "$before"
  else
    read_cards
    ((${#percent[@]} == 1)) && echo 0
  fi
}

read_cards() {
  used=() total=() percent=() has_process=()
  "read_$vendor"
}

# classify INDEX sets $gpu_state to unused, shared or busy.
classify() {
  gpu_state=busy
  [[ ${used[$1]:-} ]] && ((used[$1] < max_mib)) || return 0
  [[ ! ${total[$1]:-} ]] || ((total[$1] - used[$1] >= need_mib)) || return 0
  if [[ ! ${has_process[$1]:-} ]] && ((used[$1] <= idle_mib)); then
    # As its driver wakes, an idle card may read 100 %.
    ((percent[$1] < max_percent || percent[$1] == 100)) && gpu_state=unused
  else
    ((percent[$1] < max_percent)) && gpu_state=shared
  fi
  return 0
}

# lock FOLDER holds it as descriptor 9. A probe holds it for an instant, hence the wait.
lock() {
  mkdir -m 755 "$1" 2>/dev/null
  [[ -r $1 ]] && exec 9<"$1" && flock -w 0.3 9 && return
  exec 9<&-
  return 1
}

# A card that someone else is on may be between two bursts, so it is watched for the whole window.
stays_free() {
  local until=$((SECONDS + window))
  while read_cards && classify "$1" && [[ $gpu_state == shared ]] && ((SECONDS < until)); do sleep 1 9<&-; done
  classify "$1"
  [[ $gpu_state != busy ]]
}

# On success, descriptor 9 holds the reservation, and $card its index, UUID and name.
reserve_gpu() {
  local wanted at
  [[ $force ]] || read_cards
  for wanted in unused shared; do
    for ((at = 0; at < ${#cards[@]}; at += 3)); do
      card=("${cards[@]:at:3}")
      if [[ $force ]]; then
        # The jobs of a sweep still take turns.
        lock "$reservations${card[1]}" || [[ ! $wait ]]
        return
      fi
      classify "${card[0]}"
      [[ $gpu_state == "$wanted" ]] && lock "$reservations${card[1]}" || continue
      stays_free "${card[0]}" && return
      exec 9<&-
    done
  done
  return 1
}
