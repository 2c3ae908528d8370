package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/gpuprov/gpuprov/internal/testbed"
	"github.com/gpuprov/gpuprov/internal/testbed/standin"
)

// Until 570 the rpm of the open modules does not say that it needs g++, and from 575 it needs a newer DKMS.
func TestBuildToolsComeBeforeTheTrialBuildWithDnf(t *testing.T) {
	testbed.RequireSlow(t)
	p := startRockyLab(t)
	p.installRPMs(standin.Package{Name: "dkms", Version: "3.0.13-1.el9"})
	p.publish(standin.CUDARepo{Distro: "rhel9", Drivers: []standin.Driver{{Version: "550.144.03"}, {Version: "580.95.05"}}})
	t.Run("dkms", func(t *testing.T) {
		expectPreparedBeforeTheTrial(t, p.plannedSteps(`driver { version = "580"; modules = "open" }`), "dkms")
	})
	p.apply(`driver { version = "550"; modules = "open" }`)
	p.holds("test $(modinfo -F version nvidia) = 550.144.03; at 3.0.13 dkms")
}

func TestBuildToolsComeBeforeTheTrialBuildWithApt(t *testing.T) {
	p := startPackageLab(t, testbed.Options{Layer: testbed.ToolchainLayer(), OSRelease: testbed.Ubuntu2404}, imageOfA100)
	p.node.MustRun("dpkg --remove --force-depends g++")
	// The deb is altered to compile C++ and depend on g++, as the rpm does.
	packages := standin.CUDARepo{Distro: "ubuntu2404", Drivers: []standin.Driver{{Version: "580.95.05"}}}.Packages(t)
	for i, pkg := range packages {
		if packages[i].Files = standin.CompilingCXX(pkg.Files); pkg.Name == "nvidia-dkms-580-open" {
			packages[i].Depends = append(pkg.Depends, "g++")
		}
	}
	compiler := standin.Package{Name: "g++", Version: "4:12.2.0-3", Files: []standin.Entry{standin.Symlink("usr/bin/g++", "g++-12")}}
	p.name("nvidia", standin.Apt{Packages: append(packages, compiler)}.Publish(t, p.mirror.Dir, "nvidia"))
	p.apply(`driver { version = "580"; modules = "open" }`)
	p.holds("test $(modinfo -F version nvidia) = 580.95.05")
}

func TestNVIDIAsDKMSDoesNotReplaceTheOneThatBuildsTheDistributionsDriver(t *testing.T) {
	testbed.RequireSlow(t)
	p := startPackageLab(t, testbed.Options{OSRelease: testbed.Ubuntu2404}, imageOfA100)
	p.trust("ubuntu", standin.UbuntuArchive{
		Drivers: []standin.Driver{{Version: "580.95.05"}}, Extra: []standin.Package{{Name: "dkms", Version: "3.0.11-1ubuntu13"}},
	}.Publish(t, p.mirror.Dir))
	p.node.MustRun("apt-get -qq update; apt-get -qq install --no-install-recommends dkms libnvidia-compute-580-server nvidia-utils-580-server")
	p.publish(standin.CUDARepo{Distro: "ubuntu2404", ContainerToolkit: []string{"1.20.0"}, Extra: []standin.Package{{Name: "dkms", Version: "1:3.3.0-1"}}})
	p.apply(`container_toolkit {}`)
	p.holds("apt-get -qq update; apt-get -qq dist-upgrade; at 3.0.11 dkms")
}

func TestKernelPackagesThatTheDriverNeeds(t *testing.T) {
	const (
		running, newer = "5.14.0-427.13.1.el9_4", "5.14.0-570.17.1.el9_6"
		amazon         = "6.12.35-55.103.amzn2023"
	)
	driver := []standin.Driver{{Version: "580.95.05"}}
	// Grace hosts boot the 64k kernel, and keep the usual one that they were installed with.
	t.Run("64k", func(t *testing.T) {
		p := startPackageLab(t, testbed.Options{Layer: testbed.ELLayer(), OSRelease: testbed.Rocky9}, imageOfA100)
		p.addKernel(running + ".x86_64+64k")
		p.installRPMs(named(standin.EnterpriseLinux(t, running+".x86_64", running+".x86_64+64k"), "kernel*-core")...)
		p.trustRPMs("baseos", standin.EnterpriseLinux(t, running+".x86_64", running+".x86_64+64k", newer+".x86_64", newer+".x86_64+64k"))
		p.publish(standin.CUDARepo{Distro: "rhel9", Drivers: driver})
		steps := p.plannedSteps(`driver {}`)
		expectPreparedBeforeTheTrial(t, steps, "kernel-64k-devel")
		for _, step := range steps {
			for _, change := range step.Packages {
				if change.To == newer {
					t.Errorf("to %s, the plan takes %s of another kernel", step.Summary, change.Name)
				}
			}
		}
	})
	t.Run("Amazon Linux", func(t *testing.T) {
		p := startPackageLab(t, testbed.Options{Layer: testbed.ELLayer(), OSRelease: "ID=amzn\nID_LIKE=fedora\nVERSION_ID=2023\n"}, imageOfA100)
		p.addKernel(amazon + ".x86_64")
		extra := standin.Package{Name: "kernel6.12-modules-extra", Version: "1:" + amazon}
		p.trustRPMs("amazonlinux", append(standin.EnterpriseLinux(t), extra, standin.Package{Name: "kernel6.12-devel", Version: extra.Version}))
		p.publish(standin.CUDARepo{Distro: "amzn2023", Drivers: driver})
		expectPreparedBeforeTheTrial(t, p.plannedSteps(`driver {}`), extra.Name)
		p.installRPMs(extra)
		again := strings.Join(p.plan(0, `driver {}`).stepLines(), "\n")
		if strings.Contains(again, "modules-extra") {
			t.Errorf("the plan asks again for what is installed:\n%s", again)
		}
	})
}

func expectPreparedBeforeTheTrial(t *testing.T, steps []packageStep, name string) {
	t.Helper()
	installs := slices.IndexFunc(steps, func(s packageStep) bool { return s.installs(name) != "" })
	trial := slices.IndexFunc(steps, func(s packageStep) bool { return s.ID == "modules:nvidia:build" })
	if installs < 0 || installs > trial {
		t.Errorf("%s is not installed before the trial build: %+v", name, steps)
	}
}
