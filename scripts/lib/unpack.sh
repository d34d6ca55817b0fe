# shellcheck shell=bash
# Makes packages usable without installing them, for those who are not root.
# Needs common.sh and apt.sh.
#
# The result is a prefix like /opt/rocm: bin, include and lib lead into files/, the packages' tree.

# The parts of a compiler find each other by relative paths, so the tree gets all of them, even
# those that the machine has.
readonly compiler_parts='clang|llvm|^lld|hip|hsa|rocm|comgr|^(g\+\+|gcc|cpp)|^lib(gcc|stdc\+\+)-.*-dev$'

# download_into FOLDER PACKAGE...: the packages, and what they need that the machine lacks.
download_into() {
    local folder=$1 needed names size
    shift
    needed=$(with_dependencies "$@" patchelf)
    mapfile -t names < <({
        grep -E "$compiler_parts|^patchelf$" <<<"$needed" || true
        grep -vxFf <(installed_packages) <<<"$needed" || true
    } | sort -u)
    size=$(cd "$folder" && apt-get "${private_apt[@]}" download --print-uris "${names[@]}" | download_size)
    say "Downloading $* with apt: $size"
    (cd "$folder" && quietly apt-get "${private_apt[@]}" download "${names[@]}")
}

# mend_links TREE: each link leads to the tree's file if there is one, and else to the machine's.
mend_links() {
    local tree=$1 link target folder
    while IFS= read -rd '' link; do
        target=$(readlink "$link")
        folder=${link%/*}
        [[ $target == /* ]] || target=$(realpath -ms "${folder#"$tree"}/$target")
        if [[ -e $tree$target || -L $tree$target ]]; then
            ln -sfn "$(realpath -ms --relative-to="$folder" "$tree$target")" "$link"
        else
            ln -sfn "$target" "$link"
        fi
    done < <(find "$tree" -name doc -prune -o -type l -print0)
}

# add_run_path TREE PATH: programs and libraries then need no LD_LIBRARY_PATH to find each other.
add_run_path() {
    local tree=$1 run_path=$2 patchelf=$1/usr/bin/patchelf file
    while IFS= read -rd '' file; do
        if [[ $file != "$patchelf" && $("$patchelf" --print-needed "$file" 2>/dev/null) ]]; then
            "$patchelf" --add-rpath "$run_path" "$file"
        fi
    done < <(find "$tree" -name lib32 -prune -o -path '*/clang/*/lib' -prune -o \
        -type f \( -perm -u+x -o -name '*.so*' \) -print0)
}

# unpack_packages PREFIX 'PROGRAM...' 'PACKAGE...' FOLDER: fills FOLDER, which will become PREFIX.
unpack_packages() {
    local prefix=$1 folder=$4 programs packages libraries file program
    read -ra programs <<<"$2"
    read -ra packages <<<"$3"
    libraries=lib/$(uname -m)-linux-gnu

    mkdir "$folder"/{bin,downloads,files}
    download_into "$folder/downloads" "${packages[@]}"
    say "Unpacking into $prefix"
    for file in "$folder"/downloads/*.deb; do
        dpkg-deb --extract "$file" "$folder/files"
    done
    rm -r "$folder/downloads"
    # Some versions of hipcc call the compiler without its version, and some with.
    for file in "$folder"/files/usr/lib/llvm-*/bin/clang{,++}; do
        [[ ! -e $file ]] || ln -sfr "$file" "$folder/files/usr/bin/${file##*/}"
    done
    mend_links "$folder/files"
    add_run_path "$folder/files" "$prefix/files/usr/$libraries:$prefix/files/$libraries"

    ln -s files/usr/include "$folder/include"
    ln -s "files/usr/$libraries" "$folder/lib"
    for program in "${programs[@]}"; do
        case $program in
        hipcc | hipconfig) cp "$checkout/scripts/lib/unpacked-hipcc" "$folder/bin/$program" ;;
        *) ln -s "../files/usr/bin/$program" "$folder/bin/$program" ;;
        esac
    done
}
