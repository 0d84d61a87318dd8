# Reports on attempts, a line for each fact, with the content of files in base64. core/launch/monitor/poll.ts reads it.
#
# Given: work, setup, and query_slurm, which is not empty when squeue is due. Before each attempt: clusters, to
# which it was submitted, and slurm_id, if that is known.

PAGE=1048576
pages=16
slurm_found= paused=

# A mount point is there, and empty, while its disk is not.
if [[ ! $(ls -A -- "$work/" 2>/dev/null) ]]; then
  echo unmounted
  exit 0
fi

# ask_slurm ATTEMPT ID is find_job.
ask_slurm() {
  [[ $slurm_found ]] || find_slurm cached
  slurm_found=1
  find_job "$1" "$2" "$clusters"
}

# The exit record decides. Slurm is queried only about a job that has left none.
reap_slurm() {
  local state cluster id
  repair_end "$1"
  first_line "$1/slurm" && id=$line && echo "slurm $id"
  [[ $id && ! -e $1/ended && $query_slurm ]] && ask_slurm "$1" "$id" || return 0
  [[ $state != GONE ]] || recall_job "$id"
  if [[ -e $1/kill || (-e $1/stop && $state == PENDING*) ]]; then on_cluster "$cluster" scancel "$id"; fi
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
  if worker_finished "$1"; then
    finish "$1" "$line" - worker
  elif [[ $state == COMPLETED* ]]; then
    # slurm-job.sh exits with 0 only for a job that is done.
    finish "$1" done 0 exit
  elif [[ -e $1/stop ]]; then
    finish "$1" stopped - asked
  elif [[ $needs_state != ready ]]; then
    finish "$1" stopped - "blocked $blocker"
  else
    finish "$1" interrupted - "slurm ${state%% *}"
  fi
}

# lives_on ATTEMPT REQUEST, for one without a folder. It can read no request, so any is carried out from here.
lives_on() {
  local state cluster
  if [[ $slurm_id ]]; then
    ask_slurm "$1" "$slurm_id" || return 0
    [[ ! $state =~ ^(GONE|COMPLETED|FAILED|CANCELLED|TIMEOUT|NODE_FAIL|OUT_OF_MEMORY|BOOT_FAIL|DEADLINE|PREEMPTED) ]] || return
    [[ ! $2 ]] || on_cluster "$cluster" scancel "$slurm_id"
    return 0
  fi
  [[ ! $2 ]] || kill_members "$1"
  [[ ! $(members "$1") ]] || return 0
  # Its queue may not have noticed yet.
  [[ $paused ]] || sleep 1
  paused=1
  [[ $(members "$1") || -e $1/command.sh ]]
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

# poll ATTEMPT LOG_OFFSET METRICS_OFFSET REQUEST RESULT… The request "orphan" holds only while the folder is absent.
poll() {
  local attempt=$1 name ended=
  echo job
  if [[ ! -e $attempt/command.sh ]]; then
    if ! is_absent "$attempt/command.sh"; then
      echo unreadable
    elif lives_on "$attempt" "$4"; then echo missing; else echo absent; fi
    return
  fi
  [[ $4 != stop && $4 != kill ]] || : >>"$attempt/stop"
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
