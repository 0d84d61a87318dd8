#!/usr/bin/env bash
# Becomes the job's command, after the server's set-up line. Why it could not is left in the file "fault".
#
#   job.sh ATTEMPT
readonly anneal_attempt=$1
anneal_fail() {
  echo "$1" >"$anneal_attempt/fault"
  exit "$2"
}

. "${0%/*}/setup.sh"
. "$anneal_attempt/command.sh"
[[ -e $anneal_attempt/began ]] || : 2>/dev/null >"$anneal_attempt/began"
cd || exit
if [[ $setup || $typed_line ]]; then
  anneal_names='CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER HIP_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL'
  anneal_devices=$(export -p | grep -E "^declare -x (${anneal_names// /|})=")
  set --
  anneal_prepare "$setup" "$typed_line"
  eval "$setup" || anneal_fail setup $?
  # The line and the login files may have changed any variable, but they do not choose the GPU.
  [[ ! $anneal_devices ]] || eval "unset $anneal_names; $anneal_devices"
  . "$anneal_attempt/command.sh"
  if [[ $typed_line ]]; then
    anneal_export_tools
    # A bash that takes itself for the first one under sshd reads ~/.bashrc, which could undo the set-up line.
    export SHLVL=3
  fi
fi
cd -- "$cwd" || anneal_fail no-folder 1
export "${variables[@]}" "ANNEAL_METRICS=$anneal_attempt/series.jsonl"
type -P -- "${argv[0]}" >/dev/null || anneal_fail no-program 127
exec -- "${argv[@]}"
