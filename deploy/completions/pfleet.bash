# shellcheck shell=bash
# Bash completion for pfleet. Verbs, flags and keys are read from --help, so they cannot go stale.

_pfleet_verbs() {
    "$1" --help 2>/dev/null | sed -n '/^Verbs:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

# The words that may follow a verb, as in "Usage: pfleet key [OPTION...] add NAME".
_pfleet_actions() {
    "$1" help "$2" 2>/dev/null | sed -n 's/^.*: *pfleet .*\[OPTION\.\.\.\] \([a-z][a-z]*\).*/\1/p'
}

# Where there is a --base-SELECTOR, it stands for a twin of each selector.
_pfleet_flags() {
    local help flag='^ \{2,6\}\(-., \)\{0,1\}--\([a-z-]*\).*'

    help=$("$1" help "$2" 2>/dev/null)
    sed -n "/--base-SELECTOR/d; s/$flag/--\2/p" <<<"$help"
    if [[ $help == *--base-SELECTOR* ]]; then
        sed -n "/^ Selectors/,/--help/{/--help/d; s/$flag/--base-\2/p;}" <<<"$help"
    fi
}

_pfleet_keys() {
    "$1" help "$2" 2>/dev/null | sed -n '/^ Sort keys:/,/^$/{s/Sort keys://; s/label\.K//; s/,/ /g; p;}'
}

_pfleet() {
    local program=${COMP_WORDS[0]/#\~/$HOME} verb=${COMP_WORDS[1]}
    local current=${COMP_WORDS[COMP_CWORD]} words=
    local before=${COMP_WORDS[*]:0:COMP_CWORD} prefix=

    if [[ " $before " == *" -- "* ]]; then
        : # the rest is another command's
    elif ((COMP_CWORD == 1)); then
        words="$(_pfleet_verbs "$program") --help --version"
    elif [[ $verb == help ]]; then
        words=$(_pfleet_verbs "$program")
    elif [[ $before =~ \ (-s|--sort|--root)(\ =)?$ ]]; then
        words=$(_pfleet_keys "$program" "$verb")
        current=${current#=}
        [[ $current != *,* ]] || prefix=${current%,*},
    elif [[ $current == -* ]]; then
        words=$(_pfleet_flags "$program" "$verb")
    elif ((COMP_CWORD == 2)); then
        words=$(_pfleet_actions "$program" "$verb")
    fi
    mapfile -t COMPREPLY < <(compgen -P "$prefix" -W "$words" -- "${current#"$prefix"}")
}

# With nothing to offer, fall back on file names.
complete -o default -F _pfleet pfleet
