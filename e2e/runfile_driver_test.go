package e2e

import (
	"fmt"
	"testing"

	"github.com/gpuprov/gpuprov/internal/testbed"
	"github.com/gpuprov/gpuprov/internal/testbed/conformance"
	"github.com/gpuprov/gpuprov/internal/testbed/standin"
)

// runfileDriverBlock declares a stand-in runfile of the driver.
func runfileDriverBlock(t *testing.T, version, attributes string) string {
	t.Helper()
	file := standin.DriverRunfile(t, t.TempDir(), standin.Driver{Version: version})
	return fmt.Sprintf("driver {\nversion = %q\n%s\n%s}\n", version, attributes, sourceBlock(file))
}

// startRunfileNode has a toolchain, and no initramfs to rebuild, which would take longer than all the rest.
func startRunfileNode(t *testing.T) *testbed.Node {
	t.Helper()
	node := testbed.Start(t, testbed.Options{Layer: testbed.ToolchainLayer(), RunInstalledKernel: true})
	node.MustRun("rm -f /boot/initrd.img-* /etc/apt/sources.list /etc/apt/sources.list.d/*")
	return node
}

// onlyDriver is a script that fails unless the libraries, the modules and their source are all of one version.
func onlyDriver(version string) string {
	return fmt.Sprintf(`cd /usr/lib/x86_64-linux-gnu
		test "$(echo libcuda.so.*.* libnvidia-ml.so.*.*)" = 'libcuda.so.%[1]s libnvidia-ml.so.%[1]s'
		test -s libcuda.so.1; test -x /usr/bin/nvidia-smi
		test "$(modinfo -F version nvidia)" = %[1]s; modinfo -n nvidia-uvm
		test "$(find /lib/modules -name 'nvidia.ko*' | wc -l)" = 1
		test "$(ls -A /usr/src | grep nvidia)" = nvidia-%[1]s; test -e /var/lib/dkms/nvidia/%[1]s/source/dkms.conf
		`, version)
}

const noDriver = `test -z "$(find /usr/lib /usr/bin /usr/src /var/lib/dkms /var/lib/nvidia -maxdepth 6 \
	\( -name 'libcuda*' -o -name 'libnvidia*' -o -name nvidia.ko -o -name nvidia-smi -o -name '*nvidia-5*' \) 2>/dev/null)"
	test ! -e /var/lib/nvidia
	`

func TestDriverRunfileConforms(t *testing.T) {
	testbed.RequireSlow(t)
	t.Parallel()
	node := startRunfileNode(t)
	node.MustRun("mount -t tmpfs -o size=256k,noexec tmpfs /tmp")
	// With graphics, the installer objects to a libglvnd that lacks some of its libraries.
	node.MustRun("TMPDIR=/root cc -shared -Wl,-soname,libGLdispatch.so.0 -xc /dev/null -o /usr/local/lib/libGLdispatch.so.0; ldconfig")
	host := hostBlock("gpu01", node.SSH, imageOfA100)
	first := stackBlock(runfileDriverBlock(t, "535.129.03", `modules = "proprietary"`)) + host

	// An installer that fails half-way is quoted, and what it had placed can be removed.
	l := newLab(t)
	l.write(first)
	node.MustRun("touch /usr/bin/nvidia-smi; mount --bind /etc/hostname /usr/bin/nvidia-smi")
	expectDiagnostic(t, l.report(1, "apply", "--yes").Hosts[0].Diagnostics, "step_failed", "/var/log/nvidia-installer.log", "Unable to create '/usr/bin/nvidia-smi'")
	node.MustRun("umount /usr/bin/nvidia-smi; rm /usr/bin/nvidia-smi; test -e /usr/lib/x86_64-linux-gnu/libcuda.so.1")
	l.Expect(0, "remove", "--all", "--yes")
	node.MustRun(noDriver)

	conformance.Run(t, conformance.Case{
		Node: node, Rounds: 1,
		Driver: stackDriver{lab: l, node: node, interruptAt: "from its runfile", stacks: map[conformance.Goal]string{
			// The installer of 535 refuses flags that the one of 580 takes.
			conformance.First:   first,
			conformance.Second:  stackBlock(runfileDriverBlock(t, "580.95.05", "modules = \"open\"\ngraphics = true")) + host,
			conformance.Removed: stackBlock(`driver { ensure = "absent" }`) + host,
		}},
		Holds: map[conformance.Goal]string{
			conformance.First: onlyDriver("535.129.03") + `test "$(modinfo -F license nvidia)" = NVIDIA; test ! -e /usr/lib/i386-linux-gnu/libcuda.so.1`,
			conformance.Second: onlyDriver("580.95.05") + `modinfo -F license nvidia | grep -q GPL
				test "$(ls /var/lib/gpuprov/runfiles/*/driver.run | wc -l)" = 2`,
			conformance.Removed: noDriver + "test ! -e /var/lib/gpuprov/runfiles",
		},
		Damage: []string{"rm /usr/lib/x86_64-linux-gnu/libcuda.so.580.95.05"},
	})
}
