#!/bin/bash
# The real compiler, without its optimizations. The tests install several times, so each object file is made only once.
set -e
cache=$(dirname "$0")/../../node_modules/.cache/anneal-objects
flags=() sources=() objects=() linking=()
for word in "$@"; do
  case $word in
    *.cc) sources+=("$word") ;;
    -I*) flags+=("-I$(cd "${word#-I}" && pwd -P)") ;;
    -L*) linking+=("$word") ;;
    *) if ((${#linking[@]} > 0)); then linking+=("$word"); else flags+=("$word"); fi ;;
  esac
done
mkdir -p "$cache"
for source in "${sources[@]}"; do
  # A source's own headers lie beside it, and the runtime's are in a folder that has their version in its name.
  key=$({ c++ --version; echo "${flags[*]} ${source##*/}"; cat "${source%/*}"/*; } | cksum | tr ' ' -)
  objects+=("$cache/$key.o")
  [[ -e $cache/$key.o ]] && continue
  c++ "${flags[@]}" -O0 -c "$source" -o "$cache/$key.$$"
  mv "$cache/$key.$$" "$cache/$key.o"
done
exec c++ "${flags[@]}" "${objects[@]}" "${linking[@]}"
