# What a launch needs to know of a server, as "KEY VALUE" between NULs. It writes nothing.
#
# Given: work, as the servers file has it; setup; and slurm, clusters and partition, for a login node.

report() { printf '%s %s\0' "$1" "$2"; }

case $work in
  '~' | '~/'*) work=$HOME${work#'~'} ;;
  /*) ;;
  *) work=$HOME/$work ;;
esac
report work "$work"
report home "$HOME"
report system "$(uname -sm)"
report glibc "$(getconf GNU_LIBC_VERSION 2>/dev/null)"
report cores "$(nproc 2>/dev/null)"
report memory "$(grep MemTotal /proc/meminfo 2>/dev/null)"
for program in tar sha256sum base64 flock setsid timeout find; do has "$program" || report lacks "$program"; done

# The set-up line may put a compiler or Node on the PATH, and may change any variable.
readonly anneal_work=$work
readonly anneal_slurm=$slurm anneal_clusters=$clusters anneal_partition=$partition
{ anneal_prepare "$setup" && eval "$setup"; } >/dev/null 2>&1
if [[ $anneal_slurm ]]; then
  report partition "${anneal_partition:-${SBATCH_PARTITION:-}}"
  report nodes "$(on_cluster "${anneal_clusters:-${SBATCH_CLUSTERS:-}}" sinfo --all -h -e -o '%P %m')"
fi
has "${CXX:-c++}" && report compiler yes
[[ ! ${ANNEAL_PJRT_PLUGIN:-} ]] || report plugin yes

# The server may be a workstation that has Anneal itself.
for root in "${ANNEAL_RUNTIME:-}" "$anneal_work/runtime" "${XDG_DATA_HOME:-$HOME/.local/share}/anneal/runtime"; do
  [[ $root ]] || continue
  for ready in "$root"/*/ready; do
    # TensorFlow's CUDA build was once installed without CUDA's libraries.
    [[ $ready != *-cuda/ready || -e ${ready%/*}/env/lib/libcudnn.so.9 ]] || continue
    # The installer adds today's kernels to a runtime that has only earlier ones.
    [[ ! -e ${ready%/*}/tfjs_binding.node || -e ${ready%/*}/kernels2-base.node ]] || continue
    [[ -x ${ready%/*}/env/bin/node ]] && report runtime "${ready%/*}"
  done
done
report runtimeRoot "${ANNEAL_RUNTIME:-$anneal_work/runtime}"
if has node; then report node "$(node --version 2>/dev/null) $(type -P node)"; fi
