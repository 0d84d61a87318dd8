#!/usr/bin/env bash
# Runs a batch of attempts to their end, each as soon as the jobs before it are done and there are GPUs for it. It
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
  if ((${#cards[@]} == 0)); then
    hold "$work/.cpu" 0.3
  elif must_give_way; then
    is_behind=1
    return 1
  else
    is_behind=
    reserve_gpus
  fi
}

# wait_in_line ATTEMPT, which has been refused.
wait_in_line() {
  if ((${#cards[@]} == 0)); then
    set_note "$1" cpu
  elif [[ $is_behind ]]; then
    set_note "$1" behind
  elif ((gpu_count == 1)); then
    set_note "$1" gpu
  else
    set_note "$1" "gpu $gpu_count"
  fi
  # A job that names its cards would hold up the jobs on all the others.
  ((gpu_count > 1)) && [[ ! $named ]] || return 0
  wants_several=1
  if ((SECONDS - ${several_since:=$SECONDS} >= patience)) && [[ $is_first_refusal && ! $is_behind ]]; then take_precedence; fi
}

# Each job of a sweep must wait for its own precedence, or the sweep would keep it to its end.
end_wait() {
  several_since=
  drop_precedence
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
  local wants="$gpu_count $need_mib ${cards[*]}" is_first_refusal=
  if [[ $refused != *"<$wants>"* ]] && reserve; then
    end_wait
    if claim "$1"; then run_attempt "$1" & fi
    close_held
  elif [[ $wait ]]; then
    [[ $refused ]] || refused_at=$SECONDS
    [[ $refused == *"<$wants>"* ]] || refused+="<$wants>" is_first_refusal=1
    wait_in_line "$1"
    return 1
  else
    claim "$1" && finish "$1" failed - gpu-taken
  fi
  return 0
}

refused= refused_at=0 running= is_behind= several_since=
while ((${#waiting[@]} > 0)); do
  before=$running running=$(jobs -rp)
  if [[ $running != "$before" ]] || ((SECONDS - refused_at >= RETRY_SEC)); then refused=; fi
  wants_several=
  for turn in "${!waiting[@]}"; do advance "${waiting[turn]}" && unset "waiting[turn]"; done
  [[ $wants_several ]] || end_wait
  ((${#waiting[@]} == 0)) || sleep 0.5
done
wait
