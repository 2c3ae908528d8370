# shellcheck shell=sh disable=SC2034
# Reads the GPUs' settings. A list of settings has a line for each: the GPU's address or index, or "all"; a name; a value.
unset IFS
PATH=$PATH:/usr/sbin:/sbin
smi_seconds=120
# nvidia-smi cannot show a lock, so each one that is set is noted here.
clock_notes=/run/gpuprov-gpu-clocks

# A call that is stuck in the driver survives every signal, so it shares no stream with this shell.
smi() {
	# shellcheck disable=SC2016
	timeout -s KILL "$smi_seconds" sh -c 'output=$(nvidia-smi "$@" 2>&1); status=$?; printf "%s\n" "$output"; exit $status' sh "$@" </dev/null
}

query_gpus() {
	fields=pci.bus_id,index,name,power.limit,power.min_limit,power.max_limit,power.default_limit,ecc.mode.current,ecc.mode.pending
	fields=$fields,mig.mode.current,mig.mode.pending,compute_mode,persistence_mode,accounting.mode,clocks.current.graphics,clocks.max.graphics
	answer=$(smi "--query-gpu=$fields$1" --format=csv,noheader,nounits)
}

# read_gpus sets $gpus and the lists of instances, or else $problem.
read_gpus() {
	gpus='' instances='' computes='' problem=''
	if [ ! -e /proc/driver/nvidia/version ]; then
		problem='the driver is not loaded'
		return 1
	fi
	# Application clocks are deprecated, and a field that nvidia-smi does not know fails the whole query.
	query_gpus ,clocks.applications.memory,clocks.applications.graphics,clocks.default_applications.memory,clocks.default_applications.graphics ||
		[ $? != 2 ] || query_gpus '' || true
	gpus=$(printf '%s\n' "$answer" | sed -n '/^[0-9A-F]*:[0-9A-F]*:[0-9A-F]*\.[0-9], /I!d
		s/^0000\(....:\)/\1/; s/\[[^]]*\]/-/g; s|N/A|-|g; s/Enabled/on/g; s/Disabled/off/g; s/, /,/g; s/[^-A-Za-z0-9:.,]/_/g; s/,/ /g; s/.*/\L&/p')
	if [ -z "$gpus" ]; then
		problem="nvidia-smi says: $(printf '%s\n' "$answer" | sed -n '/./{p;q}')"
		[ -n "$answer" ] || problem="nvidia-smi did not answer within $smi_seconds seconds"
		return 1
	fi
	by_daemon='' any_mig=''
	! daemon_sets_persistence || by_daemon=yes
	while read -r _ _ _ _ _ _ _ _ _ mig_mode _; do [ "$mig_mode" != on ] || any_mig=yes; done <<-END
		$gpus
	END
	[ -z "$any_mig" ] || read_instances
}

# Rows of $instances are: GPU, start, profile, id. Rows of $computes are: GPU, parent's id, name, profile id.
read_instances() {
	answer=$(smi mig -lgi) || true
	instances=$(printf '%s\n' "$answer" | sed -n 's/^| *\([0-9]*\)  *MIG \([^ ]*\)  *[0-9]*  *\([0-9]*\)  *\([0-9]*\):.*/\1 \4 \2 \3/p' | sort -k2,2n)
	if [ -n "$instances" ]; then
		answer=$(smi mig -lci) || true
		computes=$(printf '%s\n' "$answer" | sed -n 's/^| *\([0-9][0-9]*\)  *\([0-9]*\)  *MIG \([^ ]*\)  *\([0-9]*\).*/\1 \2 \3 \4/p')
	fi
	case $computes$answer in [0-9]* | *'found: Not Found'*) ;; *) instances=unknown ;; esac
}

# Sets $mig to off, on, unknown, - or a list of PROFILE:START. After a slash come the compute instances, unless one fills it.
find_layout() {
	mig=$mig_mode
	[ "$mig" = on ] || return 0
	[ "$instances" != unknown ] || mig=unknown
	while read -r gpu start profile id; do
		[ "$gpu" = "$index" ] || continue
		parts=/
		while read -r gpu parent part_name part; do
			case $gpu:$parent:$part_name in
			"$index:$id":[0-9]c.*) parts=/$part+${parts#/} parts=${parts%+} ;;
			"$index:$id":*) parts='' ;;
			esac
		done <<-END
			$computes
		END
		mig=${mig#on},$profile:$start$parts mig=${mig#,}
	done <<-END
		$instances
	END
}

# driver_load tells one load of the driver from the next: the kernel numbers a module's directory anew each time.
driver_load() { { stat -c %i /sys/module/nvidia; cat /proc/sys/kernel/random/boot_id /proc/driver/nvidia/version; } 2>/dev/null | cksum | cut -d' ' -f1; }

# Sets $clocks to the lock that was noted, unless the GPU shows that it has been lost.
find_clock_lock() {
	clocks=off
	[ -r "$clock_notes/$address" ] && [ "$persistence" = on ] || return 0
	read -r noted load <"$clock_notes/$address" && [ "$load" = "$(driver_load)" ] || return 0
	# The GPU takes the nearest of its steps, which are 15 MHz apart.
	if [ "$clock" = - ] || [ "$clock" -le $((${noted#*,} + 15)) ]; then clocks=$noted; fi
}

# each_gpu COMMAND... runs it with each GPU's readings in variables.
each_gpu() {
	while read -r address index model power_limit power_min power_max power_default ecc ecc_next mig_mode mig_next compute_mode \
		persistence accounting clock clock_max memory_clock graphics_clock default_memory_clock default_graphics_clock <&4; do
		application_clocks=$memory_clock,$graphics_clock
		find_layout
		find_clock_lock
		"$@"
	done 4<<-END
		$gpus
	END
}

# The Operator's MIG manager enforces the node's label. Its pod's log directory shows it even before the pod has started.
operator_owns_mig() {
	for directory in /var/log/pods/*_nvidia-mig-manager-*; do [ ! -d "$directory" ] || return 0; done
	[ -d /var/lib/kubelet ] && grep -qsx nvidia-mig-mana /proc/[0-9]*/comm
}

daemon_sets_persistence() {
	for file in /run/nvidia-persistenced/*pid; do
		[ -r "$file" ] || continue
		read -r pid <"$file" || true
		if [ -d "/proc/${pid:-none}" ] && ! grep -qsz -e --no-persistence-mode "/proc/$pid/cmdline"; then return 0; fi
	done
	return 1
}

# each_volatile COMMAND... gives it the name and value of each setting that one GPU would lose with its driver.
each_volatile() {
	[ "$power_limit" = "$power_default" ] || [ "$power_limit" = - ] || "$@" power_limit "$power_limit"
	[ "$clocks" = off ] || "$@" clocks "$clocks"
	case $application_clocks in "$default_memory_clock,$default_graphics_clock" | *-*) ;; *) "$@" application_clocks "$application_clocks" ;; esac
	case $compute_mode in default | -) ;; *) "$@" compute_mode "$compute_mode" ;; esac
	[ "$accounting" != on ] || "$@" accounting on
	[ "$persistence" != on ] || [ -n "$by_daemon" ] || "$@" persistence on
	if [ "$mig_mode" = on ] && ! operator_owns_mig; then
		if [ "$mig" = unknown ]; then "$@" mig on; else "$@" mig "$mig"; fi
	fi
}

print_volatile() { each_volatile echo "$address"; }
