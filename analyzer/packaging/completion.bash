# Bash completion for gpuprof's programs. Commands and options come from the program's own --help.

_gpuprof_commands() {
    "$1" --help 2>/dev/null | awk 'listed { print $2 } /^Commands:/ { listed = 1 }'
}

# Those at the start of a line, before the gap that sets off their meaning.
_gpuprof_options() {
    "$@" --help 2>/dev/null | sed -n 's/^  *\(-.*\)/\1/p' | sed 's/  .*//' |
        grep -o -e '--[a-z][a-z0-9-]*'
    echo --help
}

_gpuprof() {
    local program=${1/#\~/$HOME} word=$2 commands command=() candidates='' i
    commands=$(_gpuprof_commands "$program")
    if ((COMP_CWORD > 1)) && grep -qxF -e "${COMP_WORDS[1]}" <<<"$commands"; then
        command=("${COMP_WORDS[1]}")
    fi
    COMPREPLY=()
    for ((i = 1; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -- ]] || continue
        # What follows is another program's command line, which bash-completion can complete.
        declare -F _command_offset >/dev/null && _command_offset $((i + 1))
        return 0
    done
    if [[ $word == -* ]]; then
        candidates=$(_gpuprof_options "$program" "${command[@]}" | sort -u)
    elif ((COMP_CWORD == 1)); then
        candidates=$commands
    fi
    mapfile -t COMPREPLY < <(compgen -W "$candidates" -- "$word")
    # A trace may stand in place of a command. Where no command matches, bash offers files itself.
    if ((${#COMPREPLY[@]})) && [[ $word != -* ]]; then
        mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -X '!*.pb' -- "$word")
        compopt -o filenames 2>/dev/null
    fi
    return 0
}

# This file is installed under the name of each program.
complete -o default -F _gpuprof "${BASH_SOURCE[0]##*/}"
