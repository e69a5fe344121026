#!/usr/bin/env bash
# Builds a release into dist/. Run it through `make dist`, which sets the variables.
set -euo pipefail
cd "$(dirname "$0")/.."

: "${HELM:?}" "${VERSION:?}" "${LDFLAGS:?}" "${PLATFORMS:?}" "${IMAGE_REPOSITORY:?}"

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
rm -rf dist
mkdir dist

# The chart goes first, because it is quick to refuse a VERSION that is not semantic.
echo "==> Packaging the chart"
cp -R manifests/chart "$stage/chart"
sed "s|^  repository: .*|  repository: $IMAGE_REPOSITORY|" manifests/chart/values.yaml >"$stage/chart/values.yaml"
"$HELM" package "$stage/chart" --version "${VERSION#v}" --app-version "$VERSION" --destination dist
hack/render-install.sh "dist/fleetward-${VERSION#v}.tgz" dist/install.yaml

for platform in $PLATFORMS; do
  echo "==> Building for $platform"
  name="fleetward_${VERSION}_${platform/\//_}"
  CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} \
    go build -trimpath -ldflags "-s -w $LDFLAGS" -o "$stage/$name/" ./cmd/...
  cp LICENSE "$stage/$name/"
  tar -czf "dist/$name.tar.gz" -C "$stage" "$name"
done

cd dist
# macOS has only shasum.
sum=(sha256sum)
command -v sha256sum >/dev/null || sum=(shasum -a 256)
"${sum[@]}" -- *.tar.gz *.tgz install.yaml >checksums.txt
cat checksums.txt
