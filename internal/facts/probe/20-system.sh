# shellcheck shell=sh disable=SC2154
section os
if [ -r /etc/os-release ]; then show /etc/os-release; else show /usr/lib/os-release; fi

section system
printf 'uname\t' && uname -nrm
printf 'login\t' && id
printf 'boot\t' && show /proc/sys/kernel/random/boot_id
echo
[ ! -d /run/systemd/system ] || row systemd yes
row prefix "$prefix"
printf 'glibc\t' && getconf GNU_LIBC_VERSION 2>/dev/null
echo
if has gcc; then printf 'gcc\t' && gcc -dumpfullversion -dumpversion 2>/dev/null; fi
echo
for tool in apt-get dnf cmp tar xz gzip bzip2 zstd unzip which find perl gcc g++ make python3 curl dkms modprobe ldconfig \
	update-alternatives update-initramfs dracut systemctl gpasswd mokutil nvidia-smi; do
	! has "$tool" || row tool "$tool"
done
for compiler in /usr/bin/g++-[0-9]* /usr/bin/gcc[0-9]*-g++ /opt/rh/gcc-toolset-[0-9]*/root/usr/bin/g++; do
	major=${compiler#"${compiler%%[0-9]*}"}
	[ ! -x "$compiler" ] || row tool "g++-${major%%[!0-9]*}"
done
# CUDA's installer needs this library.
for library in /usr/lib/*-linux-gnu/libxml2.so.2 /usr/lib64/libxml2.so.2 /usr/lib/libxml2.so.2; do
	if [ -e "$library" ]; then row tool libxml2 && break; fi
done

section pci
for device in /sys/bus/pci/devices/*; do
	[ -r "$device/vendor" ] || continue
	read -r vendor <"$device/vendor"
	[ "$vendor" = 0x10de ] || continue
	read -r id <"$device/device"
	read -r class <"$device/class"
	driver=
	# shellcheck disable=SC3013 # every sh on Linux has -ef
	if [ "$device/driver" -ef /sys/bus/pci/drivers/nvidia ]; then driver=nvidia; elif [ -L "$device/driver" ]; then driver=$(readlink "$device/driver"); fi
	subsystem=
	if [ -r "$device/subsystem_vendor" ] && read -r vendor <"$device/subsystem_vendor" && [ "$vendor" = 0x10de ]; then
		read -r subsystem <"$device/subsystem_device"
	fi
	row "${device##*/}" "${id#0x}" "${class#0x}" "${driver##*/}" "${subsystem#0x}"
done
