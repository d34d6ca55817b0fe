# shellcheck shell=bash
# Paths, messages and the download cache, shared by every script.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
cache=$(realpath -m "${ROSEHIP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/rosehip}")

say() { printf '%s\n' "$*" >&2; }

heading() {
    if [[ -t 2 && ! ${NO_COLOR:-} ]]; then
        printf '\n\e[1m%s\e[0m\n' "$*" >&2
    else
        printf '\n%s\n' "$*" >&2
    fi
}

# show COMMAND...: prints the command as it could be typed, and runs it.
show() {
    local word line=\$
    for word; do
        [[ $word =~ ^[[:alnum:]_./=+-]+$ ]] || word=${word@Q}
        line+=" $word"
    done
    say "$line"
    "$@"
}

die() {
    say "error: $*"
    exit 1
}

# check_positive NAME VALUE
check_positive() { [[ $2 =~ ^[1-9][0-9]{0,8}$ ]] || die "$1 is '$2', not a whole number from 1 to 999999999"; }

# check_pattern NAME VALUE: it has to be a POSIX extended regular expression.
check_pattern() {
    # shellcheck disable=SC2319 # The status is 2 for a bad pattern, and 1 for no match.
    { [[ '' =~ $2 ]] || (($? == 1)); } 2>/dev/null || die "$1 is '$2', not a regular expression"
}

have() { command -v "$1" >/dev/null; }

is_root() { ((EUID == 0)); }

processor_field() { sed -n "/^$1\s*:/ { s/.*: //p; q }" /proc/cpuinfo; }

# A virtual machine gives one name to many generations.
describe_processor() {
    echo "$(nproc) cores of $(processor_field 'model name') (family $(processor_field 'cpu family'), model $(processor_field model))"
}

readonly abis=(5 6 7)

is_abi() { [[ $1 == [0-9] && ${abis[*]} == *$1* ]]; }

# A toolchain is named for its ABI. The later releases of HIP 5 differ enough to have one too.
readonly toolchains=(5 5.7 6 7)

check_toolchain() {
    [[ $1 != *' '* && " ${toolchains[*]} " == *" $1 "* ]] ||
        die "'$1' is not one of the HIP toolchains: ${toolchains[*]}"
}

# reference_root TOOLCHAIN: where its Debian root is once it has been fetched.
reference_root() { printf '%s\n' "$cache/reference-$1"; }

# quietly COMMAND...: shows the end of the command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    tail -n 30 <<<"$output" >&2
    return 1
}

# fill_cache FOLDER COMMAND...: unless FOLDER exists, has COMMAND fill the empty folder given as
# its last argument, which then takes FOLDER's name. So a folder that exists is complete, however
# an earlier run ended, and of two runs at once the second waits for the first.
fill_cache() {
    local folder=$1
    shift
    [[ -d $folder ]] && return
    mkdir -p "${folder%/*}"
    (
        flock --nonblock 9 || { say "Waiting for another download into $folder" && flock 9; }
        [[ -d $folder ]] && exit
        rm -rf --one-file-system "$folder.partial"
        mkdir "$folder.partial"
        "$@" "$folder.partial"
        mv -T "$folder.partial" "$folder"
    ) 9>"$folder.lock"
}
