#!/usr/bin/env bash
# The batch script of an attempt under Slurm, which runs a copy of it from elsewhere.
#
#   slurm-job.sh SCRIPTS_FOLDER ATTEMPT
here=$1 attempt=$2 signalled= has_steps=
# USR2 comes a little before the time limit.
trap 'signalled=limit' USR2
trap 'signalled=${signalled:-slurm}' HUP INT TERM
. "$here/common.sh"
. "$here/runner.sh"
. "$attempt/command.sh"

# on_own_cluster TOOL ARGUMENT… The job has the login's variables, which may lead to another cluster. A node may in turn
# be unable to look one up.
on_own_cluster() {
  first_line "$attempt/cluster" && "$1" -M "$line" "${@:2}" && return
  [[ ! $line || $line == "$SLURM_CLUSTER_NAME" ]] && "$@"
}

# The steps that srun has started, without the batch script's own.
live_steps() { on_own_cluster squeue --all -h -s -j "$SLURM_JOB_ID" -o %i 2>/dev/null | grep -xE '[0-9]+\.[0-9]+'; }

# srun answers SIGTERM by killing its tasks, which could then not save. So Slurm is asked to signal them, on every node.
ask_to_end() {
  local pid others=()
  for pid in $(members "$@"); do
    if read -r line <"/proc/$pid/comm" && [[ $line == srun ]]; then
      has_steps=1
    elif ! grep -qzE '^SLURM_STEP_ID=[0-9]{1,9}$' "/proc/$pid/environ"; then
      others+=("$pid")
    fi
  done
  if [[ $has_steps ]] && on_own_cluster scancel --signal=TERM "$SLURM_JOB_ID"; then
    patient=1
    kill -TERM "${others[@]}"
  else
    signal_members TERM "$@"
  fi
  return 0
}

# Tasks outlive an srun that was killed. Slurm would end them with the job, but only after its end has been recorded.
end_elsewhere() {
  local steps until=$((SECONDS + 30))
  [[ $has_steps ]] || return 0
  while steps=$(live_steps) && ((SECONDS < until)); do
    # shellcheck disable=SC2086
    on_own_cluster scancel --signal=KILL $steps 2>/dev/null
    sleep 1
  done
}

# Nodes may give each job a /tmp of its own, so the port is not reserved but follows from the job's id.
export_allocation() {
  local port=$((20000 + SLURM_JOB_ID % 4000))
  export ANNEAL_GPU_INDICES= ANNEAL_GPU_COUNT=$gpu_count ANNEAL_NODE_COUNT=${SLURM_JOB_NUM_NODES:-1}
  while is_port_used "$port"; do ((port += 101)); done
  # Slurm 22.05 to 23.02 do not pass this on to srun.
  [[ ! $SLURM_CPUS_PER_TASK ]] || export SRUN_CPUS_PER_TASK=${SRUN_CPUS_PER_TASK:-$SLURM_CPUS_PER_TASK}
  if ((ANNEAL_NODE_COUNT == 1)); then
    export_rendezvous 127.0.0.1 "$port"
  else
    # torchrun tells by the machine's own name, which need not be Slurm's for it, whether it hosts the rendezvous.
    export_rendezvous "$(uname -n)" "$port"
    export PET_NNODES=$ANNEAL_NODE_COUNT PET_RDZV_BACKEND=c10d PET_RDZV_ID=$SLURM_JOB_ID PET_RDZV_ENDPOINT=$MASTER_ADDR:$port
  fi
}

[[ ! -e $attempt/ended ]] || exit 1
if [[ -e $attempt/stop ]]; then
  finish "$attempt" stopped - asked
  exit 1
fi
rm -f "$attempt/exit.json" "$attempt/missed"
if [[ $CUDA_VISIBLE_DEVICES ]] && has nvidia-smi; then
  ANNEAL_GPU_NAME=$(timeout 20 nvidia-smi --query-gpu=name --format=csv,noheader 2>/dev/null | head -n 1)
  export ANNEAL_GPU_NAME
fi
export_allocation
printf -- '-\t%s\n' "${SLURM_JOB_NODELIST:-$SLURMD_NODENAME}" >"$attempt/started"
saved_before=$(cat "$milestone" 2>/dev/null)
watch_job "$attempt" || exit 1
# Slurm signals every process of a job, also the scontrol that has just queued it again, which would then seem to have
# been refused. The programs that record the end inherit this.
trap '' HUP INT TERM

if [[ $signalled && ! -e $attempt/stop ]] && ! worker_finished "$attempt"; then
  # Slurm may start a job again that it has ended. If it does not, the next poll finds that it is gone.
  [[ $signalled == limit ]] || exit 1
  if [[ $(cat "$milestone" 2>/dev/null) != "$saved_before" ]]; then
    echo "note: Slurm's time limit is near, so the run has saved, and is queued again." >>"$attempt/log.txt"
    rm -f "$attempt/started"
    on_own_cluster scontrol requeue "$SLURM_JOB_ID" && exit 1
  fi
  finish "$attempt" interrupted "$status" time-limit
  exit 1
fi
record_end "$attempt"
