# shellcheck shell=bash disable=SC2154
# Lays a build out as an installation, which works wherever it is moved. Needs common.sh.

# version_of BUILD
version_of() { "$1/bin/rosehip" --version | cut -d ' ' -f 2; }

# fill_in TEMPLATE NAME=VALUE...: prints packaging/TEMPLATE with each @NAME@ replaced.
fill_in() {
    local text setting
    text=$(<"$checkout/packaging/$1")
    for setting in "${@:2}"; do
        text=${text//"@${setting%%=*}@"/"${setting#*=}"}
    done
    printf '%s\n' "$text"
}

# lay_out BUILD FOLDER
lay_out() {
    local build=$1 to=$2 lib=$2/lib/rosehip doc=$2/share/doc/rosehip file abi values
    for file in bin/rosehip lib/libamdhip64.so lib/librosehip-{softgpu,loader}.so third-party-licenses.txt; do
        [[ -f $build/$file ]] || die "$build/$file is missing; run 'make' first"
    done
    mkdir -p "$to"/{bin,include,lib/{cmake/rosehip,pkgconfig}} "$lib" "$doc" \
        "$to"/share/{bash-completion/completions,fish/vendor_completions.d,rosehip,zsh/site-functions}

    # The libraries get a folder of their own, which no loader searches.
    strip --strip-debug "$build/bin/rosehip" -o "$to/bin/rosehip"
    for file in "${abis[@]/#/libamdhip64.so.}" librosehip-{softgpu,loader}.so; do
        strip --strip-debug "$build/lib/$file" -o "$lib/$file"
    done
    cp -RP "$build"/lib/{libamdhip64.so,rosehip-abi?} "$lib"
    cp "$checkout"/include/*.h "$to/include"

    abi=$(readlink "$lib/libamdhip64.so")
    values=(VERSION="$(version_of "$build")" ABI="${abi##*.}" ABIS="${abis[*]}")
    fill_in rosehip.pc.in "${values[@]}" >"$to/lib/pkgconfig/rosehip.pc"
    for file in rosehip-config{,-version}.cmake; do
        fill_in "$file.in" "${values[@]}" >"$to/lib/cmake/rosehip/$file"
    done
    cp "$checkout/packaging/debian-12.cmake" "$to/share/rosehip"

    "$to/bin/rosehip" completions bash >"$to/share/bash-completion/completions/rosehip"
    "$to/bin/rosehip" completions fish >"$to/share/fish/vendor_completions.d/rosehip.fish"
    "$to/bin/rosehip" completions zsh >"$to/share/zsh/site-functions/_rosehip"

    cp -R "$checkout"/{LICENSE,README.md,docs} "$build/third-party-licenses.txt" "$doc"
    # The sources alone, whatever was built among them.
    (cd "$checkout" && find examples -name 'build*' -prune -o -type f \
        \( -name '*.hip' -o -name '*.[ch]pp' -o -name CMakeLists.txt \) -print0 | tar -c --null -T -) |
        tar -x --no-same-owner -C "$doc"
    chmod -R u=rwX,go=rX,g-s "$to"
}
