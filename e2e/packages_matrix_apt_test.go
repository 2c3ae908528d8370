package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gpuprov/gpuprov/internal/catalog"
	"github.com/gpuprov/gpuprov/internal/diag"
	"github.com/gpuprov/gpuprov/internal/facts"
	"github.com/gpuprov/gpuprov/internal/resolve"
	"github.com/gpuprov/gpuprov/internal/stack"
	"github.com/gpuprov/gpuprov/internal/testbed"
	"github.com/gpuprov/gpuprov/internal/testbed/standin"
	"github.com/gpuprov/gpuprov/internal/version"
	"github.com/gpuprov/gpuprov/plan"
)

type expectedRefusal struct{ code, mentions, source string }

var ubuntuRefusals = map[string]expectedRefusal{
	"package-615-proprietary": {"conflict", "proprietary", "NVIDIA's driver installation guide for 620, Kernel Modules: only the open ones from 615"},
	"package-620-proprietary": {"conflict", "proprietary", "the same"},
	"distro-570-open":         {"mixed_versions", "580", "debian/control of Canonical's 570 and 570-server: both lead to 580"},
	"distro-570-proprietary":  {"mixed_versions", "580", "the same"},
}

type ubuntuRelease struct {
	number, osRelease, gcc string
	// driver is what `ubuntu-drivers` or an admin installed.
	driver string
}

func TestEveryDriverAndToolkitPlansOnUbuntu(t *testing.T) {
	t.Parallel()
	for _, release := range []ubuntuRelease{
		{"22.04", testbed.Ubuntu2204, "4:11.2.0-1ubuntu1", "nvidia-driver-580-server"},
		{"24.04", testbed.Ubuntu2404, "4:13.2.0-7ubuntu1", "nvidia-driver-580-open"},
	} {
		t.Run(release.number, func(t *testing.T) {
			if release.number != "22.04" {
				testbed.RequireSlow(t)
			}
			m := startUbuntuMatrix(t, release)
			t.Run("bare", m.planAll)
			t.Run("with Ubuntu's driver", func(t *testing.T) {
				m.node.MustRun(`apt-get -qq update; apt-get -qq install --no-install-recommends "$1"`, release.driver)
				m.planAll(t)
			})
			if release.number == "22.04" {
				t.Run("with NVIDIA's very names and version from Ubuntu", func(t *testing.T) {
					m.node.MustRun(`apt-get -qq update; dpkg-query -W -f '${Package}\n' | grep nvidia | xargs -r dpkg -P
						apt-get -qq install --no-install-recommends nvidia-driver-535`)
					m.plan(t, m.driverCase(stack.Package, "535.288.01", stack.Proprietary), m.driverCase(stack.Package, "535.288.01", stack.Open))
				})
			}
		})
	}
}

// ubuntuMatrix is a node that has Ubuntu's archive, and whose stack names NVIDIA's repository.
type ubuntuMatrix struct {
	*packageLab
	nvidia   standin.CUDARepo
	packages map[stack.Method][]standin.Package
	branches map[stack.Method][]version.Version
}

func startUbuntuMatrix(t *testing.T, release ubuntuRelease) ubuntuMatrix {
	t.Helper()
	platform := catalog.Platform("ubuntu", release.number)
	m := ubuntuMatrix{
		packageLab: startPackageLab(t, testbed.Options{Layer: testbed.KernelLayer(), OSRelease: release.osRelease}, imageOfA100),
		nvidia:     catalogRepository(platform),
		// One retired branch stands for all that the catalog leaves out.
		branches: map[stack.Method][]version.Version{stack.Distro: {"570"}},
	}
	for _, d := range m.nvidia.Drivers {
		m.branches[stack.Package] = append(m.branches[stack.Package], version.Of(d.Version).Truncate(1))
	}
	supply, _ := catalog.Embedded().Supply(platform, "x86_64", string(stack.Distro), catalog.Driver)
	for _, build := range supply.Builds {
		m.branches[stack.Distro] = append(m.branches[stack.Distro], build.Version.Truncate(1))
	}
	// Both have these, under the same names.
	m.nvidia.Drivers = append(m.nvidia.Drivers, standin.Driver{Version: "570.211.01"}, standin.Driver{Version: "580.126.20"})
	if slices.Contains(m.branches[stack.Package], "535") {
		m.nvidia.Drivers = append(m.nvidia.Drivers, standin.Driver{Version: "535.288.01"})
	}
	m.packages = map[stack.Method][]standin.Package{stack.Package: m.nvidia.Packages(t), stack.Distro: standin.UbuntuDrivers(t, release.number)}

	headers := strings.Fields(m.node.MustRun("ls /lib/modules | sed 's/^/linux-headers-/'"))
	base := append(standin.Placeholders(append(headers, "dkms", "gcc-12", "g++", "make", "xz-utils", "libc6-dev", "ocl-icd-libopencl1", "libnvidia-egl-wayland1")...),
		standin.Package{Name: "gcc", Version: release.gcc}, standin.Package{Name: "build-essential", Version: "1-1", Depends: []string{"gcc", "g++", "make"}})
	m.trust("ubuntu", standin.UbuntuArchive{Extra: slices.Concat(base, m.packages[stack.Distro])}.Publish(t, m.mirror.Dir))
	m.publish(m.nvidia)
	return m
}

// matrixCase is a stack, and what must hold of its plan unless ubuntuRefusals has its name.
type matrixCase struct {
	name, components string
	check            func(*testing.T, *facts.Host, plan.Host)
}

func (m ubuntuMatrix) driverCase(method stack.Method, wanted version.Version, flavour stack.Flavour) matrixCase {
	// Every other branch comes with its graphics packages.
	return matrixCase{
		fmt.Sprintf("%s-%s-%s", method, wanted, flavour),
		fmt.Sprintf(`driver { version = %q; method = %q; modules = %q; graphics = %t; replace_existing = true }`, wanted, method, flavour, wanted.Major()%2 == 1),
		func(t *testing.T, host *facts.Host, planned plan.Host) {
			m.expectDriver(t, packagesAfter(host, planned), *planned.Resolved.Driver, wanted, flavour)
		},
	}
}

func (m ubuntuMatrix) planAll(t *testing.T) {
	var cases []matrixCase
	for method, branches := range m.branches {
		for _, branch := range branches {
			cases = append(cases, m.driverCase(method, branch, stack.Proprietary))
			if branch.AtLeast("515") {
				cases = append(cases, m.driverCase(method, branch, stack.Open))
			}
		}
	}
	for _, toolkit := range m.nvidia.Toolkits {
		cases = append(cases, matrixCase{
			"cuda-" + toolkit.Version, fmt.Sprintf(`cuda { version = %q }`, toolkit.Version),
			func(t *testing.T, _ *facts.Host, planned plan.Host) { expectToolkit(t, planned, m.nvidia, toolkit) },
		})
	}
	m.plan(t, cases...)
}

// plan plans together the cases that -run selects: a parallel subtest goes on only when all have been started.
func (m ubuntuMatrix) plan(t *testing.T, cases ...matrixCase) {
	stacks := map[string]string{}
	planTogether := sync.OnceValues(func() (*facts.Host, map[string]plan.Host) { return m.planEach(stacks) })
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			stacks[c.name] = c.components
			t.Parallel()
			host, plans := planTogether()
			planned := plans[c.name]
			refusal, expected := ubuntuRefusals[c.name]
			switch err := planned.Diagnostics.Err(); {
			case expected && (err == nil || !slices.ContainsFunc(planned.Diagnostics, refusal.matches)):
				t.Errorf("it is not refused with %s (%s): %v", refusal.code, refusal.source, err)
			case expected:
			case err != nil:
				t.Error(err)
			default:
				c.check(t, host, planned)
			}
		})
	}
}

func (r expectedRefusal) matches(d diag.Diagnostic) bool {
	return d.Code == r.code && strings.Contains(d.Summary+d.Detail, r.mentions)
}

// expectDriver checks that the host would end with one whole driver: of one version, one flavour and one publisher.
func (m ubuntuMatrix) expectDriver(t *testing.T, after map[string]string, driver resolve.Choice, branch version.Version, flavour stack.Flavour) {
	t.Helper()
	if driver.Version.Major() != branch.Major() || driver.Flavour != flavour {
		t.Errorf("it resolves to %s with %s modules", driver.Version, driver.Flavour)
	}
	needed := []string{"nvidia-kernel-source", "nvidia-dkms-kernel", "nvidia-kernel-common", "nvidia-opencl-icd", "nvidia-smi"}
	for name, number := range after {
		if !strings.Contains(name, "nvidia") || name == "libnvidia-egl-wayland1" {
			continue
		}
		i := slices.IndexFunc(m.packages[driver.Method], func(p standin.Package) bool { return p.Name == name && p.Version == number })
		if i < 0 || version.Of(number) != driver.Version {
			t.Errorf("%s %s is no part of %s by the %s method", name, number, driver.Version, driver.Method)
			continue
		}
		provides := m.packages[driver.Method][i].Provides
		needed = slices.DeleteFunc(needed, func(virtual string) bool { return slices.Contains(provides, virtual) })
		if slices.Contains(provides, "nvidia-kernel-source") && strings.Contains(name, "-open") != (flavour == stack.Open) {
			t.Errorf("the modules would be built from %s", name)
		}
	}
	if len(needed) > 0 {
		t.Errorf("nothing would provide %v", needed)
	}
}
