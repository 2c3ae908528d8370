# shellcheck shell=sh disable=SC2034,SC2086,SC2154
# installArgs in package providers describes these.
: "${verb?}" "${name?}" "${install?}" "${remove?}" "${reinstall?}" "${automatic?}" "${keep?}" "${bundled?}"
IFS='
'
set -f
export DEBIAN_FRONTEND=noninteractive APT_LISTCHANGES_FRONTEND=none NEEDRESTART_MODE=l NEEDRESTART_SUSPEND=1

lock_holders() { locking /var/lib/dpkg/lock-frontend /var/lib/dpkg/lock /var/lib/apt/lists/lock; }
lock_refusal='Could not get lock|locked by another process'
if [ "$verb" = await-lock ]; then
	await_lock
	exit 0
fi

# A directory of its own keeps the downloads from apt's cleaning until the switch.
archives=$GPUPROV_STATE/packages/${name:-unfinished}
mkdir -p "$archives/partial"

cat >"$GPUPROV_WORK/apt.conf" <<EOF
Dir::Cache::Archives "$archives";
APT::Get::Assume-Yes "true";
APT::Get::allow-downgrades "true";
APT::Get::allow-change-held-packages "true";
APT::Get::AutomaticRemove "false";
APT::Get::Purge "true";
APT::Install-Recommends "false";
Acquire::Retries "3";
DPkg::Options { "--force-confdef"; "--force-confold"; };
DPkg::Lock::Timeout "0";
Dpkg::Use-Pty "false";
quiet "1";
EOF
if [ -n "${GPUPROV_CA:-}" ]; then
	# apt downloads as the user _apt, who cannot read the step's private directory.
	printf '%s\n' "$GPUPROV_CA" | cat - /etc/ssl/certs/ca-certificates.crt >"$archives/ca.pem" 2>/dev/null || true
	printf 'Acquire::https::CAInfo "%s";\n' "$archives/ca.pem" >>"$GPUPROV_WORK/apt.conf"
fi

for wanted in ${bundled#-}; do
	grep -qsx "SHA256: $wanted" "$archives/bundle/Packages" || add_package_file "$archives/bundle" "$GPUPROV_STATE/cache/$wanted"
done
own_sources=$GPUPROV_WORK/rollback.list
repo_sources "$rollback_repos" ${bundled:+"$archives/bundle"} >"$own_sources"
if [ -n "$bundled" ]; then
	mkdir -p "$archives/lists/partial"
	cat >>"$GPUPROV_WORK/apt.conf" <<EOF
Dir::Etc::SourceList "$own_sources";
Dir::Etc::SourceParts "/dev/null";
Dir::State::Lists "$archives/lists";
Dir::Cache::pkgcache "";
Dir::Cache::srcpkgcache "";
EOF
elif [ -s "$own_sources" ]; then
	cat "$own_sources" /etc/apt/sources.list >"$GPUPROV_WORK/sources.list" 2>/dev/null || true
	printf 'Dir::Etc::SourceList "%s";\n' "$GPUPROV_WORK/sources.list" >>"$GPUPROV_WORK/apt.conf"
fi

apt_get() { patiently apt-get -c "$GPUPROV_WORK/apt.conf" "$@"; }
apt_mark() { apt-mark -c "$GPUPROV_WORK/apt.conf" "$@"; }
# Each step reads the rollback repositories anew, so that apt keeps no list of one that is deleted later.
forget_own_sources() { find /var/lib/apt/lists -name '*_gpuprov_shelf_*' -delete || true; }
trap forget_own_sources EXIT
read_own_sources() {
	# The host's hooks are for its own lists.
	printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >"$GPUPROV_WORK/no-hooks.conf"
	[ ! -s "$own_sources" ] ||
		apt_get -c "$GPUPROV_WORK/no-hooks.conf" -o Dir::Etc::SourceList="$own_sources" -o Dir::Etc::SourceParts=/dev/null -o APT::Get::List-Cleanup=false update
}
finish_dpkg() {
	drop_unfinished_builds "$install$remove$reinstall$(dpkg --audit 2>/dev/null || true)"
	patiently dpkg --force-confdef --force-confold --configure -a
}

# A failed DKMS build says only where its log is.
explain() {
	log=$(sed -n 's/^Consult \(.*make\.log\) for more information.*/\1/p' "$GPUPROV_WORK/output" | tail -n 1)
	[ ! -f "$log" ] || grep -E -m 12 'error[ :]|ERROR:|\*\*\*' "$log" | cut -c1-240 >&2
	exit 1
}

if [ "$verb" = finish ]; then
	await_lock
	finish_dpkg || true
	read_own_sources
	apt_get --no-remove --fix-broken install || explain
	delete_tree "$archives"
	exit 0
fi

changes=$install
for package in $remove; do changes=$changes$IFS$package-; done

# In one request, since a package to reinstall can depend on one that changes.
download() { apt_get "$@" -o Debug::NoLocking=true --download-only ${reinstall:+--reinstall} install $changes $reinstall; }

# Reading the lists takes seconds, so the driver's switch gets them as its download found them, with apt's cache.
snapshot=$archives/snapshot
take_snapshot() {
	mkdir -p "$snapshot/partial"
	find /var/lib/apt/lists -maxdepth 1 -name '*_*' -exec ln -t "$snapshot" {} + || return
	cat "$own_sources" /etc/apt/sources.list >"$snapshot/sources.list"
	cat >"$snapshot/apt.conf" <<-EOF || return
		Dir::Etc::SourceList "$snapshot/sources.list";
		Dir::State::Lists "$snapshot";
		Dir::Cache::pkgcache "";
		Dir::Cache::srcpkgcache "$snapshot/srcpkgcache.bin";
	EOF
	# This builds the cache, and proves that the snapshot has every package.
	download -c "$snapshot/apt.conf"
}

if [ -n "$install$reinstall" ] && { [ "$verb" = download ] || [ ! -f "$archives/downloaded" ]; }; then
	rm -f "$archives/downloaded"
	delete_tree "$snapshot"
	# One broken repository that these packages do not come from is no reason to stop.
	apt_get update || true
	download
	keep_packages "$name" "$keep"
	if [ "$verb" = download ] && [ -n "$keep" ] && [ -z "$bundled" ]; then take_snapshot >/dev/null 2>&1 || delete_tree "$snapshot"; fi
	: >"$archives/downloaded"
elif [ -n "$install$reinstall" ]; then
	if [ -d "$snapshot" ]; then cat "$snapshot/apt.conf" >>"$GPUPROV_WORK/apt.conf"; else read_own_sources; fi
fi
if [ "$verb" = download ]; then
	forget_own_sources
	# The host's own cache is now out of date, and writing a pin in the switch would wait for a new one.
	[ -n "$bundled" ] || apt-cache gencaches >/dev/null 2>&1 || true
	exit 0
fi

await_lock
require_idle
# If dpkg cannot finish, the transaction below may be what mends it.
finish_dpkg || true
refuse_unplanned() {
	unplanned=$(apt-get -c "$GPUPROV_WORK/apt.conf" -o APT::Get::Remove=true -s install $changes | sed -n 's/^\(Remv\|Purg\) \([^ :]*\).*/\2/p' |
		grep -vxF -e "$(printf '%s\n' $remove | cut -d: -f1)" || true)
	[ -z "$unplanned" ] || fail "The host has changed since the plan was made: apt would now remove" $unplanned
}
# A simulation takes seconds. Where nothing is to go, apt's own refusal serves.
if [ -n "$remove" ]; then refuse_unplanned; else echo 'APT::Get::Remove "false";' >>"$GPUPROV_WORK/apt.conf"; fi
require_idle
[ "$verb" != install-and-claim ] || claim
# What stays of a metapackage's software, such as the driver that came with cuda, must outlive the next autoremove.
if [ -n "$remove" ]; then
	# shellcheck disable=SC2016
	needed=$(dpkg-query -W -f '${Depends},${Recommends}\n' $remove 2>/dev/null | tr ',|' '\n' | sed 's/^ *//; s/[ :].*//' |
		grep -E 'nvidia|cuda|cudnn|nccl|nsight|^(dkms|build-essential|g\+\+)$' | grep -vxF -e "$remove" || true)
	exposed=$(apt_mark showauto | grep -xF -e "$needed" || true)
	[ -z "$exposed" ] || patiently apt_mark -qq manual $exposed
fi
# No base package owns /opt, so dpkg deletes it with the last package that has files there.
[ -d /opt ] && had_opt=yes || had_opt=''
if [ -n "$changes" ] && ! apt_get install $changes; then
	! grep -q 'remove is disabled' "$GPUPROV_WORK/output" || refuse_unplanned
	{ has excuse_failure && excuse_failure apt_get install $changes; } || explain
fi
[ -z "$had_opt" ] || mkdir -p /opt
[ -z "$reinstall" ] || apt_get --reinstall install $reinstall || explain
[ -z "$automatic" ] || patiently apt_mark -qq auto $automatic
delete_tree "$archives"
tidy_repos "$name" "$keep"
[ "$verb" != remove-and-release ] || release
