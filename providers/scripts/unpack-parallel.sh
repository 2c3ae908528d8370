# shellcheck shell=sh disable=SC2154
# Defines `extract_all SHA256 NAME...`, which makes $parts/SHA256/files of each archive, on every core.
# With GPUPROV_ARRIVING set, some are still being sent.
exit_incomplete=77 newline='
'

# Sets $pending to the archives that no worker has taken, and $next and $name to the largest of them that is here.
find_next() {
	pending='' next='' name=''
	while [ $# -gt 0 ]; do
		[ -d "$parts/$1" ] || pending="$pending$1 $2$newline"
		shift 2
	done
	[ -n "$pending" ] || return 0
	# shellcheck disable=SC2012,SC2046 # the names are hashes
	next=$(cd -- "$cache" && ls -S -- $(printf '%s' "$pending" | cut -c1-64) 2>/dev/null | head -n 1)
	name=${pending#*"$next "} name=${name%%"$newline"*}
}

# Gives up once nothing has arrived for 15 seconds: the controller may be gone.
await_arrival() {
	[ -n "${GPUPROV_ARRIVING:-}" ] || fail "${pending%%"$newline"*} is missing from the host's cache."
	received=$(ls -ln -- "$cache" 2>/dev/null) || true
	if [ "$received" = "${received_before:-}" ]; then idle=$((idle + 1)); else idle=0 received_before=$received; fi
	[ "$idle" -lt 75 ] || exit $exit_incomplete
	sleep 0.2
}

# xz unpacks one block on one core, so each core takes archives of its own.
work() {
	trap '[ $? = 0 ] || rmdir -- "$running" 2>/dev/null || true' EXIT
	idle=0
	while [ -d "$running" ] && find_next "$@" && [ -n "$pending" ]; do
		if [ -z "$next" ]; then
			await_arrival
		elif mkdir -- "$parts/$next" 2>/dev/null; then
			case $unchecked in *"$next$newline"* | *"$next") [ "$(sha256sum <"$cache/$next")" = "$next  -" ] || exit $exit_incomplete ;; esac
			extract "$cache/$next" "$name" "$parts/$next/files"
		else
			[ -d "$parts/$next" ] || fail "There is no room for $name in ${prefix%/*}."
		fi
	done
}

extract_all() {
	# Deleting this stops the workers, which works on a full disk too.
	running=$parts/running cache=$GPUPROV_STATE/cache
	mkdir -- "$parts" "$running"
	# What is in the cache already may not have been checked yet. What comes later gets its name once it has been.
	unchecked=$([ -z "${GPUPROV_ARRIVING:-}" ] || ls -- "$cache")
	workers='' count=$(nproc)
	for _ in $(seq $((count < $# / 2 ? count : $# / 2))); do
		(work "$@") &
		workers="$workers $!"
	done
	status=0
	for worker in $workers; do wait "$worker" || status=$?; done
	[ "$status" = 0 ] || exit "$status"
}
