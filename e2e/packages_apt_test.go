package e2e

import (
	"strings"
	"testing"

	"github.com/gpuprov/gpuprov/internal/testbed"
	"github.com/gpuprov/gpuprov/internal/testbed/standin"
)

func TestToolkitsSideBySideAndAcrossMethods(t *testing.T) {
	testbed.RequireSlow(t)
	p := startPackageLab(t, testbed.Options{Layer: testbed.ToolchainLayer()}, imageOfA100)
	p.publish(standin.CUDARepo{
		Distro: "debian12", Toolkits: []standin.Toolkit{{Version: "12.4.1"}, {Version: "12.6.3", Parts: "12.6.85"}},
		CuDNN: []standin.Build{{Version: "9.8.0.87", CUDA: "12.8"}},
	})
	before := p.node.Snapshot()
	uses := func(release string) string { return "su - ana -c 'nvcc --version' | grep 'release " + release + ",'\n" }

	// The newer toolkit's alternative has the higher priority.
	p.apply(`cuda { version = "12.4"; default = true }`, `cuda { version = "12.6"; method = "package"; components = ["cuda_nvcc"] }`, `cudnn {}`)
	p.holds(uses("12.4") + "/usr/local/cuda-12.6/bin/nvcc --version; without cuda-toolkit-12-6.1; test $(readlink /usr/local/cuda) = /etc/alternatives/cuda")

	dir := t.TempDir()
	archives := sourceBlock(standin.CUDAComponent(t, dir, "cuda_nvcc", "12.4.131")) + sourceBlock(standin.CUDAComponent(t, dir, "cuda_cudart", "12.4.127"))
	p.apply(`cuda { version = "12.4"; `+archives+`}`, `cuda { version = "12.6"; ensure = "absent" }`,
		`cudnn { `+sourceBlock(standin.CuDNN(t, dir, "9.8.0.87", 12))+`}`)
	p.holds(uses("12.4") + "without 'cuda|cudnn|nsight'; test ! -e /usr/local/cuda-12.6; ldconfig -p | grep /opt/gpuprov/cudnn")

	p.apply(`cuda { version = "12.4"; method = "package" }`, `cudnn { method = "package" }`)
	p.holds(uses("12.4") + "at 12.4.1 cuda-toolkit-12-4; ldconfig -p | grep -m1 'libcudnn.so.9 ' | grep x86_64-linux-gnu")

	p.Expect(0, "remove", "--all", "--yes")
	expectRestored(t, p.node, before)
}

func TestLocalInstallerOnDebian(t *testing.T) {
	testbed.RequireSlow(t)
	p := startPackageLab(t, testbed.Options{Layer: testbed.ToolchainLayer(), Offline: true}, imageOfA100)
	before := p.node.Snapshot()
	installer := standin.CUDARepo{Distro: "debian12", Drivers: []standin.Driver{{Version: "580.95.05"}}}.LocalInstaller(t, t.TempDir())
	p.apply(`driver { ` + sourceBlock(installer) + `}`)
	p.holds("at 580.95.05 nvidia-kernel-open-dkms nvidia-driver-cuda libcuda1; without '^nvidia-driver '; test $(modinfo -F version nvidia) = 580.95.05")

	p.apply(absentBlocks("driver"))
	expectRestored(t, p.node, before)
	p.holds(`test -z "$(ls -A /var | grep gpuprov)"`)

	plain := standin.Deb(t, t.TempDir(), "", standin.Package{Name: "nvidia-driver-local-repo-debian12-580.95.05", Version: "1.0-1"})
	p.write(p.text(`driver { ` + sourceBlock(plain) + `}`))
	expectDiagnostic(t, p.report(1, "apply", "--yes").Hosts[0].Diagnostics, "step_failed", "holds no signed repository")
}

func TestRemovingCUDALeavesTheDriverThatCameWithIt(t *testing.T) {
	p := startPackageLab(t, testbed.Options{}, imageOfA100)
	p.trust("cuda", standin.CUDARepo{Distro: "debian12", Toolkits: []standin.Toolkit{{Version: "13.3.0"}}, Extra: standin.Placeholders("nvidia-open")}.Publish(t, p.mirror.Dir))
	p.node.MustRun("apt-get -qq update; apt-get -qq install cuda")
	p.apply(absentBlocks("cuda"))
	p.holds("without 13-3; apt-get -qq autoremove; at 1 nvidia-open")

	expectDiagnostic(t, p.plan(1, `packages = ["cuda.nvcc"]`).Diagnostics, "packages_unavailable", "cuda.nvcc")
}

// NVIDIA's repository has the same names, and for one release the same version with a higher revision.
func TestUbuntuDriversAndTheirTransitionalPackages(t *testing.T) {
	testbed.RequireSlow(t)
	p := startPackageLab(t, testbed.Options{Layer: testbed.ToolchainLayer(), OSRelease: testbed.Ubuntu2404}, imageOfA100)
	archive := standin.UbuntuArchive{
		Drivers: []standin.Driver{{Version: "535.288.01"}, {Version: "580.126.09"}}, Transitional: map[string]string{"570.211.01": "580.126.09"},
	}
	p.trust("ubuntu", archive.Publish(t, p.mirror.Dir))
	p.trust("cuda", standin.CUDARepo{Distro: "ubuntu2404", Drivers: []standin.Driver{{Version: "570.211.01"}, {Version: "580.126.09"}, {Version: "595.91.07"}}}.Publish(t, p.mirror.Dir))
	p.rest += "network { mirror = \"" + p.mirror.URL + "\" }\n"

	expectDiagnostic(t, p.plan(1, `driver { version = "570"; method = "distro" }`).Diagnostics, "mixed_versions", "570.211.01", "580.126.09", "package")
	if got := p.plan(0, `driver { method = "distro" }`).Resolved["driver"]; got != "580.126.09" {
		t.Errorf("the distribution's newest driver is 580.126.09, not %s", got)
	}

	p.apply(`driver { version = "535"; method = "distro" }`)
	// Ubuntu retires the installed branch, and keeps its version.
	archive.Transitional["535.288.01"] = "580.126.09"
	archive.Publish(t, p.mirror.Dir)
	p.holds("apt-get -qq update; apt-get -qq dist-upgrade; at 535.288.01-0ubuntu0 libnvidia-compute-535-server; without 580.126")

	p.apply(`driver { version = "580" }`)
	p.holds("apt-get -qq dist-upgrade; at 580.126.09-0ubuntu0.24.04.1 nvidia-dkms-580-server.* nvidia-utils-580-server; without 535.288")

	// The host's own entry for NVIDIA's repository serves as it is.
	if result := p.apply(`driver { version = "570"; method = "package" }`, `fabric_manager {}`); strings.Contains(result.Stdout, "gpuprov-nvidia.sources") {
		t.Errorf("a second entry was added: %s", result)
	}
	p.holds("at 570.211.01-0ubuntu1$ libnvidia-compute-570; without 'nvidia.*580'; test $(modinfo -F version nvidia) = 570.211.01; " + editFabricSettings)
	p.apply(`driver { version = "595" }`, `fabric_manager {}`)
	p.holds("at 595.91.07 nvidia-fabricmanager; " + hasFabricSettings)
}

// The snapshot of apt's lists is made of hard links, which cannot cross filesystems.
func TestTheDriverSwitchesWithDownloadsOnAnotherFilesystem(t *testing.T) {
	p := startPackageLab(t, testbed.Options{Layer: testbed.ToolchainLayer()}, imageOfA100)
	p.node.MustRun(standin.InstantKbuild(t))
	p.node.MustRun("mkdir -p /var/lib/gpuprov/packages; mount -t tmpfs -o mode=755 tmpfs /var/lib/gpuprov/packages")
	p.publish(standin.CUDARepo{Distro: "debian12", Drivers: []standin.Driver{{Version: earlierDriver}, {Version: laterDriver}}})
	for _, release := range []string{earlierDriver, laterDriver} {
		p.apply(`driver { version = "` + release + `" }`)
		p.holds("test -s /usr/lib/x86_64-linux-gnu/libcuda.so." + release)
	}
}
