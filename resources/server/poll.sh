# Reports on attempts, a line for each fact, with the content of files in base64. core/launch/monitor/poll.ts reads it.
#
# Given: work, setup, and query_slurm, which is not empty when squeue is due.

PAGE=1048576
pages=16
declare -A slurm_states=()
slurm_known=

if [[ ! -d $work ]]; then
  echo unmounted
  exit 0
fi

read_slurm() {
  local output id rest
  find_slurm
  output=$(timeout 30 squeue -h -u "$(id -un)" -t all -o '%i %T %r' 2>/dev/null) || return
  slurm_known=1
  while read -r id rest; do [[ ! $id ]] || slurm_states[$id]=$rest; done <<<"$output"
}

# The exit record decides. Slurm is queried only about a job that has left none.
reap_slurm() {
  local state id
  first_line "$1/slurm" && id=$line && echo "slurm $id"
  [[ $id && ! -e $1/ended && $slurm_known ]] || return 0
  state=${slurm_states[$id]:-GONE}
  if [[ -e $1/kill || (-e $1/stop && $state == PENDING*) ]]; then scancel "$id" 2>/dev/null; fi
  case ${state%% *} in
    PENDING | CONFIGURING | SUSPENDED | REQUEUE* | RESV_DEL_HOLD | SPECIAL_EXIT)
      echo "pending ${state#* }"
      return
      ;;
    CANCELLED | TIMEOUT | NODE_FAIL | OUT_OF_MEMORY | BOOT_FAIL | DEADLINE | PREEMPTED) ;;
    COMPLETED | FAILED | GONE)
      # A network disk can take a minute to show what another node has written.
      [[ -e $1/missed ]] || : >"$1/missed"
      [[ $(find "$1/missed" -mmin +1) ]] || return 0
      ;;
    *) return ;;
  esac
  . "$1/command.sh"
  check_needs
  if [[ -e $1/stop ]]; then
    finish "$1" stopped - asked
  elif [[ $needs_state != ready ]]; then
    finish "$1" stopped - "blocked $blocker"
  else
    finish "$1" interrupted - "slurm ${state%% *}"
  fi
}

encoded() { echo "$1 $(base64 -w 0)"; }

# print_new KEY FILE OFFSET
print_new() {
  local size
  [[ -s $2 ]] && size=$(stat -c %s "$2") && ((size > $3)) || return 0
  if ((pages-- > 0)); then
    tail -c "+$(($3 + 1))" "$2" | head -c "$PAGE" | encoded "$1"
    ((size - $3 > PAGE)) || return 0
  fi
  echo more
}

# poll ATTEMPT LOG_OFFSET METRICS_OFFSET REQUEST RESULT…
poll() {
  local attempt=$1 name ended=
  echo job
  if [[ ! -e $attempt/command.sh ]]; then
    echo absent
    return
  fi
  [[ ! $4 ]] || : >>"$attempt/stop"
  [[ $4 != kill ]] || : >>"$attempt/kill"
  if [[ -e $attempt/slurm ]]; then reap_slurm "$attempt"; else
    reap "$attempt"
    (($? != 2)) || echo "elsewhere $host"
  fi
  # The end first: once it is there, all that is read after it is complete.
  first_line "$attempt/ended" && ended=$line && echo "ended $line"
  first_line "$attempt/note" && echo "note $line"
  first_line "$attempt/started" && echo "started $line"
  [[ $ended || -e $attempt/log.txt ]] || return 0
  print_new log "$attempt/log.txt" "$2"
  print_new metrics "$attempt/metrics.jsonl" "$3"
  [[ ! -s $attempt/progress.json ]] || encoded progress <"$attempt/progress.json"
  (($# < 5)) || (cd "$attempt/../.." && echo "results $(stat -c '%i %y' -- "${@:5}" 2>/dev/null | cksum)")
  [[ $ended ]] || return 0
  [[ ! -s $attempt/exit.json ]] || encoded exit <"$attempt/exit.json"
  for name in stderr slurm; do
    [[ ! -s $attempt/$name.txt ]] || tail -c 16384 "$attempt/$name.txt" | encoded "$name-output"
  done
}

[[ ! $query_slurm ]] || read_slurm
