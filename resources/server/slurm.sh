# Talks to Slurm, on whichever cluster has the job. It needs common.sh and setup.sh.

# find_slurm [CACHE] takes from the set-up line what leads to Slurm: some sites provide it, or choose the cluster,
# with a module. A poll takes that from the cache, so that the login files are not run every few seconds.
find_slurm() {
  local found cache=$work/.slurm-$(mark_of "$setup")
  [[ $setup ]] || return 0
  if [[ ${1:-} ]] && . "$cache" 2>/dev/null && has squeue; then return; fi
  found=$(
    { anneal_prepare "$setup" && eval "$setup"; } >/dev/null 2>&1 </dev/null 8>&-
    for name in $(compgen -e); do
      [[ ! $name =~ ^(PATH|LD_LIBRARY_PATH|SLURM_.*|SBATCH_.*)$ ]] || printf 'export %s=%q\n' "$name" "${!name}"
    done
  )
  eval "$found"
  (umask 077 && echo "$found" >"$cache") 2>/dev/null
}

# on_cluster CLUSTERS TOOL ARGUMENT…, with CLUSTERS empty for the login's own. The user's filters would hide jobs.
on_cluster() (
  unset "${!SQUEUE_@}" "${!SCANCEL_@}" "${!SACCT_@}"
  timeout 30 "$2" ${1:+-M "$1"} "${@:3}" 2>/dev/null 8>&-
)

# my_jobs CLUSTERS FORMAT [ARGUMENT…] prints each job behind its cluster and a semicolon. Without --all, squeue leaves
# out even one's own jobs in a hidden partition.
my_jobs() {
  local cluster=$1 rows row
  rows=$(on_cluster "$1" squeue --all -h -u "$(id -un)" -o "${@:2}") || return
  while IFS= read -r row; do
    if [[ $row == 'CLUSTER: '* ]]; then cluster=${row#* }; elif [[ $row ]]; then echo "$cluster;$row"; fi
  done <<<"$rows"
}

declare -A listings=()

# look_up ID CLUSTERS sets $state to "STATE REASON" or GONE, and $cluster. It fails if Slurm does not answer.
look_up() {
  local pattern=$'\n'"([^;"$'\n'"]*);$1 ([^"$'\n'"]*)"
  [[ ${listings[:$2]:-} ]] || listings[:$2]=$(echo listed && my_jobs "$2" '%i %T %r' -t all) || listings[:$2]=failed
  [[ ${listings[:$2]} != failed ]] || return
  state=GONE cluster=$2
  [[ ! ${listings[:$2]} =~ $pattern ]] || cluster=${BASH_REMATCH[1]} state=${BASH_REMATCH[2]}
}

# find_job ATTEMPT ID CLUSTERS is look_up on the attempt's cluster. Older versions recorded none, and a deleted folder
# has none: then the job is looked for on the clusters that it was submitted to, and at last on all.
find_job() {
  if [[ -e $1/cluster ]]; then
    first_line "$1/cluster"
    look_up "$2" "$line"
    return
  fi
  local asked=${3:-${SBATCH_CLUSTERS:-}}
  look_up "$2" "$asked" || return
  [[ $state != GONE ]] || look_up "$2" all
  [[ $state != GONE ]] || cluster=$asked
}

# Ended jobs leave squeue after some minutes. Accounting, where the site keeps it, still knows how they ended.
recall_job() {
  local recorded
  read -r recorded _ < <(on_cluster "$cluster" sacct -n -X -P -u "$(id -un)" -j "$1" -o State)
  [[ ! $recorded =~ ^(COMPLETED|FAILED|CANCELLED|TIMEOUT|NODE_FAIL|OUT_OF_MEMORY|DEADLINE|PREEMPTED)$ ]] || state=$recorded
}
