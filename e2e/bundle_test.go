package e2e

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gpuprov/gpuprov/internal/testbed"
	"github.com/gpuprov/gpuprov/internal/testbed/standin"
)

// ncclPackages is NCCL as NVIDIA packages it, with a chain of dependencies outside its family.
func ncclPackages(t *testing.T, release, revision string) []standin.Package {
	t.Helper()
	packages := standin.CUDARepo{Distro: "debian12", NCCL: []standin.Build{{Version: release, CUDA: "12.1"}}}.Packages(t)
	respell := strings.NewReplacer(release+"-1+", release+"-"+revision+"+")
	for i := range packages {
		packages[i].Version = respell.Replace(packages[i].Version)
		for j, dependency := range packages[i].Depends {
			packages[i].Depends[j] = respell.Replace(dependency)
		}
		packages[i].Depends = append(packages[i].Depends, "libfabric-standin")
	}
	return packages
}

// pinningSite is a mirror with NCCL's packages and a cuDNN archive, and the stack that uses them.
type pinningSite struct {
	*lab
	mirror *testbed.Mirror
	cudnn  standin.File
	stack  string
}

func newPinningSite(t *testing.T) *pinningSite {
	t.Helper()
	s := &pinningSite{lab: newLab(t), mirror: testbed.NewMirror(t, t.TempDir())}
	s.cudnn = standin.CuDNN(t, s.mirror.Dir, "8.99.1.1", 12)
	s.putFile("gpuprov.catalog", ownCatalog+cudnnCatalogEntry(s.mirror, "8.99.1.1", s.cudnn, s.cudnn.SHA256))
	s.putFile("nvidia.pub", string(s.publish(ncclPackages(t, "2.18.3", "1")).Key.Armored))
	s.stack = fmt.Sprintf("repository \"nvidia\" {\nurl = \"%s/repo\"\nkey_file = \"nvidia.pub\"\n}\n", s.mirror.URL) +
		stackBlock(pinnedCuDNN+`nccl { version = "2.18" }`)
	return s
}

func (s *pinningSite) publish(releases ...[]standin.Package) standin.Repository {
	packages := []standin.Package{
		{Name: "libfabric-standin", Version: "1.0-1", Depends: []string{"libverbs-standin"}},
		{Name: "libverbs-standin", Version: "1:2.0~rc1-1", Files: []standin.Entry{standin.Text("usr/lib/libverbs-standin.so", "verbs")}},
		// What the nodes have from Debian, whose archive these tests do not read.
		{Name: "xz-utils", Version: "0.1"}, {Name: "tar", Version: "0.1"}, {Name: "findutils", Version: "0.1"},
	}
	for _, release := range releases {
		packages = append(packages, release...)
	}
	return standin.Apt{Packages: packages}.Publish(s.t, s.mirror.Dir, "repo")
}

const pinnedSoftwareScript = `dpkg-query -W 'libnccl*' '*-standin'; cat /opt/gpuprov/cudnn/lib/libcudnn.so.8 /usr/lib/*/libnccl.so.2 | sha256sum`

func TestLockGivesAFreshNodeTheSameSoftware(t *testing.T) {
	t.Parallel()
	first, fresh := testbed.Start(t, testbed.Options{Layer: pinningLayer()}), testbed.Start(t, testbed.Options{Layer: pinningLayer()})
	s := newPinningSite(t)
	s.write(s.stack + hostBlock("gpu01", first.SSH, imageOfA100))
	s.Expect(0, "apply", "--yes")
	lock := s.fileText(lockFileName)
	expectText(t, lock, "2.18.3-1+cuda12.1", s.cudnn.SHA256, "package_hashes")

	newer := standin.CuDNN(t, s.mirror.Dir, "8.99.2.1", 12)
	s.putFile("gpuprov.catalog", ownCatalog+cudnnCatalogEntry(s.mirror, "8.99.2.1", newer, newer.SHA256))
	s.write(s.stack + hostBlock("gpu02", fresh.SSH, imageOfA100))

	s.publish(ncclPackages(t, "2.18.3", "2"), ncclPackages(t, "2.18.5", "1"))
	expectDiagnostic(t, s.report(1, "plan").Hosts[0].Diagnostics, "locked_unavailable", "2.18.3-1+cuda12.1", "--upgrade")
	rebuilt := ncclPackages(t, "2.18.3", "1")
	rebuilt[0].Files = append(rebuilt[0].Files, standin.Text("usr/share/doc/rebuilt", ""))
	s.publish(rebuilt)
	expectDiagnostic(t, s.report(1, "plan").Hosts[0].Diagnostics, "checksum_mismatch", rebuilt[0].Name)

	s.publish(ncclPackages(t, "2.18.3", "1"), ncclPackages(t, "2.18.3", "2"), ncclPackages(t, "2.18.5", "1"))
	s.Expect(0, "apply", "--yes")
	if got, want := fresh.MustRun(pinnedSoftwareScript), first.MustRun(pinnedSoftwareScript); got != want || s.fileText(lockFileName) != lock {
		t.Errorf("the fresh node has:\n%s\nand the first:\n%s\nwith the lock:\n%s", got, want, s.fileText(lockFileName))
	}

	s.Expect(0, "lock", "--upgrade")
	s.Expect(0, "apply", "--yes", "--locked")
	expectText(t, fresh.MustRun(pinnedSoftwareScript+"; "+loadedCuDNNScript), "2.18.5-1", "8.99.2")
}

func TestBundleProvisionsANodeWithNoNetwork(t *testing.T) {
	t.Parallel()
	connected, offline := testbed.Start(t, testbed.Options{Layer: pinningLayer()}), testbed.Start(t, testbed.Options{Layer: pinningLayer(), Offline: true})
	s := newPinningSite(t)
	s.write(s.stack + hostBlock("staging", connected.SSH, imageOfA100))
	s.Expect(0, "apply", "--yes")
	s.publish(ncclPackages(t, "2.18.3", "1"), ncclPackages(t, "2.18.3", "2"))
	before := connected.Snapshot()
	if made := s.Expect(0, "bundle", "--out", "lab.bundle"); strings.Contains(made.Stderr, "serves only") || before.Diff(connected.Snapshot()) != "" {
		t.Fatalf("the bundle is partial, or making it changed the host: %s", made)
	}
	requests := len(s.mirror.Requests())

	// The far side has the stack's text and the bundle: no key, catalog, lock or cache.
	far, sound := newLab(t), []byte(s.fileText("lab.bundle"))
	far.write(s.stack + hostBlock("gpu01", offline.SSH, imageOfA100))
	before = offline.Snapshot("/etc", "/opt", "/var/lib/gpuprov")
	flipped := bytes.Clone(sound)
	flipped[len(flipped)*2/3] ^= 1
	for _, damaged := range [][]byte{flipped, sound[:len(sound)*2/3]} {
		far.putFile("lab.bundle", string(damaged))
		expectDiagnostic(t, far.report(1, "apply", "--yes", "--bundle", "lab.bundle").Diagnostics, "bundle_damaged")
	}
	far.putFile("lab.bundle", string(sound))
	far.Expect(2, "plan", "--bundle", "lab.bundle", "--detailed-exitcode")
	if diff := before.Diff(offline.Snapshot("/etc", "/opt", "/var/lib/gpuprov")); diff != "" || far.fileText(lockFileName) != "" {
		t.Fatalf("a damaged bundle or a plan changed something:\n%s", diff)
	}

	far.Expect(0, "apply", "--yes", "--bundle", "lab.bundle")
	if got, want := offline.MustRun(pinnedSoftwareScript), connected.MustRun(pinnedSoftwareScript); got != want {
		t.Errorf("the offline node has:\n%s\nand the connected one:\n%s", got, want)
	}
	offline.MustRun("rm /usr/lib/*/libnccl.so.2.*")
	far.Expect(0, "apply", "--yes", "--bundle", "lab.bundle")
	offline.MustRun(pinnedSoftwareScript + "; test -s /usr/lib/*/libnccl.so.2")

	far.write(strings.Replace(s.stack, `"2.18"`, `"2.18.3"`, 1) + hostBlock("gpu01", offline.SSH, imageOfA100))
	expectDiagnostic(t, far.report(1, "plan", "--bundle", "lab.bundle").Hosts[0].Diagnostics, "not_in_bundle")
	if len(s.mirror.Requests()) != requests {
		t.Errorf("the far side used the network: %v", s.mirror.Requests()[requests:])
	}
}

func TestBundleHoldsTheHeadersOfKernelsThatAreNamed(t *testing.T) {
	t.Parallel()
	node := testbed.Start(t, testbed.Options{Layer: pinningLayer()})
	mirror := testbed.NewMirror(t, t.TempDir())
	const kernel = "6.1.0-99-amd64"
	repository := standin.CUDARepo{
		Distro: "debian12", Drivers: []standin.Driver{{Version: "580.95.05"}},
		Extra: standin.Placeholders("dkms", "kmod", "findutils", "linux-headers-"+kernel),
	}.Publish(t, mirror.Dir)
	l := newLab(t)
	l.write(fmt.Sprintf("repository \"nvidia\" {\nurl = \"%s/%s\"\nkey_file = %q\n}\n", mirror.URL, repository.URLPath, repository.KeyFile.Path) +
		stackBlock(`driver { version = "580" }`) + hostBlock("builder", node.SSH, imageOfA100))

	expectDiagnostic(t, l.report(1, "bundle", "--out", "lab.bundle", "--kernel", "6.1.0-98-amd64").Hosts[0].Diagnostics, "headers_unavailable", "6.1.0-98")
	if l.fileText("lab.bundle") != "" {
		t.Error("a bundle was written without the headers")
	}
	l.Expect(0, "bundle", "--out", "lab.bundle", "--kernel", kernel)
	expectText(t, l.fileText("lab.bundle"), `"name": "linux-headers-`+kernel, `"name": "dkms"`, "BEGIN PGP PUBLIC KEY")
}

func TestBundleProvisionsADnfNodeWithNoNetwork(t *testing.T) {
	testbed.RequireSlow(t)
	t.Parallel()
	options := testbed.Options{Layer: testbed.ELLayer(), OSRelease: testbed.Rocky9}
	connected := testbed.Start(t, options)
	options.Offline = true
	offline := testbed.Start(t, options)
	mirror := testbed.NewMirror(t, t.TempDir())
	packages := standin.CUDARepo{Distro: "rhel9", NCCL: []standin.Build{{Version: "2.18.3", CUDA: "12.1"}}}.Packages(t)
	packages[0].Depends = append(packages[0].Depends, "/usr/bin/fabric-standin", "(verbs >= 1:2.0 or other-verbs)")
	packages = slices.Concat(packages, standin.Placeholders("python3-dnf-plugin-versionlock"), []standin.Package{
		{Name: "fabric-standin", Version: "1.0-1", Files: []standin.Entry{standin.Program("usr/bin/fabric-standin", "#!/bin/sh\n")}},
		{Name: "libverbs-standin", Version: "1:2.0~rc1-1", Provides: []string{"verbs = 1:2.1"}},
	})
	repository := standin.Dnf{Packages: packages}.Publish(t, mirror.Dir, "repo")
	// The connected host already has a dependency that the far one lacks.
	connected.CopyIn(standin.RPM(t, t.TempDir(), "", packages[len(packages)-1], nil).Path, "/root/verbs.rpm")
	connected.MustRun("rpm -i /root/verbs.rpm")
	stack := fmt.Sprintf("repository \"nvidia\" {\nurl = \"%s/repo\"\nkey_file = %q\n}\n", mirror.URL, repository.KeyFile.Path) +
		stackBlock(`nccl { version = "2.18" }`)
	near, far := newLab(t), newLab(t)
	near.write(stack + hostBlock("staging", connected.SSH, imageOfA100))
	before := connected.Snapshot()
	if made := near.Expect(0, "bundle", "--out", far.Dir+"/lab.bundle"); strings.Contains(made.Stderr, "serves only") || before.Diff(connected.Snapshot()) != "" {
		t.Fatalf("the bundle is partial, or making it changed the host: %s", made)
	}
	mirror.Stop()

	far.write(stack + hostBlock("gpu01", offline.SSH, imageOfA100))
	far.Expect(0, "apply", "--yes", "--bundle", "lab.bundle")
	expectText(t, offline.MustRun("rpm -qa"), "libnccl-2.18.3", "fabric-standin-1.0", "libverbs-standin-2.0~rc1")
}

// The driver is a stand-in. DKMS, the compiler, the headers and all that they depend on are Debian's.
func TestBundleBringsTheToolchainToANodeThatHasNone(t *testing.T) {
	testbed.RequireSlow(t)
	t.Parallel()
	connected, offline := testbed.Start(t, testbed.Options{Layer: testbed.ToolchainLayer()}), testbed.Start(t, testbed.Options{Layer: testbed.KernelLayer(), Offline: true})
	mirror := testbed.NewMirror(t, t.TempDir())
	repository := standin.CUDARepo{Distro: "debian12", Drivers: []standin.Driver{{Version: "580.95.05"}}}.Publish(t, mirror.Dir)
	stack := fmt.Sprintf("repository \"nvidia\" {\nurl = \"%s/%s\"\nkey_file = %q\n}\n", mirror.URL, repository.URLPath, repository.KeyFile.Path) +
		stackBlock(`driver { version = "580" }`)
	near, far := newLab(t), newLab(t)
	near.write(stack + hostBlock("staging", connected.SSH, imageOfA100))
	made := near.Expect(0, "bundle", "--out", far.Dir+"/lab.bundle")
	t.Log(made.Stdout, made.Stderr)
	mirror.Stop()

	far.write(stack + hostBlock("gpu01", offline.SSH, imageOfA100))
	offline.MustRun("! command -v gcc && ! command -v dkms")
	far.Expect(0, "apply", "--yes", "--bundle", "lab.bundle")
	expectText(t, offline.MustRun(`modinfo -k "$(ls /lib/modules)" -F version nvidia; dpkg --audit`), "580.95.05")
	far.Expect(0, "plan", "--bundle", "lab.bundle", "--detailed-exitcode")
}
