#!/usr/bin/env bash
# Becomes the job's command, after the server's set-up line. Why it could not is left in the file "fault".
#
#   job.sh ATTEMPT
readonly anneal_attempt=$1
anneal_fail() {
  echo "$1" >"$anneal_attempt/fault"
  exit "$2"
}

. "$anneal_attempt/command.sh"
cd || exit
if [[ $setup ]]; then
  anneal_devices=$(export -p | grep -E '^declare -x (CUDA_VISIBLE_DEVICES|CUDA_DEVICE_ORDER|HIP_VISIBLE_DEVICES)=')
  set --
  eval "$setup" || anneal_fail setup $?
  # The line may have changed any variable, but it does not choose the GPU.
  eval "$anneal_devices"
  . "$anneal_attempt/command.sh"
fi
cd -- "$cwd" || anneal_fail no-folder 1
export "${variables[@]}"
type -P -- "${argv[0]}" >/dev/null || anneal_fail no-program 127
exec -- "${argv[@]}"
