# Lists the logs that other tools write for an attempt. core/launch/monitor/find-logs.ts reads the records, which each
# end in a NUL. No link is followed, but for a folder that is itself named by one.
#
# Given: work; the arrays names and skipped, of tests for `find`; and the limits depth, seconds and most_bytes.

# list_folder ROLE FOLDER [MARKER]. With a marker, only what is not older than that file counts.
list_folder() {
  local since=0 newer=() unbuffered=() folder
  cd -P -- "$2" 2>/dev/null || { printf 'absent %s %s\0' "$1" "$2" && return; }
  folder=$PWD
  if [[ $3 ]]; then
    since=$(find "$3" -printf %T@) || return
    newer=(-newermt "@$((${since%.*} - 1))")
  fi
  printf 'folder %s %s %s\0' "$1" "$since" "$folder"
  # What a search has found counts even if its time runs out.
  ! type -P stdbuf >/dev/null || unbuffered=(stdbuf -o0)
  timeout -s KILL "$seconds" "${unbuffered[@]}" find . -mindepth 1 -maxdepth "$depth" \
    -type d \( "${skipped[@]}" -o -samefile "$work/" \) -prune \
    -o \( "${names[@]}" \) -type f "${newer[@]}" -printf 'file %s-%i-%T@ %P/\0' | head -c "$most_bytes"
  # A folder that cannot be read gives 1, and the search goes on past it.
  ((PIPESTATUS[0] <= 1)) || printf '\0cut\0'
  printf '\0'
} 2>/dev/null

# find_logs ATTEMPT LOGS, where LOGS is the folder that the user has named, if any.
find_logs() (
  local job=${1%/attempts/*} marker=$1/began folder=
  printf 'job\0'
  unset CDPATH
  [[ -e $1/command.sh ]] || { printf 'gone\0' && exit; }
  [[ -e $marker ]] || marker=$1/started
  [[ -e $marker ]] && . "$1/command.sh" && cd -- "$job" || exit 0
  if IFS= read -r folder 2>/dev/null <log-folder || [[ $folder ]]; then
    # A sweep's trunk has a folder of its own beside its jobs.
    list_folder output "$folder"
  elif [[ $cwd == "$job/output" ]]; then
    # The code that was copied there may hold old logs.
    list_folder output output "$marker"
  else
    list_folder output output
  fi
  [[ $2 ]] || exit 0
  folder=$2
  [[ $folder != '~' && $folder != '~/'* ]] || folder=$HOME${folder:1}
  [[ $folder == /* ]] || folder=$cwd/$folder
  list_folder logs "$folder" "$marker"
)
