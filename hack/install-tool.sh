#!/usr/bin/env bash
# Installs a tool that hack/tools/go.mod pins, at the path given.
set -euo pipefail

target=$1
name=$(basename "$target")
cd "$(dirname "$0")/tools"
package=$(go list tool | grep "/$name\$")

# The linter takes minutes to build, and conda-forge has the same versions.
from_conda_forge() {
  local version prefix=$target.conda
  version=$(go list -f '{{.Module.Version}}' "$package")
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$name=${version#v}" &&
    install "$prefix/bin/$name" "$target" &&
    rm -rf "$prefix"
}

echo "==> Installing $name"
if [[ $name != golangci-lint ]] || ! command -v micromamba >/dev/null || ! from_conda_forge; then
  go build -o "$target" "$package"
fi
