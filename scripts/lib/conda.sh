# shellcheck shell=bash
# Gets packages from conda-forge. Needs common.sh.

conda_client() {
    local client
    for client in micromamba mamba conda; do
        have $client && echo $client && return
    done
    return 1
}

# conda_create PACKAGE... FOLDER: installs the packages there.
conda_create() {
    local folder=${*: -1} client
    client=$(conda_client) || die "getting ${*:1:$#-1} takes micromamba, mamba or conda; see docs/installing.md"
    say "Downloading ${*:1:$#-1} from conda-forge"
    rmdir "$folder"
    quietly "$client" create --yes --prefix "$folder" --override-channels --channel conda-forge "${@:1:$#-1}"
}
