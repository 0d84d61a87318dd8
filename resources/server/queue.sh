#!/usr/bin/env bash
# Runs a batch of attempts to their end, each as soon as the jobs before it are done and there is a GPU for it. It
# lives in tmux, and needs nothing of the workstation.
#
#   queue.sh BATCH_FOLDER
here=${0%/*} batch=$1
# A tmux session would otherwise have the variables of whoever first started tmux.
. "$batch/environment" 2>/dev/null
cd / || exit
. "$here/common.sh"
. "$here/reserve-gpu.sh"
. "$here/runner.sh"

# nvidia-smi is not run more often than this while every card is busy, unless one of this batch's jobs ends.
RETRY_SEC=3

waiting=()
me=$(identify $$)
device=$(device_of "$batch")
while IFS= read -r -d '' attempt; do
  echo "$me" >"$attempt/owner" && waiting+=("$attempt")
done <"$batch/attempts"
rm -rf "$batch"

set_note() { first_line "$1/note" && [[ $line == "$2" ]] || echo "$2" >"$1/note"; }

# Jobs on the CPU go one at a time, as each uses the cores that it was planned for.
reserve() {
  card=()
  if ((${#cards[@]} > 0)); then reserve_gpu; else lock "$work/.cpu"; fi
}

# advance ATTEMPT fails while the attempt must wait.
advance() {
  is_gone "$1" "$device" && return
  [[ -e $1/command.sh ]] || { show_alive "$1" && return 1; }
  reap "$1"
  [[ -e $1/unclaimed ]] && . "$1/command.sh" || return 0
  check_needs
  case $needs_state in
    waiting)
      reap "${needs[2]}"
      set_note "$1" "needs $blocker"
      return 1
      ;;
    blocked)
      claim "$1" && finish "$1" stopped - "blocked $blocker"
      return 0
      ;;
  esac
  # What the first job in line could not get, those with the same needs cannot get either.
  local wants="$need_mib ${cards[*]}"
  if [[ $refused != *"<$wants>"* ]] && reserve; then
    if claim "$1"; then run_attempt "$1" & fi
    exec 9<&-
  elif [[ $wait ]]; then
    [[ $refused ]] || refused_at=$SECONDS
    [[ $refused == *"<$wants>"* ]] || refused+="<$wants>"
    if ((${#cards[@]} > 0)); then set_note "$1" gpu; else set_note "$1" cpu; fi
    return 1
  else
    claim "$1" && finish "$1" failed - gpu-taken
  fi
  return 0
}

refused= refused_at=0 running=
while ((${#waiting[@]} > 0)); do
  before=$running running=$(jobs -rp)
  if [[ $running != "$before" ]] || ((SECONDS - refused_at >= RETRY_SEC)); then refused=; fi
  for turn in "${!waiting[@]}"; do advance "${waiting[turn]}" && unset "waiting[turn]"; done
  ((${#waiting[@]} == 0)) || sleep 0.5
done
wait
