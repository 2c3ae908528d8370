# shellcheck shell=sh
# other_writer PATH... prints the first file or directory through which a user other than root could change what a path
# holds, a tab, and a sentence that says how. It fails if there is none. A final slash takes in a directory's entries.
other_writer() (
	set +ef
	for rest; do
		shift
		at='' links=0 asked=$rest
		while [ -n "$rest" ]; do
			part=${rest%%/*}
			rest=${rest#"$part"} && rest=${rest#/}
			case $part in '' | .) continue ;; ..) at=${at%/*} && continue ;; esac
			next=$at/$part/${rest%%/*}
			# shellcheck disable=SC3067 # every sh on Linux has -k and -O
			if [ -L "$at/$part" ] && [ $((links += 1)) -le 40 ]; then
				rest=$(readlink -- "$at/$part")/$rest
				case $rest in /*) at='' ;; esac
			elif [ -k "$at/$part" ] && [ -O "$at/$part" ] && [ -n "${rest%%/*}" ] && [ -e "$next" ] && [ ! -L "$next" ]; then
				# In a directory such as /tmp, only an entry's owner can replace it.
				at=$at/$part
			else
				at=$at/$part && set -- "$@" "$at"
			fi
		done
		case $asked in */) set -- "$@" "$at"/* ;; esac
	done
	IFS='
'
	set -f
	for row in $(stat -L -c '%u %A %g %n' -- / "$@" 2>/dev/null); do
		case $row in 0\ ?????-??-*) continue ;; esac
		place=${row#* * * }
		case $row in
		0\ ????????w*) how="everyone can write $place" ;;
		0\ ??????????\ 0\ *)
			# The group is root's own, but its mode is also the mask of an access list, which ls marks.
			case $(ls -ldL -- "$place") in ??????????+*) how="an access list lets others write $place" ;; *) continue ;; esac
			;;
		0\ *)
			group=$(stat -L -c %G -- "$place")
			# Debian once gave /usr/local to the group staff, which starts empty.
			case $(getent group -- "$group") in staff:*:50:) continue ;; esac
			how="the group $group can write $place"
			;;
		*) how="$place belongs to $(stat -L -c %U -- "$place") (uid ${row%% *})" ;;
		esac
		printf '%s\t%s\n' "$place" "$how"
		exit 0
	done
	exit 1
)

# is_root takes no fork.
# shellcheck disable=SC3067
is_root() { [ -O / ]; }

# require_root_only WHAT PATH... ends the script if it runs as root and another user could change one of the paths.
require_root_only() {
	is_root || return 0
	refused=$1
	shift
	writer=$(other_writer "$@") || return 0
	printf 'Root does not %s, because %s. Make it writable by root alone.\n' "$refused" "${writer#*	}" >&2
	exit 1
}

# require_root_only_program PROGRAM also looks at the rest of its installation, which it may start or load.
require_root_only_program() {
	is_root || return 0
	installation=$(readlink -f -- "$1") && installation=${installation%/*} && installation=${installation%/bin}
	case $installation in '' | /usr | /usr/sbin | /usr/local) installation=$1 ;; esac
	require_root_only "run $1" "$1" "$(find "$installation" ! -type l \( ! -uid 0 -o -perm -002 -o -perm -020 ! -gid 0 \) -print -quit 2>/dev/null)"
}
