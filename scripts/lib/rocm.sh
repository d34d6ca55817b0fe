# shellcheck shell=bash
# Finds the machine's own ROCm and LLVM. Needs common.sh.

# Where scripts/setup unpacks what it may not install. One home folder can serve several systems.
unpacked=$cache/unpacked-$(awk -F '["=]+' '$1 == "ID" { id = $2 } $1 == "VERSION_CODENAME" { name = $2 }
    END { print id "-" name }' /etc/os-release 2>/dev/null || true)

# hip_abi PREFIX: the major version of the HIP headers under PREFIX.
hip_abi() {
    awk '$2 == "HIP_VERSION_MAJOR" { print $3; found = 1; exit } END { exit !found }' \
        "$1/include/hip/hip_version.h" 2>/dev/null
}

# The prefix of the first ROCm that has both the compiler and the headers.
own_rocm() {
    local prefix on_path
    on_path=$(command -v hipcc) && on_path=$(realpath "$on_path")
    for prefix in "${ROCM_PATH:-}" "${on_path%/bin/*}" /opt/rocm "$unpacked/rocm"; do
        if [[ $prefix && -x $prefix/bin/hipcc ]] && hip_abi "$prefix" >/dev/null; then
            printf '%s\n' "$prefix"
            return
        fi
    done
    return 1
}

own_abi() {
    local prefix
    prefix=$(own_rocm) && hip_abi "$prefix"
}

# The name of the toolchain that the machine's own ROCm is, or is nearest to.
own_toolchain() {
    local prefix abi
    prefix=$(own_rocm) && abi=$(hip_abi "$prefix") || return
    if ((abi == 5)) && ! grep -qE 'HIP_VERSION_MINOR [012]$' "$prefix/include/hip/hip_version.h"; then
        abi=5.7
    fi
    printf '%s\n' "$abi"
}

# is_own TOOLCHAIN: whether the machine's own ROCm serves as that one.
is_own() { [[ $1 == "$(own_abi)" || $1 == "$(own_toolchain)" ]]; }

# Adds the programs of the machine's ROCm, and those unpacked, to PATH.
extend_path() {
    local rocm folder
    if rocm=$(own_rocm) && ! [[ $(command -v hipcc) -ef $rocm/bin/hipcc ]]; then
        PATH=$rocm/bin:$PATH
    fi
    for folder in "$unpacked"/*/bin; do
        [[ ! -d $folder || $folder == *.partial/bin ]] || PATH=$PATH:$folder
    done
}

# gpu_architectures real|LIST: the architecture of each GPU that ROCr lists, a line for each.
gpu_architectures() {
    "$checkout/build/bin/rosehip" info --gpu "$1" | sed -n 's/^  [0-9]\+  \(gfx[0-9a-f]\+\).*/\1/p'
}

readonly oldest_llvm=15

# suits_decoder_tests FOLDER
suits_decoder_tests() {
    [[ -x $1/llvm-mc && -x $1/llvm-objdump && -x $1/clang && -x $1/ld.lld ]] &&
        [[ $("$1/llvm-mc" --version) =~ LLVM\ version\ ([0-9]+) ]] &&
        ((BASH_REMATCH[1] >= oldest_llvm))
}

# llvm_bin PREFIX...: the folder of the newest suitable LLVM under the first PREFIX that has one.
llvm_bin() {
    local prefix folder
    for prefix; do
        while read -r folder; do
            if suits_decoder_tests "$folder"; then
                printf '%s\n' "$folder"
                return
            fi
        done < <(
            printf '%s\n' "$prefix"/lib/llvm-*/bin | sort -rV
            printf '%s\n' "$prefix"/{llvm/,lib64/rocm/llvm/,}bin
        )
    done 2>/dev/null
    return 1
}

own_llvm_bin() {
    if [[ ${ROSEHIP_LLVM_BIN:-} ]]; then
        printf '%s\n' "$ROSEHIP_LLVM_BIN"
    else
        llvm_bin "$(own_rocm)" /usr "$unpacked"/{rocm,llvm}/files/usr
    fi
}
