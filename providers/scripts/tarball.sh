# shellcheck shell=sh disable=SC2154
# The list holds the SHA-256 and the name of each archive.
: "${expect?}" "${omit?}" "$@"
begin_staging
parts=$staging/parts
extract_all "$@"
while [ $# -gt 0 ]; do
	lay_over "$parts/$1/files" "$2" "$tree"
	# Links that are harmless in each archive can add up to one that is not.
	refuse_escapes "$2" "$tree"
	shift 2
done
delete_tree "$parts"
printf '%s\n' "$omit" | while IFS= read -r pattern; do
	# shellcheck disable=SC2086
	[ -z "$pattern" ] || rm -f -- "$tree"/$pattern
done
finish_staging "$expect"
