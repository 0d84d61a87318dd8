# Prepares a shell for the server's set-up line. `module` and `conda` are functions that login files define, often
# only in an interactive shell, and a command over ssh has none of them.
#
# The user's own bash runs beside these functions, hence their prefix.

ANNEAL_TOOLS='module|ml|conda|mamba|micromamba|spack'

# anneal_needs_login LINE. A line that does without the login files keeps the PATH that it has over ssh.
anneal_needs_login() {
  local edge='[[:space:];&|(){}`]' rest=" $1 " file
  local tool="$edge($ANNEAL_TOOLS)$edge" sourced="[;&|({"$'\n'"][[:space:]]*(source|\\.)[[:space:]]+([^[:space:];&|)]+)"
  [[ ! $rest =~ $tool ]] || return 0
  if [[ $rest =~ ^[[:space:]]*([[:alnum:]_-]+)$edge ]] && ! type "${BASH_REMATCH[1]}" &>/dev/null; then return 0; fi
  rest=";$1"
  while [[ $rest =~ $sourced ]]; do
    file=${BASH_REMATCH[2]//[\"\']/} rest=${rest#*"${BASH_REMATCH[0]}"}
    file=${file/#\~/$HOME}
    # A file that cannot be looked into may need anything.
    grep -qsE "^([^#]*$edge)?($ANNEAL_TOOLS) " "${file/#\$HOME/$HOME}"
    (($? == 1)) || return 0
  done
  return 1
}

# Runs in an interactive shell of its own, where the login files may print, read, exit or start another shell. It
# writes what they leave to descriptor 41, but for the functions that it is given.
anneal_print_login() {
  anneal_kept=("$@")
  anneal_print() {
    unset -f "${anneal_kept[@]}" $(compgen -b)
    unset PWD OLDPWD SHLVL HISTFILE TMOUT _
    for anneal_name in $(compgen -e); do printf 'export %s=%q\n' "$anneal_name" "${!anneal_name}"; done
    declare -f
    printf '\0'
  }
  trap 'anneal_print >&41' EXIT
  exec() { :; }
  # Some sites' files do nothing inside a job.
  unset "${!SLURM_@}"
  . /etc/profile
  . ~/.bash_profile || [[ -e ~/.bash_profile ]] || . ~/.bash_login || [[ -e ~/.bash_login ]] || . ~/.profile
  . ~/.bashrc
  for anneal_name in "${MODULESHOME:-}" /usr/share/{lmod/lmod,modules,Modules}; do
    declare -F module || . "$anneal_name/init/bash"
  done
}

anneal_login() {
  local anneal_made anneal_path=$PATH anneal_added= anneal_folder
  # What the login files leave running may hold the pipe open, so its end is not waited for.
  IFS= read -r -d '' -t 45 anneal_made < <(
    # Nor may it keep the job's reservations.
    for ((anneal_held = 100; anneal_held < 200; anneal_held++)); do eval "exec $anneal_held<&-"; done
    HISTFILE= timeout -s KILL 45 "$BASH" --norc -i -c "$(declare -f anneal_print_login); anneal_print_login \"\$@\"" \
      bash $(compgen -A function) anneal_print 41>&1 >/dev/null 2>&1 </dev/null 7<&- 8>&-
  ) || echo 'warning: the login files did not run to their end.' >&2
  # Functions for completion do not parse without it.
  shopt -s extglob
  eval "$anneal_made" 2>/dev/null
  # /etc/profile may start the PATH afresh.
  while IFS= read -r -d : anneal_folder; do
    [[ :$anneal_path: == *":$anneal_folder:"* ]] || anneal_added+=$anneal_folder:
  done <<<"$PATH:"
  PATH=$anneal_added$anneal_path
}

# anneal_conda TOOL ARGUMENT… stands for a conda that no login file of bash has set up, as when a module brings it.
anneal_conda() {
  local anneal_program anneal_hook=(shell hook --shell bash)
  for anneal_program in "$(type -P "$1")" {~,/opt}/{miniforge3,miniconda3,anaconda3,mambaforge,conda,.local}/bin/"$1" "$1"; do
    [[ ! -f $anneal_program ]] || break
  done
  if [[ -f $anneal_program && ($2 == activate || $2 == deactivate) ]]; then
    [[ $1 != conda ]] || anneal_hook=(shell.bash hook)
    unset -f "$1"
    eval "$("$anneal_program" "${anneal_hook[@]}")"
    "$@"
  else
    command "$anneal_program" "${@:2}"
  fi
}

# anneal_prepare LINE… The caller runs them itself, since inside a function their `declare` would be local.
anneal_prepare() {
  local anneal_each
  for anneal_each; do
    anneal_needs_login "$anneal_each" || continue
    anneal_login
    for anneal_each in conda mamba micromamba; do
      declare -F "$anneal_each" >/dev/null || eval "$anneal_each() { anneal_conda $anneal_each \"\$@\"; }"
    done
    return
  done
}

# For a command line that a new bash runs.
anneal_export_tools() {
  local name
  for name in $(compgen -A function); do
    [[ ! $name =~ (^|_)($ANNEAL_TOOLS)(_|$) ]] || export -f "${name?}"
  done
}
