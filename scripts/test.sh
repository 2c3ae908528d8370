#!/bin/sh
# Sets up a tier and runs its tests, with those of the tiers that CI runs.
# Usage: test.sh node|slow|genuine|vm|bench GO_TEST_ARGUMENT...
set -eu
cd "$(dirname "$0")/.."
umask 022 # the users of a node read files that the test bed writes
tier=$1
shift

if [ "$(id -u)" -ne 0 ]; then
	if [ "$tier" = slow ] || [ "$tier" = genuine ] || [ "$tier" = vm ] || [ "${CI:-}" = true ]; then
		echo "The $tier tier needs root." >&2
		exit 1
	fi
	status=0
	go test -short "$@" || status=$?
	echo "Ran the unit tier only. Left out, because they need root: every test on a node (providers, end to end)."
	exit "$status"
fi

scripts/setup.sh "$tier"
caches="toolchain el" limit=40m
case $tier in
genuine | vm) caches="$caches $tier" limit=120m ;;
slow) limit=180m ;;
bench) caches="$caches genuine" limit=120m tier=genuine ;;
esac
# shellcheck disable=SC2086 # a list of words
go run ./internal/testbed/cmd/warm $caches
# `make lint` runs go vet. Go's test cache cannot see the binary that tests build, or a node's tree.
# A node test waits for part of its time, so one more runs than there are cores.
GPUPROV_TESTBED_TIERS=$tier exec go test -vet=off -count=1 -parallel $(($(nproc) + 1)) -timeout "$limit" "$@"
