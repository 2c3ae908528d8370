# shellcheck shell=sh disable=SC2034
# The probe only reads. It prefers builtins, since on a converged host each fork shows in the time of a plan.
# Each of "$@" is a question, TOPIC:NAME.
: "${prefix?}" "${package_patterns?}" "$@"
tab='	'
newline='
'
IFS=$newline
PATH=$PATH:/usr/sbin:/sbin
case $prefix in \~/*) prefix=$HOME/${prefix#\~/} ;; esac
state=/var/lib/gpuprov
[ -z "$prefix" ] || state=$prefix/.gpuprov
questions="$*"

show() {
	[ -r "$1" ] || return 0
	while IFS= read -r line || [ -n "$line" ]; do printf '%s\n' "$line"; done <"$1"
}
# Sets $names to the lines that were asked about a topic, each once.
asked() {
	names=
	set -f
	for question in $questions; do
		case $question in "$1":*) ;; *) continue ;; esac
		case $newline$names in *"$newline${question#*:}$newline"*) ;; *) names=$names${question#*:}$newline ;; esac
	done
	set +f
	[ -n "$names" ]
}
