# Reserves GPUs for a waiting job, all or none, while no workstation need be connected. It repeats the rules of
# core/servers/probe/availability.ts and core/servers/pick.ts.
#
# From command.sh: cards, three words for each that the job may use (index, UUID, name); gpu_count; vendor; need_mib;
# the thresholds max_mib, max_percent and idle_mib; window, in seconds; named and force; reservations.

tool() { LC_ALL=C PATH=$PATH:/usr/lib/wsl/lib:/opt/rocm/bin apart timeout -s KILL 30 "$@" 2>&1 </dev/null; }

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

# A probe shares a card's lock for an instant, and a job has it alone.
is_unreserved() { [[ ! -e $reservations$1 ]] || flock -n -s "$reservations$1" true 2>/dev/null; }

# choose_among PLACE… sets $chosen to the first $gpu_count of these places in $cards that are of one model.
choose_among() {
  local first at
  for first; do
    chosen=()
    for at; do
      [[ ${cards[at + 2]} == "${cards[first + 2]}" ]] && chosen[at]=$at && ((${#chosen[@]} == gpu_count)) && return
    done
  done
  return 1
}

# choose_cards sets $chosen, by the last reading. It passes over the places in $passed.
choose_cards() {
  local at unused=() shared=() free
  for ((at = 0; at < ${#cards[@]}; at += 3)); do
    classify "${cards[at]}"
    [[ $gpu_state != busy && ! ${passed[at]:-} ]] && is_unreserved "${cards[at + 1]}" || continue
    if [[ $gpu_state == unused ]]; then unused+=("$at"); else shared+=("$at"); fi
  done
  free=("${unused[@]}" "${shared[@]}")
  ((${#free[@]} >= gpu_count)) || return
  choose_among "${unused[@]}" || choose_among "${free[@]}" || {
    chosen=()
    for at in "${free[@]:0:gpu_count}"; do chosen[at]=$at; done
  }
}

# The server's jobs choose and lock one at a time. Otherwise two could each lock a part of what both need, and both
# give up. The cards' own locks keep them apart in any case, so one that hangs here does not stop the others for long.
hold_cards() {
  local at result=1 choosing=${reservations%gpu-}choosing
  mkdir -m 755 "$choosing" 2>/dev/null
  [[ -r $choosing ]] && exec 5<"$choosing" && flock -w 10 5
  while ((result != 0)) && choose_cards; do
    result=0
    for at in "${chosen[@]}"; do
      hold "$reservations${cards[at + 1]}" 0.3 && continue
      result=1 passed[at]=1
      release_held
      break
    done
  done
  exec 5<&-
  return "$result"
}

# A card that someone else is on may be between two bursts, so it is watched for the whole window.
stay_free() {
  local at is_shared until=$((SECONDS + window))
  while :; do
    read_cards
    is_shared=
    for at in "${chosen[@]}"; do
      classify "${cards[at]}"
      [[ $gpu_state != busy ]] || { passed[at]=1 && return 1; }
      [[ $gpu_state != shared ]] || is_shared=1
    done
    [[ $is_shared ]] && ((SECONDS < until)) || return 0
    apart sleep 1
  done
}

# The jobs of a sweep still take turns.
force_cards() {
  local at
  for ((at = 0; at < ${#cards[@]}; at += 3)); do [[ ! $wait ]] || is_unreserved "${cards[at + 1]}" || return; done
  for ((at = 0; at < ${#cards[@]}; at += 3)); do
    hold "$reservations${cards[at + 1]}" 0.3 || [[ ! $wait ]] || { release_held && return 1; }
  done
  card=("${cards[@]}")
}

# On success, $held has the reservations, and $card the index, UUID and name of each card, in the order of $cards.
reserve_gpus() {
  local at chosen=() passed=()
  [[ ! $force ]] || { force_cards; return; }
  read_cards
  while hold_cards; do
    if stay_free; then
      for at in "${chosen[@]}"; do card+=("${cards[@]:at:3}"); done
      return 0
    fi
    release_held
  done
  return 1
}

# A job for several GPUs could wait for ever while smaller jobs take each card that comes free. So its queue may take
# the server's precedence, as descriptor 6, and the other queues' waiting jobs then do not start. It reserves no card.
has_precedence=

# take_precedence does so only if it would help: cards that are busy without a reservation may stay so for weeks.
take_precedence() {
  local at coming=0 folder=${reservations%gpu-}precedence
  for ((at = 0; at < ${#cards[@]}; at += 3)); do
    classify "${cards[at]}"
    [[ $gpu_state == busy ]] && is_unreserved "${cards[at + 1]}" || ((++coming))
  done
  if ((coming < gpu_count)); then
    drop_precedence
  elif [[ ! $has_precedence ]]; then
    mkdir -m 755 "$folder" 2>/dev/null
    [[ -r $folder ]] && exec 6<"$folder" || return
    if flock -n 6; then has_precedence=1; else exec 6<&-; fi
  fi
}

drop_precedence() {
  [[ ! $has_precedence ]] || { flock -u 6; exec 6<&-; }
  has_precedence=
}

must_give_way() {
  local folder=${reservations%gpu-}precedence
  [[ $wait && ! $force && ! $has_precedence && -r $folder ]] && ! flock -n -s "$folder" true
}
