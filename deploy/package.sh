#!/usr/bin/env bash
# Builds the Debian packages pfleet, pfleet-agent and pfleet-aggregator into build-deb.
#
#   deploy/package.sh [REVISION]    the part of their version after the dash; default 1
set -euo pipefail
cd "$(dirname "$0")/.."

revision=${1:-1}
if (($# > 1)) || [[ ! $revision =~ ^[0-9][0-9a-z.+~]*$ ]]; then
    echo "usage: deploy/package.sh [REVISION]" >&2
    exit 2
fi
version=$(sed -n 's/^project(pfleet VERSION \([0-9.]*\).*/\1/p' CMakeLists.txt)-$revision
work=build-deb/work

deploy/setup.sh --no-build debhelper

# debhelper wants debian/ at the top of a tree, so it gets a tree of links. The objects stay.
umask 022
rm -rf "$work/debian" build-deb/pfleet*
mkdir -p "$work"
cp -r deploy/debian "$work"
cp deploy/systemd/* "$work/debian"
folders=(*/CMakeLists.txt)
ln -sfrt "$work" CMakeLists.txt deploy docs "${folders[@]%/*}"
cat >"$work/debian/changelog" <<END
pfleet ($version) unstable; urgency=medium

  * Built by deploy/package.sh.

 -- $(sed -n 's/^Maintainer: //p' deploy/debian/control)  $(date -R -d "@${SOURCE_DATE_EPOCH:-$EPOCHSECONDS}")
END

if ! (cd "$work" && dpkg-buildpackage --build=binary --no-sign --no-pre-clean) >build-deb/log 2>&1; then
    tail -n 20 build-deb/log | cut -c -200 >&2
    echo "package: the build failed; all its output is in build-deb/log" >&2
    exit 1
fi
ls build-deb/*.deb
