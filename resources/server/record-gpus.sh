#!/usr/bin/env bash
# Appends the utilization and memory of a job's cards to its gpus.jsonl, until the job's process ends. The job never
# waits for it, and only one query is under way at a time, so a tool that hangs leaves a gap and no more.
#
#   record-gpus.sh ATTEMPT JOB_PID
#
# ANNEAL_GPU_INDICES has the driver's numbers of the cards. Under Slurm, the variables that Slurm has set tell them.
attempt=$1 job=$2
exec >/dev/null 2>&1 </dev/null
. "${0%/*}/common.sh"
. "${0%/*}/reserve-gpu.sh"
. "$attempt/command.sh"

INTERVAL_SEC=5
export LC_ALL=C PATH=$PATH:/usr/lib/wsl/lib:/opt/rocm/bin
tool() { timeout -s KILL 10 "$@"; }

identity=$(identify "$job") || exit 0
job_lives() { read_process "$job" && [[ ${process[19]} == "${identity##* }" ]]; }

# add INDEX NAME VALUE. A phrase such as "[N/A]" is no value.
add() { [[ ! $3 =~ ^(0|[1-9][0-9]*)(\.[0-9]+)?$ ]] || fields+=", \"gpu/$1/$2\": $3"; }

sample_nvidia() {
  local index busy memory uuid
  while IFS=, read -r index busy memory uuid; do
    [[ $index =~ ^[0-9]+$ && ($wanted == *",$index,"* || ($uuid && $wanted == *",${uuid# },"*)) ]] || continue
    add "$index" utilization_percent "${busy# }"
    add "$index" memory_mib "${memory# }"
  done < <(tool nvidia-smi --query-gpu=index,utilization.gpu,memory.used,uuid --format=csv,noheader,nounits)
}

sample_amd() {
  local index used=() total=() percent=()
  read_amd
  for index in "${!percent[@]}"; do
    [[ $wanted == *",$index,"* ]] || continue
    add "$index" utilization_percent "${percent[index]}"
    add "$index" memory_mib "${used[index]}"
  done
}

# Slurm names AMD's cards by HIP's numbers, which need not be those of the tools.
amd_indices() {
  local index number used=() total=() percent=()
  read_amd
  for index in "${!percent[@]}"; do
    number=$(hip_number "$index") && [[ ,$1, == *",$number,"* ]] && printf %s, "$index"
  done
}

if [[ $ANNEAL_GPU_INDICES ]]; then
  wanted=,$ANNEAL_GPU_INDICES,
elif has nvidia-smi; then
  vendor=nvidia wanted=,$CUDA_VISIBLE_DEVICES,
else
  vendor=amd
  wanted=,$(amd_indices "${ROCR_VISIBLE_DEVICES:-${HIP_VISIBLE_DEVICES:-$CUDA_VISIBLE_DEVICES}}")
fi
[[ $wanted == *[!,]* ]] || exit 0
if [[ $vendor == amd ]]; then has amd-smi || has rocm-smi; else has nvidia-smi; fi || exit 0

printf -v began '%(%s)T' -1
# An attempt that Slurm has started again goes on counting.
if first_line "$attempt/gpus.jsonl" && [[ $line =~ \"step\":\ ([0-9]+),\ \"_timestamp\":\ ([0-9]+) ]]; then
  began=$((BASH_REMATCH[2] - BASH_REMATCH[1]))
fi

while job_lives; do
  fields=
  "sample_$vendor"
  printf -v now '%(%s)T' -1
  if [[ $fields ]] && job_lives; then
    echo "{\"step\": $((now - began)), \"_timestamp\": $now$fields}" >>"$attempt/gpus.jsonl"
  fi
  for ((waited = 0; waited < INTERVAL_SEC; waited++)); do job_lives && sleep 1 || exit 0; done
done
