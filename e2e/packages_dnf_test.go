package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/gpuprov/gpuprov/internal/testbed"
	"github.com/gpuprov/gpuprov/internal/testbed/standin"
)

func TestDnfSwitchesTheModuleStream(t *testing.T) {
	testbed.RequireSlow(t)
	p := startRockyLab(t)
	repository := standin.CUDARepo{
		Distro: "rhel9", MirrorURL: p.mirror.URL,
		Drivers:  []standin.Driver{{Version: "550.144.03"}, {Version: "580.65.06"}, {Version: "580.95.05"}, {Version: "595.91.07"}},
		Toolkits: []standin.Toolkit{{Version: "12.4.1"}},
	}.Publish(t, p.mirror.Dir)
	p.node.CopyIn(repository.Dir+"/cuda-rhel9.repo", "/etc/yum.repos.d/cuda-rhel9.repo")
	p.node.MustRun("dnf -y module install nvidia-driver:550-dkms; dnf -y install cuda nvidia-fabric-manager; dnf versionlock add nvidia-driver-cuda dkms; " + editFabricSettings)
	p.rest += "network { mirror = \"" + p.mirror.URL + "\" }\n"

	result := p.apply(`driver { version = "580.65.06"; modules = "open"; replace_existing = true }`, `fabric_manager {}`)
	expectText(t, result.Stdout, "switch the stream", "550-dkms", "580-open")
	p.holds(`dnf -qy upgrade; dnf -qy autoremove; at 12.4.1 cuda-toolkit-12-4; without '550.144|^cuda '
		at 580.65.06 kmod-nvidia-open-dkms nvidia-driver nvidia-driver-cuda libnvidia-ml nvidia-modprobe nvidia-fabricmanager
		dnf -q module list --enabled | grep '580-open \[e\]'; grep ^dkms /etc/dnf/plugins/versionlock.list
		test $(modinfo -F version nvidia) = 580.65.06; test ! -e /etc/yum.repos.d/gpuprov-nvidia.repo; ` + hasFabricSettings)

	// A reinstall ends with the package's removal script, which takes the modules out of DKMS.
	p.node.MustRun("rm /usr/src/nvidia-580.65.06/Makefile")
	p.Expect(0, "apply", "--yes")
	p.holds("test $(modinfo -F version nvidia) = 580.65.06")
}

func TestHeadersOfAnotherKernelAreRefused(t *testing.T) {
	p := startPackageLab(t, testbed.Options{Layer: testbed.ELLayer(), OSRelease: testbed.Rocky9}, imageOfA100)
	const kernel = "5.14.0-427.13.1.el9_4"
	p.node.MustRun(`mkdir -p "/lib/modules/$1.x86_64"; touch "/lib/modules/$1.x86_64/vmlinuz"`, kernel)
	p.publish(standin.CUDARepo{Distro: "rhel9", Drivers: []standin.Driver{{Version: "580.95.05"}}})
	p.trustRPMs("baseos", slices.DeleteFunc(standin.EnterpriseLinux(t), func(pkg standin.Package) bool { return pkg.Name == "dkms" }))
	headers := func(release string) []standin.Package {
		return []standin.Package{{Name: "kernel-devel", Version: release}, {Name: "kernel-devel-matched", Version: release, Depends: []string{"kernel-devel = " + release}}}
	}
	p.name("appstream", standin.Dnf{Packages: headers("5.14.0-570.17.1.el9_6")}.Publish(t, p.mirror.Dir, "appstream"))
	dkms := standin.Package{Name: "dkms", Version: "3.1.8-1.el9", Depends: []string{"kernel-devel-matched", "only-in-crb"}}
	p.name("epel", standin.Dnf{Packages: []standin.Package{dkms}}.Publish(t, p.mirror.Dir, "epel"))
	crb := standin.Dnf{Packages: standin.Placeholders("only-in-crb")}.Publish(t, p.mirror.Dir, "crb")
	p.node.WriteFile("/etc/yum.repos.d/rocky.repo", "[crb]\nname=CRB\nenabled=0\nbaseurl="+p.url(crb)+"\ngpgkey="+p.mirror.URL+"/"+crb.KeyFile.URLPath+"\n", 0o644)
	expectDiagnostic(t, p.plan(1, `driver {}`).Diagnostics, "headers_unavailable", kernel)

	p.name("vault", standin.Dnf{Packages: headers(kernel)}.Publish(t, p.mirror.Dir, "vault"))
	p.write(p.text(`driver {}`))
	plan := p.Expect(0, "plan", "--json").Stdout
	expectText(t, plan, `"`+kernel+`"`, "only-in-crb")
	if strings.Contains(plan, "570.17.1") {
		t.Errorf("the plan takes the headers of another kernel:\n%s", plan)
	}
}

func TestLocalInstallerOnRocky(t *testing.T) {
	testbed.RequireSlow(t)
	p := startRockyLab(t)
	installer := standin.CUDARepo{Distro: "rhel9", Toolkits: []standin.Toolkit{{Version: "12.4.1", Driver: "550.54.15"}}}.LocalInstaller(t, t.TempDir())
	p.apply(`cuda { ` + sourceBlock(installer) + `}`)
	p.holds("at 12.4.1 cuda-toolkit-12-4; su - ana -c 'nvcc --version' | grep 'release 12.4'")
	p.Expect(0, "remove", "--all", "--yes")
	p.holds(`without 'cuda|nsight'; test -z "$(find /etc /opt /usr/local -name '*gpuprov*'; ls -A /var | grep gpuprov)"; test ! -s /etc/dnf/plugins/versionlock.list`)
}

func TestNsightSystemsRPMsHaveABuildNumberInTheirVersion(t *testing.T) {
	testbed.RequireSlow(t)
	p := startPackageLab(t, testbed.Options{Layer: testbed.ELLayer(), OSRelease: testbed.Rocky9}, imageOfA100)
	p.publish(standin.CUDARepo{Distro: "rhel9", NsightSystems: []string{"2025.5.2.266"}})
	p.apply(`nsight_systems {}`)
	p.holds("at 2025.5.2.266_255236693005v0-0 nsight-systems-2025.5.2; su - ana -c 'nsys --version' | grep 2025.5.2")
}
