package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gpuprov/gpuprov/internal/testbed"
	"github.com/gpuprov/gpuprov/internal/testbed/conformance"
	"github.com/gpuprov/gpuprov/internal/testbed/standin"
)

const firstOpenDriver, secondOpenDriver = "580.65.06", "580.95.05"

func openDriver(version string) string {
	return fmt.Sprintf(`driver { version = %q; modules = "open" }`, version)
}

func startGPUDirectLab(t *testing.T) *packageLab {
	t.Helper()
	testbed.RequireSlow(t)
	p := startPackageLab(t, testbed.Options{Layer: testbed.ToolchainLayer(), OSRelease: testbed.Ubuntu2404, GPUs: []testbed.GPU{{Device: testbed.A100}}}, "")
	for _, script := range []string{standin.NodeKmod(t), standin.InstantKbuild(t), standin.PeermemImports} {
		p.node.MustRun(script)
	}
	tools := standin.Package{Name: "ibverbs-utils", Version: "50.0-1", Files: []standin.Entry{standin.Program("usr/bin/ibv_devinfo", "#!/bin/sh\n")}}
	p.publish(standin.CUDARepo{
		Distro: "ubuntu2404", Drivers: []standin.Driver{{Version: firstOpenDriver}, {Version: secondOpenDriver}},
		DCGM: []string{"4.2.3", "4.6.0"}, ContainerToolkit: []string{"1.17.8"},
		Extra: slices.Concat(standin.GDS("2.25.7"), standin.GDS("2.26.6"), standin.Placeholders("rdma-core", "ibverbs-providers"),
			[]standin.Package{tools, standin.DependentModule("gdrdrv", "2.5"), standin.DCGMExporter(t, "4.6.0")}),
	})
	return p
}

// builtAgainst is a script that fails unless the modules, on the disk and loaded, were built against a driver.
func builtAgainst(driver string, modules ...string) string {
	return fmt.Sprintf("for module in %s; do test $(modinfo -F version $module) = %s; grep -x %[2]s /sys/module/$module/version; done\n", strings.Join(modules, " "), driver)
}

func peermemImports(checksum string) string {
	return "modprobe --dump-modversions $(modinfo -n nvidia-peermem) | grep '^" + checksum + ".ib_register_peer_memory_client'\n"
}

func TestModulesFollowTheDriverAndOFED(t *testing.T) {
	testbed.RequireSlow(t)
	p := startGPUDirectLab(t)
	p.apply(openDriver(firstOpenDriver), `gds {}`)
	p.node.MustRun("apt-get -qq update; apt-get -qq install gdrdrv-dkms; modprobe gdrdrv")
	p.holds(builtAgainst(firstOpenDriver, "nvidia_fs", "gdrdrv"))

	t.Log("OFED arrives after the driver.")
	p.node.MustRun(standin.OFED(0xaaaa0001))
	expectText(t, p.Run("doctor").Stdout, "was built without the host's OFED")
	p.apply(openDriver(firstOpenDriver), `gds {}`, `peermem {}`)
	p.holds(peermemImports("0xaaaa0001") + `test $(modinfo -n gdrdrv) -nt $(modinfo -n nvidia); grep nvidia_peermem /proc/modules`)

	t.Log("The driver changes.")
	p.apply(openDriver(secondOpenDriver), `gds {}`, `peermem {}`)
	p.holds(builtAgainst(secondOpenDriver, "nvidia_fs", "gdrdrv", "nvidia_peermem"))

	t.Log("OFED changes. The rebuild leaves a job alone.")
	p.node.MustRun(standin.OFED(0xbbbb0002) + "\nsystemd-run -q -u job sh -c 'exec sleep 1000 </dev/nvidia0'")
	p.Expect(0, "rebuild", "--yes")
	p.holds(peermemImports("0xbbbb0002") + `test $(modinfo -n nvidia-fs) -nt $(modinfo -n nvidia); systemctl is-active job; systemctl stop job`)
	p.Expect(0, "plan", "--detailed-exitcode")

	t.Log("The rollback has modules from before that change in store.")
	p.Expect(0, "rollback", "--yes")
	p.holds(builtAgainst(firstOpenDriver, "nvidia_fs", "gdrdrv", "nvidia_peermem") + peermemImports("0xbbbb0002"))

	t.Log("A module that does not build leaves the new driver working.")
	p.node.MustRun("touch /etc/broken-gdrdrv")
	p.write(p.text(openDriver(secondOpenDriver), `gds {}`, `peermem {}`))
	expectDiagnostic(t, p.report(1, "apply", "--yes").Hosts[0].Diagnostics, "step_failed", "gdrdrv 2.5 does not build", "too few arguments")
	p.holds("nvidia-smi; " + builtAgainst(secondOpenDriver, "nvidia", "nvidia_fs") + "rm /etc/broken-gdrdrv")
	expectText(t, p.Run("doctor").Stdout, "gdrdrv is not built against the driver")
	p.Expect(0, "apply", "--yes")
	p.holds("test $(modinfo -F version gdrdrv) = " + secondOpenDriver)

	t.Log("The host has booted without nvidia-fs.")
	p.node.MustRun("rmmod nvidia_fs; rm $(modinfo -n nvidia-fs); depmod; ! systemctl restart gpuprov-nvidia-fs")
	p.Expect(0, "rebuild", "--yes")
	p.holds(builtAgainst(secondOpenDriver, "nvidia_fs"))
}

func TestStorageRDMAExporterAndCDIConform(t *testing.T) {
	testbed.RequireSlow(t)
	p := startGPUDirectLab(t)
	p.node.WriteFile("/etc/systemd/system/containerd.service", "[Service]\nExecStart=/bin/sleep 1000\n", 0o644)
	p.apply(openDriver(firstOpenDriver))
	const always = "rdma {}\n" + `container_toolkit { runtimes = ["podman"] }`
	has := func(driver, gds, dcgm string) string {
		return packageChecks + builtAgainst(driver, "nvidia_fs") + fmt.Sprintf(`apt-get -qq update; apt-get -qq dist-upgrade
			at %s nvidia-fs nvidia-fs-dkms; at %s datacenter-gpu-manager-4-core; at 4.6.0 datacenter-gpu-manager-exporter; at 1 rdma-core
			systemctl is-active nvidia-dcgm-exporter; systemctl is-enabled gpuprov-nvidia-fs; systemctl is-enabled gpuprov-cdi
			grep 'hostPath: .*libcuda.so.%s' /run/cdi/nvidia.yaml
			systemctl daemon-reload; systemctl show containerd | grep -x LimitMEMLOCK=infinity`, gds, dcgm, driver)
	}
	conformance.Run(t, conformance.Case{
		Node: p.node, Rounds: 1, MayRemain: []string{"ibverbs-providers"},
		Driver: stackDriver{lab: p.lab, node: p.node, interruptAt: "build nvidia-fs", stacks: map[conformance.Goal]string{
			conformance.First:   p.text(always, openDriver(firstOpenDriver), `gds { version = "2.25" }`, `dcgm { version = "4.2"; exporter = true }`),
			conformance.Second:  p.text(always, openDriver(firstOpenDriver), `gds { version = "2.26" }`, `dcgm { version = "4.6"; exporter = true }`),
			conformance.Removed: p.text(openDriver(firstOpenDriver), absentBlocks("gds", "rdma", "dcgm", "container_toolkit")),
		}},
		Holds: map[conformance.Goal]string{
			conformance.First:   has(firstOpenDriver, "2.25.7", "4.2.3"),
			conformance.Second:  has(firstOpenDriver, "2.26.6", "4.6.0"),
			conformance.Removed: packageChecks + `without 'nvidia-fs|datacenter|rdma-core|container-toolkit'; test ! -e /sys/module/nvidia_fs`,
		},
		Damage: []string{
			"rm $(modinfo -n nvidia-fs) /etc/security/limits.d/gpuprov-memlock.conf -f; depmod; systemctl stop nvidia-dcgm-exporter",
			"sed -i s/libcuda.so.580/libcuda.so.570/ /run/cdi/nvidia.yaml",
		},
	})
	p.apply(always, openDriver(firstOpenDriver), `dcgm { exporter = true }`)
	p.apply(always, openDriver(secondOpenDriver), `dcgm {}`)
	p.holds("grep libcuda.so." + secondOpenDriver + " /run/cdi/nvidia.yaml; without exporter; systemctl is-active nvidia-dcgm")
}

// It compiles NVIDIA's driver twice.
func TestGenuineNvidiaFSFollowsTheDriver(t *testing.T) {
	testbed.RequireGenuine(t)
	node, l := testbed.Start(t, testbed.Options{Layer: testbed.ToolchainLayer()}), newLab(t)
	node.MustRun("rm -f /boot/initrd.img-*\n" + standin.OFED(0xaaaa0001))
	for _, version := range []string{genuineEarlier, genuineLater} {
		l.write(stackBlock(fmt.Sprintf("driver {\nmethod = \"distro\"\nversion = %q\n}\ngds {}\nrdma {}\npeermem {}", version)) + hostBlock("gpu01", node.SSH, imageOfA100))
		applied := l.Expect(0, "apply", "--yes")
		t.Log(applied)
		t.Log(node.MustRun(`set -x; kernel=$(ls /lib/modules)
			test "$(modinfo -k $kernel -F version nvidia-current)" = "$1"
			modinfo -k $kernel -F description nvidia-fs | grep 'GPUDirect Storage'
			test "$(modinfo -k $kernel -n nvidia-fs)" -nt "$(modinfo -k $kernel -n nvidia-current)"
			grep "NVIDIA_SRC_DIR=/usr/src/nvidia-current-$1/" /var/lib/dkms/nvidia-fs/kernel-$kernel-*/log/make.log
			modprobe --dump-modversions "$(modinfo -k $kernel -n nvidia-current-peermem)" | grep '^0xaaaa0001.ib_register_peer'
			test -x /usr/libexec/gds/tools/gdscheck; dpkg-query -W rdma-core; ibv_devinfo 2>&1 || true`, version))
		l.Expect(0, "plan", "--detailed-exitcode")
	}
	node.MustRun(standin.OFED(0xbbbb0002))
	expectText(t, strings.Join(l.report(0, "plan").Hosts[0].stepLines(), "\n"), "build nvidia-peermem against OFED", "build nvidia-fs")
}
