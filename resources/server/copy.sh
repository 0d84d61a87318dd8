# Prints what a copy lacks of a file that may have grown, or been written anew. core/launch/monitor/copies.ts reads it.

# The two ends of a copy, which are compared. As in copies.ts.
END_BYTES=16384
COPY_PAGE=2097152
# What is left of one answer.
copy_budget=8388608

# ends_hash FILE SIZE, of the file's first SIZE bytes.
ends_hash() {
  local length=$(($2 < END_BYTES ? $2 : END_BYTES))
  { head -c "$length" -- "$1" && tail -c "+$(($2 - length + 1))" -- "$1" | head -c "$length"; } | sha256sum
}

# copy KEY FILE MOST SIZE HASH STAMP. The copy has SIZE bytes, and was whole when the file had STAMP. It prints
# "KEY STAMP FROM BASE64", "KEY unreadable" or "KEY later", or nothing if there is nothing to copy.
copy() {
  local stamp size from=$4 length
  [[ -f $2 ]] || return 0
  # Opening the file also makes a network disk ask anew for its size.
  : 2>/dev/null <"$2" || { echo "$1 unreadable" && return; }
  stamp=$(find -H "$2" -maxdepth 0 -printf '%s-%i-%T@' 2>/dev/null) && [[ $stamp != "$6" ]] || return 0
  size=${stamp%%-*}
  # An empty file is about to be written again, and its copy stands until then.
  ((size > 0)) || return 0
  ((copy_budget > 0)) || { echo "$1 later" && return; }
  ((from == 0)) || { ((size >= from)) && [[ $(ends_hash "$2" "$from") == "$5 "* ]]; } || from=0
  length=$(((size < $3 ? size : $3) - from))
  length=$((length < 0 ? 0 : length < COPY_PAGE ? length : COPY_PAGE))
  copy_budget=$((copy_budget - length))
  printf '%s %s %s ' "$1" "$stamp" "$from"
  tail -c "+$((from + 1))" -- "$2" | head -c "$length" | base64 -w 0
  echo
}
