# shellcheck shell=sh disable=SC2154,SC2086
section paths
if asked path; then
	set -f
	present='' files='' links=''
	for name in $names; do
		row asked "$name"
		if [ -L "$name" ]; then
			links=$links$name$newline
		elif [ -e "$name" ]; then
			present=$present$name$newline
			[ ! -f "$name" ] || files=$files$name$newline
		fi
	done
	[ -z "$links" ] || targets=$(readlink -- $links) ends=$(readlink -m -- $links)
	for name in $links; do
		printf 'link\t%s\t%s\t%s\n' "$name" "${targets%%"$newline"*}" "${ends%%"$newline"*}"
		targets=${targets#*"$newline"} ends=${ends#*"$newline"}
	done
	[ -z "$present" ] || stat --printf 'stat\t%n\t%F\t%a\t%u\t%Y\n' -- $present
	# With -z, sha256sum leaves names unescaped.
	[ -z "$files" ] || sha256sum -z -- $files | tr '\0' '\n'
	set +f
fi

for database in user:passwd group:group; do
	section "${database%:*}s"
	asked "${database%:*}" || continue
	set -f
	for name in $names; do row asked "$name"; done
	getent -- "${database#*:}" $names
	set +f
done

section services
if asked service && has systemctl; then
	# systemctl is slow to start. is-active gives a line for each unit, and is-enabled may skip or reorder them.
	set -f
	actives='' all_enabled=''
	[ ! -d /run/systemd/system ] || actives=$(systemctl is-active -- $names 2>/dev/null)$newline
	for name in $names; do all_enabled=${all_enabled}enabled$newline; done
	states=$(systemctl is-enabled -- $names 2>/dev/null)
	for name in $names; do
		if [ "$states$newline" = "$all_enabled" ]; then
			enabled=enabled
		elif [ "$name$newline" = "$names" ]; then
			enabled=$states
		else
			enabled=$(systemctl is-enabled -- "$name" 2>/dev/null)
		fi
		row "$name" "$enabled" "${actives%%"$newline"*}"
		actives=${actives#*"$newline"}
	done
	set +f
fi

section sysctls
if asked sysctl; then
	for name in $names; do
		file=/proc/sys rest=$name.
		while [ -n "$rest" ]; do file=$file/${rest%%.*} rest=${rest#*.}; done
		# Some files of /proc/sys end after the first read, and the shell reads byte by byte.
		row "$name" "$(cat "$file" 2>/dev/null)"
	done
fi
