#!/usr/bin/env bash
# Installs one of Anneal's runtimes from conda-forge, each with a Node of its own. It needs no root, Node, driver or
# CUDA toolkit.
#
#   install-runtime.sh TARGET VARIANT BINDING_SOURCES [--download-micromamba]
#
#   cpu              libtensorflow and, compiled against it, the binding of @tensorflow/tfjs-node-gpu and the kernels
#                    beside this file
#   tensorflow-cuda  the same with TensorFlow's CUDA build, and the CUDA libraries that it loads
#   cuda             XLA's PJRT plugin for NVIDIA cards, and the libraries that it loads
#   node             Node alone
#
# For a server without a way to conda-forge, the work is done in two halves: with ANNEAL_PACK_FOR set to its conda
# platform, the packages are only gathered in TARGET; with ANNEAL_PACKED set to a copy of that folder, they are
# installed from there.
#
# Lines that start with "::" are for the caller: "::step N TOTAL TEXT", in which it fills in "(SIZE)";
# "::written KIB"; and "::error CODE TEXT".
# TARGET/ready is written last, so an interrupted install is finished by the next one. A runtime that has only an
# earlier version's kernels is kept, and today's are compiled beside them.
set -euo pipefail

target=$1 variant=$2 sources=$3 may_download=${4:-}
root=$(dirname "$target")
prefix=$target/env
# As in core/engines/runtime/runtime.ts.
KERNELS=kernels2
PLUGIN=lib/python3.12/site-packages/jax_plugins/xla_cuda12/xla_cuda_plugin.so
releases=${ANNEAL_MICROMAMBA_URL:-https://github.com/mamba-org/micromamba-releases/releases/latest/download}

steps=5
[ "$variant" != cuda ] || steps=3
step() { echo "::step $1 $steps $2"; }
fail() {
  echo "::error $1 $2"
  exit 1
}
has() { command -v "$1" >/dev/null 2>&1; }

fetch() {
  if has curl; then
    curl --fail --silent --show-error --location --connect-timeout 20 --output "$2" "$1"
  else
    wget -q -T 20 -O "$2" "$1"
  fi
}

download_micromamba() {
  local platform staged=$root/micromamba.part actual published
  case "$(uname -s) $(uname -m)" in
    'Linux x86_64') platform=linux-64 ;;
    'Linux aarch64') platform=linux-aarch64 ;;
    'Darwin x86_64') platform=osx-64 ;;
    'Darwin arm64') platform=osx-arm64 ;;
    *) fail no-conda "micromamba has no build for $(uname -sm)." ;;
  esac
  { fetch "$releases/micromamba-$platform" "$staged" && fetch "$releases/micromamba-$platform.sha256" "$staged.sha256"; } ||
    fail download "micromamba could not be downloaded from $releases."
  if has sha256sum; then actual=$(sha256sum <"$staged"); else actual=$(shasum -a 256 <"$staged"); fi
  published=$(head -c 64 "$staged.sha256")
  rm -f "$staged.sha256"
  if [ "${actual:0:64}" != "$published" ]; then
    rm -f "$staged"
    fail checksum "The downloaded micromamba does not match its published checksum, and was discarded."
  fi
  chmod +x "$staged"
  mv "$staged" "$root/micromamba"
}

find_conda() {
  if [ -n "${ANNEAL_PACKED:-}" ]; then
    conda=$ANNEAL_PACKED/micromamba
    return
  fi
  for conda in micromamba mamba conda "$root/micromamba"; do
    if has "$conda"; then return; fi
  done
  [ "$may_download" = --download-micromamba ] || fail no-conda 'None of micromamba, mamba and conda is on the PATH.'
  step 1 'Downloading micromamba'
  download_micromamba
}

create_environment() {
  local folder=$1
  shift
  rm -rf "$folder"
  if [ -n "${ANNEAL_PACKED:-}" ]; then
    # The list is of URLs, which a path with odd characters is not, so they lead through a link.
    local link status=0
    link=$(mktemp -d /tmp/anneal-packed.XXXXXX)
    ln -s "$ANNEAL_PACKED/$part" "$link/$part"
    { echo @EXPLICIT && printf 'file://%s\n' "$link/$part"/*; } >"$link/list.txt"
    MAMBA_ROOT_PREFIX=$ANNEAL_PACKED/root "$conda" create --no-rc --yes --offline --prefix "$folder" \
      --file "$link/list.txt" 9>&- || status=$?
    rm -rf "$link"
    return $status
  fi
  "$conda" create --yes --prefix "$folder" --override-channels --channel conda-forge "$@" 9>&-
}

# pack PART PACKAGE… leaves their archives in TARGET/PART, and unpacked in TARGET/cache.
pack() {
  local cache=$target/cache
  rm -rf "$cache" "${target:?}/$1"
  mkdir -p "$target/$1"
  CONDA_SUBDIR=$ANNEAL_PACK_FOR CONDA_PKGS_DIRS=$cache create_environment "$target/unused" --download-only "${@:2}" ||
    fail packages "$(basename "$conda") could not download ${*:2} for $ANNEAL_PACK_FOR."
  find "$cache" -type f \( -name '*.conda' -o -name '*.tar.bz2' \) ! -path '*/info/*' -exec mv {} "$target/$1/" \;
}

report_written() {
  while sleep 1 >/dev/null 2>&1; do echo "::written $(du -sk "$target" 2>/dev/null | cut -f1)"; done
}

# The plugin keeps its place in the environment, since it finds its libraries from there.
take_plugin() {
  part=jaxlib
  create_environment "$target/jaxlib" --no-deps "$jaxlib" || fail packages "$(basename "$conda") could not install $jaxlib."
  mkdir -p "$(dirname "$prefix/$PLUGIN")"
  mv "$target/jaxlib/$PLUGIN" "$prefix/$PLUGIN" || fail packages "$jaxlib has no plugin."
  rm -rf "$target/jaxlib"
}

# addon NAME FLAG_OR_SOURCE…
addon() {
  local flags=(-ltensorflow -ltensorflow_framework)
  # Node's own symbols are resolved when the addon is loaded.
  [ "$(uname -s)" != Darwin ] || flags+=(-undefined dynamic_lookup)
  "$compiler" -w -shared -fPIC -std=c++17 -DNAPI_VERSION=8 -I"$prefix/include/node" -I"$prefix/include" "${@:2}" \
    -L"$prefix/lib" -Xlinker -rpath -Xlinker "$prefix/lib" "${flags[@]}" -o "$target/$1.node"
}

# The kernels are built for every instruction set, since machines of several kinds may share one home folder.
compile() {
  local compiler=$1 status=0 builds=() build
  local kernels=(-O3 -fno-math-errno -ffp-contract=fast -fvisibility=hidden -pthread "$(dirname "$0")/kernels/addon.cc")
  if [ ! -e "$target/ready" ]; then
    addon tfjs_binding -O2 -DNODE_GYP_MODULE_NAME=tfjs_binding "$sources/tfjs_backend.cc" "$sources/tfjs_binding.cc" &
    builds+=($!)
  fi
  addon staged-base "${kernels[@]}" &
  builds+=($!)
  if [ "$(uname -m)" = x86_64 ]; then
    addon staged-avx2 "${kernels[@]}" -mavx2 -mfma &
    builds+=($!)
    addon staged-avx512 "${kernels[@]}" -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512 &
    builds+=($!)
  fi
  for build in "${builds[@]}"; do wait "$build" || status=1; done
  return $status
}

# The base build is put in place last, since it stands for all. Runs that an earlier version began load kernels-*.
build_addons() {
  step 3 'Compiling the TensorFlow.js binding and the kernels'
  if ! { has "${CXX:-c++}" && compile "${CXX:-c++}"; }; then
    find_conda
    step 4 'Installing a compiler from conda-forge, since this machine has none that will do'
    tools=$target/compiler part=compiler
    # conda's GCC does not work from a path with a space.
    case $tools in *' '*) tools=$(mktemp -d /tmp/anneal-compiler.XXXXXX)/env ;; esac
    create_environment "$tools" cxx-compiler || fail packages 'No C++ compiler could be installed.'
    PATH=$tools/bin:$PATH compile "$tools/bin/c++" || fail compile 'The binding or the kernels did not compile.'
    rm -rf "${tools%/env}"
  fi
  for set in avx512 avx2 base; do
    [ -e "$target/staged-$set.node" ] || continue
    [ -e "$target/ready" ] || ln -sf "$KERNELS-$set.node" "$target/kernels-$set.node"
    mv "$target/staged-$set.node" "$target/$KERNELS-$set.node"
  done
}

mkdir -p "$target"
step 1 'Preparing, after any other install has ended'
exec 9>"$root/install.lock"
if has flock; then flock 9; else perl -e 'open(my $lock, ">&=", 9) or die; flock($lock, 2) or die'; fi
# TensorFlow's CUDA build was once installed without CUDA's libraries.
[ "$variant" != tensorflow-cuda ] || [ -n "${ANNEAL_PACK_FOR:-}" ] || [ -e "$prefix/lib/libcudnn.so.9" ] || rm -f "$target/ready"
if [ -e "$target/ready" ]; then
  [ ! -e "$target/tfjs_binding.node" ] || [ -e "$target/$KERNELS-base.node" ] || build_addons
  exit 0
fi

# For servers. On its own machine, Anneal does not get this far.
if [[ $variant == cpu || $variant == tensorflow-cuda ]]; then
  system=${ANNEAL_PACK_FOR:-$(uname -sm)}
  [[ $system == linux-64 || $system == 'Linux x86_64' ]] || fail unsupported "conda-forge has no build of TensorFlow for $system."
fi

find_conda
# Lets builds for CUDA be installed where there is no driver, such as a login node.
[[ $variant != *cuda ]] || export CONDA_OVERRIDE_CUDA=${CONDA_OVERRIDE_CUDA:-12.9}
case $variant in
  node) what=Node packages=(nodejs=24) ;;
  cpu) what=TensorFlow packages=('libtensorflow=2.19.1=cpu*' nodejs=24) ;;
  tensorflow-cuda)
    # The package depends on none of the libraries that it loads. XLA compiles with cuda-nvcc-tools.
    what='TensorFlow and CUDA'
    packages=('libtensorflow=2.19.1=cuda*' nodejs=24 cuda-nvcc-tools cuda-cudart cuda-cupti libcublas libcufft libcurand
      libcusolver libcusparse libnvjitlink 'cudnn=9' nccl)
    ;;
  cuda)
    # The plugin comes in jaxlib, which is taken without its dependencies. These are the ones that the plugin is linked
    # against or that Anneal's programs call: no Python, and no NCCL, cuSPARSE, cuSOLVER, cuFFT or cuRAND.
    what='XLA and CUDA' jaxlib='jaxlib=0.10.2=cuda129_py312*_201'
    packages=(nodejs=24 cuda-version=12.9 cuda-cudart cuda-nvcc-tools cuda-nvrtc libnvjitlink libcublas 'libcudnn>=9.10.2,<10'
      'libabseil=20260107' 'libgrpc=1.78' libre2-11 'onednn=3.*=threadpool*' 'libstdcxx>=15' libzlib)
    ;;
esac

if [ -n "${ANNEAL_PACK_FOR:-}" ]; then
  step 2 "Downloading $what from conda-forge (SIZE)"
  pack env "${packages[@]}"
  [ -z "${jaxlib:-}" ] || pack jaxlib --no-deps "$jaxlib"
  [ -z "${ANNEAL_PACK_COMPILER:-}" ] || pack compiler cxx-compiler
  # Up to this version it is one file that needs no library.
  pack tool 'micromamba=2.0.5'
  cp "$(find "$target/cache" -type f -path '*/bin/micromamba')" "$target/micromamba"
  rm -rf "$target/cache" "$target/tool" "$target/unused"
  touch "$target/ready"
  exit 0
fi

step 2 "Installing $what from conda-forge (SIZE)"
if [[ $variant == *cuda ]]; then
  # conda's own cache would keep gigabytes for ever. This one outlives only an install that is interrupted.
  [ -n "${ANNEAL_PACKED:-}" ] || export CONDA_PKGS_DIRS=$target/cache
  report_written 9>&- &
  reporter=$!
  trap 'kill "$reporter" 2>/dev/null || true' EXIT
fi
part=env
create_environment "$prefix" "${packages[@]}" || fail packages "$(basename "$conda") could not install ${packages[*]}."
[ -z "${jaxlib:-}" ] || take_plugin
[ -z "${reporter:-}" ] || kill "$reporter"

if [ "$variant" = cuda ]; then
  step 3 'Checking that the plugin loads'
  # Node loads it, and then finds that it is not an addon.
  said=$("$prefix/bin/node" -e 'try { process.dlopen(module, process.argv[1]) } catch (e) { console.log(e.message) }' \
    "$prefix/$PLUGIN" 2>&1) || true
  [[ $said == *'did not self-register'* ]] || { echo "$said" && fail load 'XLA was installed, but does not load on this machine.'; }
  rm -rf "$target/cache"
  sync
  touch "$target/ready"
  exit 0
fi
if [ "$variant" = node ]; then
  "$prefix/bin/node" --version >"$target/ready.part" || fail load 'Node was installed, but does not run on this machine.'
  mv "$target/ready.part" "$target/ready"
  exit 0
fi

build_addons

step 5 'Checking that TensorFlow loads'
CUDA_VISIBLE_DEVICES=-1 "$prefix/bin/node" -p 'require(process.argv[1]).TF_Version' "$target/tfjs_binding.node" \
  >"$target/ready.part" || fail load 'TensorFlow was installed, but does not load on this machine.'
rm -rf "$target/cache"
sync
mv "$target/ready.part" "$target/ready"
