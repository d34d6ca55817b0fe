# shellcheck shell=bash
# Finds the machine's own ROCm. Needs common.sh.

# hip_abi PREFIX: the major version of the HIP headers under PREFIX.
hip_abi() {
    awk '$2 == "HIP_VERSION_MAJOR" { print $3; found = 1; exit } END { exit !found }' \
        "$1/include/hip/hip_version.h" 2>/dev/null
}

# The prefix of the first ROCm that has both the compiler and the headers.
own_rocm() {
    local prefix on_path
    on_path=$(command -v hipcc) && on_path=$(realpath "$on_path")
    for prefix in "${ROCM_PATH:-}" "${on_path%/bin/*}" /opt/rocm; do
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

# llvm_bin PREFIX...: the folder of the newest LLVM under the first PREFIX that has the tools
# which the decoder is tested against.
llvm_bin() {
    local prefix folder
    for prefix; do
        while read -r folder; do
            if [[ -x $folder/llvm-mc && -x $folder/llvm-objdump ]]; then
                printf '%s\n' "$folder"
                return
            fi
        done < <(printf '%s\n' "$prefix"/lib/llvm-*/bin | sort -rV; printf '%s\n' "$prefix"/{llvm/,}bin)
    done
    return 1
}
