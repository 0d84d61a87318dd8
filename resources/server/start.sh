# Hands uploaded attempts over to tmux or Slurm. It may be run again after a cut connection: what was handed over
# stays as it is. A refusal is printed as "refused CODE TEXT".
#
# Given: work, here (the scripts), batch, session, unique, slurm, clusters, setup, and the array attempts.

refuse() {
  echo "refused $*"
  exit 0
}

prepare() {
  [[ -e $1/claimed ]] || : >>"$1/unclaimed" || exit
  [[ -e $1/ended || -s $1/spare ]] || printf '%512s' '' >"$1/spare" || exit
}

has_session() { has tmux && tmux has-session -t "=$session" 2>/dev/null 8>&-; }

# It comes before the code is copied, which would change the files of the job that has the name.
check_name() {
  [[ ! $slurm ]] || { find_slurm; has sbatch; } || refuse no-sbatch
  clusters=${clusters:-${SBATCH_CLUSTERS:-}}
  [[ $unique && ! -s ${attempts[0]}/owner && ! -e ${attempts[0]}/submitting ]] || return 0
  if [[ $slurm ]]; then my_jobs "$clusters" %j | cut -d ';' -f 2- | grep -qxF -- "$session"; else has_session; fi || return 0
  rm -rf "$batch" "${attempts[0]%/attempts/*}"
  refuse duplicate-name
}

# copy_code TARGET
copy_code() { mkdir -p -- "$1" && cp -RP --remove-destination -- "$batch/code/." "$1/" || exit; }

start_in_tmux() {
  local attempt fresh=() queue=("$BASH" "$here/queue.sh" "$batch")
  for attempt in "${attempts[@]}"; do [[ -s $attempt/owner ]] || fresh+=("$attempt"); done
  ((${#fresh[@]} > 0)) || { rm -rf "$batch" && return; }
  for attempt in "${fresh[@]}"; do prepare "$attempt"; done
  printf '%s\0' "${fresh[@]}" >"$batch/attempts" || exit
  (umask 077 && unset TMUX TMUX_PANE && { export -p && declare -fx; } >"$batch/environment") || exit
  # tmux gives a meaning to ";" and "#" in its arguments, so the paths reach it in a file.
  printf 'cd / && exec env -i%s\n' "$(printf ' %q' "${queue[@]}")" >"$batch/start" || exit
  if has_session; then session+=-$RANDOM; fi
  if has tmux && (cd "$batch" && tmux new-session -d -s "$session" 'exec bash ./start' \; \
    set-option -t "=$session:" destroy-unattached off \; set-option -w -t "=$session:" remain-on-exit off) 8>&-; then
    echo "session $session"
  else
    setsid nohup bash "$batch/start" >/dev/null 2>&1 </dev/null 8>&- &
  fi
  # The queue removes the batch's folder once it holds every attempt.
  for ((round = 0; round < 600; round++)); do [[ -e $batch/attempts ]] && sleep 0.05 || return 0; done
  rm -f "$batch/attempts"
  refuse no-start
}

# An sbatch that was cut off or timed out may have submitted, so the queue is searched before and after.
find_submitted() {
  IFS=';' read -r cluster id < <(my_jobs "${near:-$clusters}" %i -n "$job_name" | grep -x '.*;[0-9]*')
}

# try_sbatch ATTEMPT [FLAG] sets $id and $cluster, or fails with Slurm's words in $output.
try_sbatch() {
  output=$(sbatch --parsable "--job-name=$job_name" "--chdir=$1" --output=slurm.txt --open-mode=append \
    ${after:+"--dependency=${after#,}" --kill-on-invalid-dep=yes} "${@:2}" "${slurm_options[@]}" \
    ${near:+"--clusters=$near"} "$here/slurm-job.sh" "$here" "$1" 2>&1 8>&-)
  IFS=';' read -r id cluster < <(grep -xE '[0-9]+(;.*)?' <<<"$output" | tail -n 1) || find_submitted
}

# Anneal's request for memory gives way to the user's own, and to a site that refuses it.
sbatch_with_memory() {
  local refusal
  if [[ $slurm_memory && ! ${SBATCH_MEM_PER_NODE:-}${SBATCH_MEM_PER_CPU:-}${SBATCH_MEM_PER_GPU:-} ]]; then
    try_sbatch "$1" "$slurm_memory" && return
    refusal=${output//$'\n'/ }
  fi
  try_sbatch "$1" || return
  [[ ! $refusal ]] || echo "warning: Slurm refused $slurm_memory, so the job has the site's default. $refusal" >>"$1/log.txt"
}

# submit ATTEMPT
submit() {
  local at other after= near= output id= cluster
  [[ ! -s $1/slurm && ! -e $1/ended ]] || return 0
  prepare "$1"
  . "$1/command.sh"
  check_needs
  if [[ -e $1/stop ]]; then finish "$1" stopped - asked && return; fi
  if [[ $needs_state == blocked ]]; then finish "$1" stopped - "blocked $blocker" && return; fi
  for ((at = 0; at < ${#needs[@]}; at += 3)); do
    other=${needs[at + 2]}
    [[ ! -e $other/ended ]] && first_line "$other/slurm" || continue
    if [[ ${needs[at]} == done ]]; then after+=,afterok:$line; else after+=,afterany:$line; fi
    # An id means something only on its own cluster, so the job goes there too.
    if [[ -e $other/cluster ]]; then
      first_line "$other/cluster" && near=$line
    else
      find_job "$other" "$line" "$clusters" && near=$cluster
    fi
  done
  if [[ ! -e $1/submitting ]] || ! find_submitted; then
    : >"$1/submitting"
    sbatch_with_memory "$1"
  fi
  if [[ $id ]]; then echo "$cluster" >"$1/cluster" && echo "$id" >"$1/slurm"; else
    echo "$output" >"$1/slurm.txt"
    finish "$1" failed - sbatch
  fi
}

start_in_slurm() {
  local attempt
  for attempt in "${attempts[@]}"; do submit "$attempt"; done
  rm -rf "$batch"
}

mkdir -p "$batch" && exec 8>>"$work/.start.lock" || exit
# Some network file systems have no locks. There, only a repeated start could meet another.
flock -w 60 8 2>/dev/null
