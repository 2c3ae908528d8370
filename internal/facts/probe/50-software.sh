# shellcheck shell=sh disable=SC2154,SC2086
section libraries
set -f
paths=
for line in $(ldconfig -p 2>/dev/null | grep -E '^.lib(cuda|nvidia-ml|cudart|cudnn|nccl)\.so\.[0-9.]+ \(libc6,(x86-64|AArch64)'); do
	paths=$paths${line#* => }$newline
	if [ -e "${line#* => }" ]; then row present "${line#* => }"; else row gone "${line#* => }"; fi
done
[ -z "$paths" ] || for line in $(readlink -m -- $paths); do row file "$line"; done
set +f

section toolkits
for dir in /usr/local/cuda /usr/local/cuda-[0-9]* /opt/cuda /opt/cuda-[0-9]* ${prefix:+"$prefix"/cuda-[0-9]*}; do
	if [ -L "$dir" ] || [ ! -d "$dir" ]; then continue; fi
	row toolkit "$dir"
	[ ! -x "$dir/bin/nvcc" ] || row nvcc yes
	[ ! -x "$dir/bin/cuda-uninstaller" ] || row runfile yes
	set -f
	# shellcheck disable=SC2013 # IFS is a newline
	for line in $(grep -shE -m1 '"version" *:|^CUDA Version |^#define CUDART_VERSION ' "$dir/version.json" "$dir/version.txt" "$dir/include/cuda_runtime_api.h"); do
		row version "$line"
	done
	set +f
done

section nsight
for dir in /opt/nvidia/nsight-*/[0-9]*; do
	[ ! -d "$dir" ] || printf '%s\n' "$dir"
done
# Nsight Compute's runfile leaves the update out of its folder's name.
for dir in /usr/local/NVIDIA-Nsight-Compute-[0-9]*; do
	[ -x "$dir/ncu" ] || continue
	release=$(
		set -- env -i PATH=/usr/bin:/bin HOME=/nonexistent timeout -s KILL 30 "$dir/ncu" --version
		# Any user may have installed it.
		if is_root; then set -- setsid setpriv --reuid 65534 --regid 65534 --clear-groups --no-new-privs -- "$@"; fi
		"$@" 2>/dev/null </dev/null | timeout 31 sed -n '/^Version \([0-9.]*\).*/{s//\1/p;q;}'
	)
	row "$dir" "${release:-${dir##*-}}"
done
