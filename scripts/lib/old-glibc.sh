# shellcheck shell=bash disable=SC2154
# The oldest C library that the tarball and the .deb run on. Needs common.sh.

# shellcheck source=scripts/lib/conda.sh
source "$checkout/scripts/lib/conda.sh"

readonly oldest_glibc=2.28
# The GCC of the distributions that have that glibc.
readonly oldest_gcc=8

# Prints the root folder of that glibc, which is fetched if need be.
old_sysroot() {
    local folder=$cache/glibc-$oldest_glibc
    if [[ ${ROSEHIP_SYSROOT:-} ]]; then
        [[ -f $ROSEHIP_SYSROOT/usr/lib64/libc.so ]] || die "ROSEHIP_SYSROOT has no usr/lib64/libc.so"
        realpath "$ROSEHIP_SYSROOT"
    else
        fill_cache "$folder" conda_create "sysroot_linux-64=$oldest_glibc"
        printf '%s\n' "$folder/x86_64-conda-linux-gnu/sysroot"
    fi
}

# too_new FILE: prints each library and symbol version that it needs and such a system may lack.
too_new() {
    local kind name oldest needs
    needs=$(objdump --private-headers "$1" | awk '
        $1 == "NEEDED" { print "library", $2 }
        /^[^ ]/ { in_references = /^Version References/ }
        in_references && $1 ~ /^0x/ { print "version", $4 }')
    while read -r kind name; do
        case $kind:$name in
        : | library:lib[cm].so.6) continue ;;
        library:libdl.so.2 | library:libpthread.so.0 | library:librt.so.1 | library:libutil.so.1) continue ;;
        library:libgcc_s.so.1 | library:ld-linux-x86-64.so.2) continue ;;
        version:GLIBC_[0-9]*) oldest=GLIBC_$oldest_glibc ;;
        version:GCC_[0-9]*) oldest=GCC_$oldest_gcc.0.0 ;;
        *) oldest= ;;
        esac
        printf '%s\n' "$name" "$oldest" | sort --version-sort --check=quiet || echo "$name"
    done <<<"$needs"
}

# check_needs FOLDER: fails unless every binary in it runs on such a system.
check_needs() {
    local file found count=0
    while IFS= read -rd '' file; do
        cmp -sn 4 "$file" <(printf '\177ELF') || continue
        found=$(too_new "$file")
        [[ ! $found ]] || die "$file needs more than glibc $oldest_glibc: ${found//$'\n'/ }"
        count=$((count + 1))
    done < <(find "$1" -type f -print0)
    ((count)) || die "$1 has no binaries"
    say "All $count binaries need glibc $oldest_glibc at most"
}
