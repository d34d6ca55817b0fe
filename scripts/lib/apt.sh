# shellcheck shell=bash
# Gets packages from the machine's apt sources, which check their signatures. Needs common.sh.

# Reads the output of apt-get --print-uris, and prints how much that is.
download_size() {
    awk '/^\047/ { count++; bytes += $3 }
         END { printf "%d package%s, %.0f MB", count, count == 1 ? "" : "s", bytes / 1e6 + 0.5 }'
}

# refresh_lists [APT_OPTION...]: one dead source among many should not stop us, so this only warns.
refresh_lists() {
    say "Updating apt's package lists"
    quietly apt-get "$@" update || say "warning: going on with the lists that arrived"
}

# install_packages PACKAGE...: for root.
install_packages() {
    local install=(apt-get install --yes --no-install-recommends --no-remove) size
    size=$("${install[@]}" -qq --print-uris "$@" | download_size) || return
    say "Installing $* with apt: $size to download"
    DEBIAN_FRONTEND=noninteractive quietly "${install[@]}" -o DPkg::Lock::Timeout=300 "$@"
}

# Options that let anyone run apt: its state is in the cache, and it takes nothing as installed.
private_apt=(
    -o Dir::State::lists="$cache/apt/lists" -o Dir::State::status=/dev/null
    -o Dir::Cache="$cache/apt" -o Acquire::Languages=none
)

refresh_private_lists() {
    mkdir -p "$cache"/apt/{lists,archives}/partial
    refresh_lists "${private_apt[@]}"
}

# with_dependencies PACKAGE...: their names, and those of everything that they need.
with_dependencies() {
    apt-get "${private_apt[@]}" install --simulate --no-install-recommends "$@" |
        awk '$1 == "Inst" { print $2 }'
}

installed_packages() {
    dpkg-query --show --showformat '${db:Status-Status} ${Architecture} ${Package}\n' |
        awk -v native="$(dpkg --print-architecture)" \
            '$1 == "installed" && ($2 == native || $2 == "all") { print $3 }'
}
