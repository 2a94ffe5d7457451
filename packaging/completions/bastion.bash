# shellcheck shell=bash
# Completion for bastiond and bastionctl. Verbs and options come from the program's own --help.

_bastion_verbs() {
    "$1" --help 2>/dev/null | sed -n '/^Verbs:/,/^$/s/^  \([a-z-]*\).*/\1/p'
}

# Prints `--OPTION VALUE` for each option, where VALUE is what the help calls it, if anything.
_bastion_options() {
    "$@" --help 2>/dev/null | grep -E '^ {2,6}-' |
        grep -oE -- '(^ +|, )--[a-z-]+( [^ ]+)?' | sed 's/^[ ,]*//'
}

_bastion() {
    local program=$1 word=$2 previous=$3 verb='' verbs typed name value options=() choices
    verbs=$(_bastion_verbs "$program")
    for typed in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ -n $verb || $'\n'$verbs$'\n' != *$'\n'"$typed"$'\n'* ]] || verb=$typed
    done
    case $previous in
    -f) previous=--filename ;;
    -n) previous=--namespace ;;
    =) previous=${COMP_WORDS[COMP_CWORD - 2]} ;;
    esac

    COMPREPLY=()
    while read -r name value; do
        options+=("$name")
        [[ $name == "$previous" && -n $value ]] || continue
        case $value in
        DIR) compopt -o dirnames ;;
        PATH | FILE) compopt -o default ;;
        [a-z]*) mapfile -t COMPREPLY < <(compgen -W "${value//|/ }" -- "$word") ;;
        esac
        return
    done < <(_bastion_options "$program" ${verb:+"$verb"})

    if [[ $word == -* || -z $verbs ]]; then
        choices=${options[*]}
    elif [[ -z $verb ]]; then
        choices=$verbs
    fi
    mapfile -t COMPREPLY < <(compgen -W "${choices:-}" -- "$word")
}

complete -F _bastion bastiond bastionctl
