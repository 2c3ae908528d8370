package e2e

import (
	"fmt"
	"testing"

	"github.com/gpuprov/gpuprov/internal/testbed"
	"github.com/gpuprov/gpuprov/internal/testbed/standin"
)

// interruptUnpack leaves dpkg as a power cut does while it unpacks driver $1: its journal has the packages that were
// unpacked, and the status file, which is all that apt reads, does not.
const interruptUnpack = `cp /var/lib/dpkg/status /root/status; mkdir -p /root/updates; n=0
	for file in /var/lib/gpuprov/shelf/driver/"$1"/*.deb; do
		name=$(dpkg-deb --field "$file" Package)
		[ "$name" != nvidia-kernel-support ] || continue
		dpkg --unpack "$file"
		dpkg-query -s "$name" >"/root/updates/000$n"; n=$((n + 1))
	done
	mv /root/status /var/lib/dpkg/; mv /root/updates/* /var/lib/dpkg/updates/`

// interruptModuleInstall leaves DKMS as a full disk does: a module is cut short, and none is marked as installed.
const interruptModuleInstall = `truncate -s 100 "$(modinfo -n nvidia-uvm)"; rm /var/lib/dkms/nvidia*/kernel-*`

func driverAt(version string) string { return fmt.Sprintf("driver { version = %q }", version) }

func TestRecoversFromAnInterruptedDpkg(t *testing.T) {
	p := startPackageLab(t, testbed.Options{Layer: testbed.ToolchainLayer()}, imageOfA100)
	p.node.MustRun(standin.InstantKbuild(t))
	p.publish(standin.CUDARepo{Distro: "debian12", Drivers: []standin.Driver{{Version: earlierDriver}, {Version: laterDriver}}})
	p.apply(driverAt(earlierDriver))
	p.apply(driverAt(laterDriver))
	const noLists = `test -z "$(find /var/lib/apt/lists -name '*gpuprov*')"`
	if left := p.node.Run(noLists); left.Code != 0 {
		t.Error("apt keeps lists of the rollback repositories")
	}
	const whole = `test -z "$(dpkg --audit)"; at ` + earlierDriver + " libcuda1 nvidia-kernel-support nvidia-kernel-open-dkms"

	p.node.MustRun(interruptUnpack, earlierDriver)
	p.apply(driverAt(earlierDriver))
	p.holds(whole)

	// The admin gives up an upgrade that was interrupted.
	p.node.MustRun(interruptUnpack, laterDriver)
	p.apply(driverAt(earlierDriver))
	p.holds(whole)

	p.node.MustRun(interruptModuleInstall)
	p.Expect(0, "remove", "--all", "--yes")
	p.holds(noDriver + noLists)
}

// On Enterprise Linux, DKMS takes what an interrupted install left for the kernel's own modules, and later puts them back.
func TestRemoveLeavesNoModuleOfAnInterruptedInstall(t *testing.T) {
	p := startRockyLab(t)
	p.node.MustRun(standin.InstantKbuild(t))
	p.publish(standin.CUDARepo{Distro: "rhel9", Drivers: []standin.Driver{{Version: earlierDriver}}})
	p.apply(driverAt(earlierDriver))
	p.node.MustRun(interruptModuleInstall)
	p.apply(driverAt(earlierDriver))
	p.Expect(0, "remove", "--all", "--yes")
	p.holds(noDriver + `test -z "$(find /usr/lib/modules -name 'nvidia-uvm.ko*')"`)
}

// interruptModuleBuild leaves the host as a power cut does while the driver's package builds its modules.
const interruptModuleBuild = `dkms uninstall -m nvidia -v "$1" --all; rm -r /var/lib/dkms/nvidia/"$1"/*/*/module
	sed -i '/^Package: nvidia-kernel-open-dkms$/,/^$/s/^Status: .*/Status: install ok half-configured/' /var/lib/dpkg/status`

func TestRecoversFromAnInterruptedDKMSBuild(t *testing.T) {
	testbed.RequireSlow(t)
	p := startPackageLab(t, testbed.Options{Layer: testbed.ToolchainLayer()}, imageOfA100)
	p.node.MustRun(standin.InstantKbuild(t))
	p.publish(standin.CUDARepo{Distro: "debian12", Drivers: []standin.Driver{{Version: earlierDriver}}})
	p.apply(driverAt(earlierDriver))
	p.node.MustRun(interruptModuleBuild, earlierDriver)
	p.apply(driverAt(earlierDriver))
	p.holds(`test -z "$(dpkg --audit)"; dkms status | grep installed`)
}
