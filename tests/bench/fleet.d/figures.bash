# The figures of a run, a file each in ./figures, and its messages.

say() {
    echo "fleet: $*" >&2
}

die() {
    say "$@"
    exit 1
}

# calculate EXPRESSION: awk's arithmetic and comparisons.
calculate() {
    awk "BEGIN { printf \"%.10g\n\", ($1) }"
}

# note NAME EXPRESSION
note() {
    calculate "$2" >"figures/$1"
}

# note_lines PREFIX: keeps each line NAME VALUE of its input, as it is, as PREFIX_NAME.
note_lines() {
    local name value

    while read -r name value; do
        echo "$value" >"figures/$1_$name"
    done
}

has_figure() {
    [[ -e figures/$1 ]]
}

figure() {
    echo "$(<"figures/$1")"
}

# median NUMBER...
median() {
    printf '%s\n' "$@" | sort -g | sed -n "$((($# + 1) / 2))p"
}
